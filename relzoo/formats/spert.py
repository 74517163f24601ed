"""SpERT's layout, the usual one for CoNLL04: `head` and `tail` index a list of `entities`."""

from typing import Any

from relzoo.document import Document
from relzoo.formats.annotations import build_tokenized_document
from relzoo.formats.fields import parse_integer


def matches(record: dict[str, Any]) -> bool:
    return "tokens" in record and "entities" in record and ("relations" in record or "text" not in record)


def parse(record: dict[str, Any]) -> Document:
    entities = {index: (e["start"], e["end"], e.get("type")) for index, e in enumerate(record["entities"])}
    relations = [
        (parse_integer(relation["head"], "head"), parse_integer(relation["tail"], "tail"), relation["type"])
        for relation in record.get("relations") or ()
    ]
    return build_tokenized_document(record.get("orig_id"), [record["tokens"]], entities, relations)
