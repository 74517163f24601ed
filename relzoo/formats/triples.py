"""CasRel's layout for NYT and WebNLG: a `triple_list` of (subject, label, object), with names and no offsets."""

from typing import Any

from relzoo.document import Document
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import build_document


def matches(record: dict[str, Any]) -> bool:
    return "text" in record and "triple_list" in record


def parse(record: dict[str, Any]) -> Document:
    text = fields.validate_string(record["text"])
    entities: dict[str, Span | str] = {}
    relations = []
    for triple in record["triple_list"]:
        subject, label, object = (value.strip() for value in fields.validate_strings(triple, "triple"))
        for role, name in (("subject", subject), ("object", object)):
            start, *others = fields.find_occurrences(text, name, role)
            entities[name] = "an entity's name occurs more than once" if others else Span(start, start + len(name))
        relations.append((subject, object, label))
    document = Document(fields.parse_identifier(record.get("id"), "id"), text, sentences=[(0, len(text))])
    return build_document(document, entities, relations)
