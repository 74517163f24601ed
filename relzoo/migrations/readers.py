"""Reads the pairs that version 1 read from a file, for `Files(reader_version=1)`."""

from collections.abc import Iterator
from dataclasses import replace

from relzoo import formats
from relzoo.candidates import SELF_LINK, find_skip_reason
from relzoo.document import Document, Link, SkippedPair
from relzoo.example import Span
from relzoo.formats.reader import load_source
from relzoo.formats.source import Source

_V1_DOCUMENT_FORMATS = ("brat", "doccano", "labelstudio", "prodigy", "spert")


class _V1Source(Source):
    """Omits brat's events and `*` lines, which version 1 ignored."""

    def read_nonblank_lines(self) -> Iterator[tuple[int, str]]:
        lines = super().read_nonblank_lines()
        return (entry for entry in lines if entry[1][0] not in "E*") if self.suffix == ".ann" else lines


def load_v1_file(path: str, format: str | None, encoding: str | None) -> formats.ParsedFile:
    """Call `formats.load`, and return the pairs of version 1, which did not split texts into sentences."""
    with _V1Source(path, encoding) as source:
        parsed = load_source(source, format)
    if parsed.format not in _V1_DOCUMENT_FORMATS:
        return parsed
    converted = formats.ParsedFile(parsed.name, parsed.format)
    converted.skipped = [pair for pair in parsed.skipped if pair.reason != SELF_LINK]  # version 1 ignored those
    ids = (example.id for example in parsed.examples)
    documents: dict[str, Document] = {}  # version 1 generated the negative pairs of equal texts together
    for document in parsed.documents:
        for excerpt in _split_lines(document) if parsed.format == "brat" else [replace(document, sentences=[])]:
            merged = documents.setdefault(excerpt.text, replace(excerpt, entities=[], relations=[], skipped=[]))
            shift = len(merged.entities)
            merged.entities += excerpt.entities
            for (subject, object, label), id in zip(excerpt.relations, ids):
                spans = excerpt.entities[subject], excerpt.entities[object]
                if reason := find_skip_reason(excerpt, *spans):
                    converted.skipped.append(SkippedPair(label, reason, parsed.name, id))
                else:
                    merged.relations.append(Link(shift + subject, shift + object, label))
                    converted.examples.append(excerpt.make_example(*spans, label, id))
    converted.documents = list(documents.values())
    return converted


def _split_lines(document: Document) -> Iterator[Document]:
    """Yield a document for each entity, and then for each relation, with the lines that contain it."""
    for entity in document.entities:
        yield _select_lines(document, [entity], [])
    for subject, object, label in document.relations:
        yield _select_lines(document, [document.entities[subject], document.entities[object]], [Link(0, 1, label)])


def _select_lines(document: Document, entities: list[Span], relations: list[Link]) -> Document:
    text, entities_end = document.text, max(entity.end for entity in entities)
    start = text.rfind("\n", 0, min(entity.start for entity in entities)) + 1
    line_end = text.find("\n", entities_end)
    lines = text[start:entities_end] + text[entities_end : line_end if line_end >= 0 else None].removesuffix("\r")
    return Document(document.id, lines, [Span(a - start, b - start, type) for a, b, type in entities], relations)
