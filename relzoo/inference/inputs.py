"""The forms in which Python code may pass a sentence and its two entities."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from relzoo.errors import DataError
from relzoo.example import Example, Span
from relzoo.formats import fields, jsonl, stream
from relzoo.formats.source import StrPath
from relzoo.inference.tables import Table, load_table
from relzoo.schema import LabelSchema

Entity = str | tuple[int, int] | tuple[int, int, str | None] | Mapping[str, Any]
Input = str | Example | tuple[str, Entity, Entity] | Mapping[str, Any]
"""A tagged sentence, an `Example`, `(text, subject, object)`, or a record such as `relzoo predict` writes."""


Inputs = Input | Iterable[Input] | PathLike[str] | Table
"""One input, many, the path of a data file, or a table."""


def stream_pairs(
    path: StrPath, schema: LabelSchema, format: str | None = None, encoding: str | None = None
) -> Iterator[Example]:
    """Yield the pairs of a file that `test` scores. They include unrelated ones if `schema` has a negative label."""
    return stream(path, format, encoding, candidates=schema.negative is not None, negative=schema.negative)


def convert_inputs(inputs: Inputs, schema: LabelSchema) -> Iterator[Example]:
    """Convert `inputs` lazily. Those without an id are numbered from 1."""
    if isinstance(inputs, PathLike):
        yield from stream_pairs(inputs, schema)
        return
    if not isinstance(inputs, list | str) and isinstance(inputs, Table):  # a protocol check is slow
        parsed = load_table(inputs)
        yield from parsed.examples if schema.negative is None else parsed.generate_candidates(schema.negative)
        return
    is_single = isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable) or _is_triple(inputs)
    values: Any = [inputs] if is_single else inputs
    for number, value in enumerate(values, 1):
        if isinstance(value, Example):
            yield value
            continue
        try:
            example = _convert_input(value)
        except DataError as error:
            raise DataError(f"input {number}: {error}") from None
        except (LookupError, TypeError, ValueError) as error:
            raise DataError(
                f"input {number}: the record does not have the structure that relzoo writes ({error!r})"
            ) from None
        example.id = example.id or str(number)
        yield example


def _is_triple(value: Any) -> bool:
    """Three tagged sentences in a tuple are three inputs."""
    return isinstance(value, tuple) and len(value) == 3 and isinstance(value[0], str) and "<e1>" not in value[0]


def _convert_input(value: Any) -> Example:
    if isinstance(value, str):
        return Example.from_tagged(fields.validate_string(str(value)))
    if isinstance(value, Sequence) and len(value) == 3:
        value = dict(zip(("text", "subject", "object"), value))
    if not (isinstance(value, Mapping) and jsonl.matches(record := dict(value))):
        raise DataError(f"{fields.format_value(value)} is not a tagged sentence, an Example or (text, subject, object)")
    for role in ("subject", "object") if "subject" in record else ():
        record[role] = _convert_entity(fields.validate_string(record["text"]), record.get(role), role)
    return jsonl.parse(record)


def _convert_entity(text: str, entity: Any, role: str) -> Any:
    """An entity in the form that a record has."""
    if isinstance(entity, str):
        return entity
    if isinstance(entity, Sequence | np.ndarray) and len(entity) in (2, 3):
        return dict(zip(Span._fields, entity))
    if isinstance(entity, Mapping) and {"start", "end"} <= entity.keys():
        return entity
    if isinstance(entity, Mapping) and "text" in entity:
        span = fields.find_unique_span(text, fields.validate_string(entity["text"], role).strip(), role)
        return {"start": span.start, "end": span.end, "type": entity.get("type")}
    raise DataError(
        f"the {role} must be its text, (start, end) or (start, end, type), not {fields.format_value(entity)}"
    )
