"""UBIAI's relation export: `tokens` lists the entities, and `head` and `child` give an entity's `token_start`."""

from typing import Any

from relzoo.document import Document
from relzoo.errors import DataError
from relzoo.formats import fields
from relzoo.formats.annotations import build_document, parse_entity


def matches(record: dict[str, Any]) -> bool:
    return "document" in record and type(record.get("tokens")) is list


def parse(record: dict[str, Any]) -> Document:
    text = fields.validate_string(record["document"])
    entities = {entity["token_start"]: parse_entity(text, entity, "entityLabel") for entity in record["tokens"]}
    if len(entities) < len(record["tokens"]):
        raise DataError("two entities have the same token_start, so a relation could refer to either. Remove one")
    relations = [(r["head"], r["child"], r["relationLabel"]) for r in record.get("relations") or ()]
    name = fields.parse_identifier(record.get("documentName"), "documentName")
    return build_document(Document(name, text), entities, relations)
