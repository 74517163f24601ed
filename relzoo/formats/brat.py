"""brat's standoff files: entities and relations in `.ann`, with offsets into the `.txt` file beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from relzoo.document import Document, Range, split_sentences
from relzoo.errors import DataError
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import build_document, merge_fragments
from relzoo.formats.source import Source

_ENTITY = re.compile(r"(T\S*)\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)")
_RELATION = re.compile(r"R\S*\t(\S+) ([\w-]+):(\S+) [\w-]+:(\S+)\s*")
_EVENT = re.compile(r"(E\S*)\t\S+:(T\S*)(?:\s.*)?")
_EQUIVALENCE = re.compile(r"\*\t(\S+)((?: \S+){2,})\s*")


class _Mention(NamedTuple):
    line_number: int
    type: str
    fragments: list[Range]
    text: str

    def select_text(self, text: str) -> str:
        return " ".join(text[start:end] for start, end in self.fragments)


@dataclass
class _Annotations:
    mentions: dict[str, _Mention] = field(default_factory=dict)
    triggers: dict[str, str] = field(default_factory=dict)  # event id: entity id
    relations: list[tuple[int, str, str, str]] = field(default_factory=list)  # line number, subject, object, label
    symmetric: set[str] = field(default_factory=set)


def read_records(source: Source) -> Iterator[tuple[None, Document]]:
    """Yield the file's one document. An invalid line is reported with its number, and omitted."""
    annotations = _read_annotations(source)
    text = _read_text(source, list(annotations.mentions.values()))
    entities, relations, locations = {}, [], []
    for key, mention in annotations.mentions.items():
        try:
            entities[key] = _parse_mention(text, mention, key)
        except DataError as error:
            source.report_record_error(mention.line_number, error)
    for line_number, *keys, label in annotations.relations:
        subject, object = (annotations.triggers.get(key, key) for key in keys)
        if subject in entities and object in entities:
            relations.append((subject, object, label))
            discontinuous = [annotations.mentions[k].line_number for k in (subject, object) if type(entities[k]) is str]
            locations.append(source.format_location(discontinuous[0] if discontinuous else line_number))
        else:
            message = f"{subject} and {object} are not both valid entities. Fix or remove the relation"
            source.report_record_error(line_number, message)
    sentences = split_sentences(
        text, [span for span in entities.values() if isinstance(span, Span)], at_line_breaks=True
    )
    document = Document(None, text, sentences=sentences, symmetric=annotations.symmetric)
    yield None, build_document(document, entities, relations, locations)


def parse(document: Document) -> Document:
    return document


def _read_annotations(source: Source) -> _Annotations:
    annotations = _Annotations()
    for number, line in source.read_nonblank_lines():
        if entity := _ENTITY.fullmatch(line):
            key, entity_type, offsets, text = entity.groups()
            fragments = [fields.parse_token_range(fragment.split()) for fragment in offsets.split(";")]
            if key in annotations.mentions:
                source.report_record_error(number, f"the id {key} is already used. Give each entity a unique id")
            else:
                annotations.mentions[key] = _Mention(number, entity_type, fragments, text)
        elif relation := _RELATION.fullmatch(line):
            label, first_role, a, b = relation.groups()
            annotations.relations.append((number, b, a, label) if first_role == "Arg2" else (number, a, b, label))
        elif event := _EVENT.fullmatch(line):
            annotations.triggers[event[1]] = event[2]
        elif equivalence := _EQUIVALENCE.fullmatch(line):
            label, keys = equivalence.groups()
            annotations.relations += [(number, a, b, label) for a, b in permutations(keys.split(), 2)]
            annotations.symmetric.add(label)
        elif line[0] not in "#AMN":  # notes, attributes and normalizations
            message = f"{fields.format_value(line)} is not a brat entity or relation. Tabs separate its fields"
            source.report_record_error(number, message)
    return annotations


def _read_text(source: Source, mentions: list[_Mention]) -> str:
    """Return the document's text, with the line breaks that it had when it was annotated."""
    path = source.path.with_suffix(".txt")
    if not source.has_file(path):
        raise source.make_error(None, f"brat's offsets need the text in {path.name}. Put it beside the .ann file")
    with source.open_related(path) as text_source:
        text = "".join(text_source.read_chunks())
    unix_text = text.replace("\r\n", "\n")
    variants = (text, unix_text, unix_text.replace("\n", "\r\n"))
    return max(variants, key=lambda variant: sum(mention.select_text(variant) == mention.text for mention in mentions))


def _parse_mention(text: str, mention: _Mention, key: str) -> Span | str:
    if not all(start <= end <= len(text) for start, end in mention.fragments):
        raise DataError(f"the entity {key} is reversed or outside the text of {len(text)} characters. Fix its offsets")
    entity = merge_fragments(text, mention.fragments, fields.parse_entity_type(mention.type))
    if isinstance(entity, Span) and mention.select_text(text) != mention.text:
        fields.validate_span_text(text, entity, mention.text, f"entity {key}")
    return entity
