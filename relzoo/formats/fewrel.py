"""FewRel: one JSON object from each label to its records, whose entities list their tokens."""

import json
import re
from collections.abc import Iterator
from typing import Any

from relzoo.errors import DataError
from relzoo.example import Example, Tokens
from relzoo.formats import fields, json_records
from relzoo.formats.source import Source

START = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\[\s*\{\s*"(?:tokens|h|t)"')


def read_records(source: Source) -> Iterator[tuple[int, tuple[str, Any]]]:
    source.unit, text = "record", "".join(source.read_chunks())
    try:
        groups = json.loads(text)
    except json_records.INVALID_JSON as error:
        source.unit = "line"
        raise source.make_error(getattr(error, "lineno", None), json_records.describe_json_error(error)) from None
    if type(groups) is not dict or any(type(group) is not list for group in groups.values()):
        raise source.make_error(None, "a fewrel file is one JSON object, with a list of records under each label")
    return enumerate(((label, record) for label, group in groups.items() for record in group), 1)


def parse(labeled_record: tuple[str, Any]) -> Example:
    label, record = labeled_record
    tokens = Tokens(
        fields.parse_words(record["tokens"]), _parse_first_mention(record["h"]), _parse_first_mention(record["t"])
    )
    return fields.make_example_from_tokens(tokens, label)


def _parse_first_mention(entity: list[Any]) -> tuple[int, int]:
    indices = [fields.parse_integer(index) for index in entity[2][0]]
    start, end = indices[0], indices[0] + len(indices)
    if indices != list(range(start, end)):
        raise DataError(f"the tokens {fields.format_value(indices)} are discontinuous. An entity is one run of tokens")
    return start, end
