"""Prodigy's `rel.manual` export. Only accepted tasks count."""

from typing import Any

from relzoo.document import Document
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import Notice, build_document, parse_entity


def matches(record: dict[str, Any]) -> bool:
    return "text" in record and ("answer" in record or "_task_hash" in record or "spans" in record)


def parse(record: dict[str, Any]) -> Document | Notice:
    # A task with entities only, as input for `predict`, needs no answer.
    if record.get("answer", None if record.get("relations") else "accept") != "accept":
        return Notice("tasks ignored because their answer is not 'accept'")
    text = fields.validate_string(record["text"])
    for token in record.get("tokens") or ():  # spans have no text, so only the tokens reveal an edited sentence
        parse_entity(text, token, "label", "token")
    entities: dict[tuple[int, int], Span] = {}

    def add_entity(entity: dict[str, Any]) -> tuple[int, int]:
        span = parse_entity(text, entity, "label")
        entities[span[:2]] = span
        return span[:2]

    for entity in record.get("spans") or ():
        add_entity(entity)
    rows = record.get("relations") or ()
    relations = [(add_entity(row["head_span"]), add_entity(row["child_span"]), row["label"]) for row in rows]
    return build_document(Document(None, text), entities, relations)
