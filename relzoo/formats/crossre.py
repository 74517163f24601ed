"""CrossRE: DyGIE's layout for a single sentence. A pair may have several labels."""

from typing import Any

from relzoo.document import Document
from relzoo.formats import dygie


def matches(record: dict[str, Any]) -> bool:
    return type(record.get("sentence")) is list and "ner" in record


def parse(record: dict[str, Any]) -> Document:
    columns = {"sentences": record["sentence"], "ner": record["ner"], "relations": record.get("relations") or []}
    return dygie.parse(record | {key: [column] for key, column in columns.items()})
