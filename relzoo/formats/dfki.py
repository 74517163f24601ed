"""DFKI's JSON lines: `tokens`, a `label`, and `entities` as two ranges of tokens."""

from typing import Any

from relzoo.example import Example, Tokens
from relzoo.formats import fields


def matches(record: dict[str, Any]) -> bool:
    entities = record.get("entities")
    return "tokens" in record and type(entities) is list and any(type(entity) is list for entity in entities)


def parse(record: dict[str, Any]) -> Example:
    order = -1 if record.get("grammar") == ["OBJ", "SUBJ"] else 1
    subject, object = map(fields.parse_token_range, record["entities"][::order])
    tokens = Tokens(fields.parse_words(record["tokens"]), subject, object)
    types = fields.parse_tags(record.get("type"), "type") or (None, None)
    return fields.make_example_from_tokens(tokens, record.get("label"), record.get("id"), types[::order])
