"""Renders extracted entities and relations on their text, as one HTML page without scripts."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO, NamedTuple

from relzoo.document import Document
from relzoo.extraction.extractor import ExtractedDocument


class _Segment(NamedTuple):
    """Text between two entity boundaries, and the indices of the entities that cover it and that end with it."""

    text: str
    covering: list[int]
    ending: list[int]


class _Block(NamedTuple):
    """A run of sentences, and the indices of the relations in its last sentence."""

    segments: list[_Segment]
    relation_indices: list[int]


def write_html(documents: Iterable[ExtractedDocument], file: IO[bytes]) -> None:
    """Write a page with a section for each document. All text is escaped."""
    import jinja2

    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.get_template("page.html")
    chunks = template.generate(documents=documents, split_blocks=_split_blocks, get_hue=_get_hue)
    file.writelines(chunk.encode(errors="replace") for chunk in chunks)


def _get_hue(entity_type: str | None) -> int:
    return zlib.crc32(ascii(entity_type).encode()) % 360


def _split_blocks(document: Document) -> Iterator[_Block]:
    """Split the text after each sentence that has a relation."""
    entity_indices, relation_indices = defaultdict(list), defaultdict(list)
    for index, entity in enumerate(document.entities):
        entity_indices[document.find_sentence(entity)].append(index)
    for index, link in enumerate(document.relations):
        relation_indices[document.find_sentence(document.entities[link.subject])].append(index)
    segments: list[_Segment] = []
    sentence_starts = [start for start, _ in document.sentences]
    for sentence_index, sentence_range in enumerate(pairwise([*sentence_starts, len(document.text)])):
        entities = {index: document.entities[index] for index in entity_indices[sentence_index]}
        boundaries = sorted({*sentence_range, *(offset for entity in entities.values() for offset in entity[:2])})
        for start, end in pairwise(boundaries):
            covering = [index for index, entity in entities.items() if entity.start <= start < entity.end]
            segments.append(
                _Segment(document.text[start:end], covering, [i for i in covering if entities[i].end == end])
            )
        if relation_indices[sentence_index]:
            yield _Block(segments, relation_indices[sentence_index])
            segments = []
    if segments:
        yield _Block(segments, [])
