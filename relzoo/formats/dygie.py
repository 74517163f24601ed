"""The layout of DyGIE++, PURE and SciERC: token indices count through the document, and ends are inclusive."""

from itertools import chain
from typing import Any

from relzoo.document import Document
from relzoo.formats.annotations import build_tokenized_document
from relzoo.formats.fields import parse_integer


def matches(record: dict[str, Any]) -> bool:
    return "sentences" in record and ("ner" in record or "relations" in record)


def parse(record: dict[str, Any]) -> Document:
    entities: dict[tuple[int, int], tuple[int, int, Any]] = {}

    def add_entity(start: Any, end: Any, entity_type: Any = None) -> tuple[int, int]:
        key = parse_integer(start), parse_integer(end) + 1
        entities.setdefault(key, (*key, entity_type))
        return key

    for entity in chain.from_iterable(record.get("ner") or ()):
        add_entity(entity[0], entity[1], entity[2])
    rows = chain.from_iterable(record.get("relations") or ())
    relations = [(add_entity(row[0], row[1]), add_entity(row[2], row[3]), row[4]) for row in rows]
    return build_tokenized_document(record.get("doc_key"), record["sentences"], entities, relations)
