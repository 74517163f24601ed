"""TACRED as Hugging Face exports it: exclusive ends, and heads that count from 0 with -1 for the root."""

from typing import Any

from relzoo.example import Example
from relzoo.formats import tacred


def matches(record: dict[str, Any]) -> bool:
    heads = record.get("stanford_head")
    return tacred.matches(record) and type(heads) is list and -1 in heads


def parse(record: dict[str, Any]) -> Example:
    """A class number stays a number, because TACRED and Re-TACRED give it different names."""
    example = tacred.parse(record, shift=0)
    if record.get("relation") == -1:  # Hugging Face's value for a missing label
        example.label = None
    return example
