"""The records of a JSON file: one per line, or the items of an array. Both are read incrementally."""

import json
import re
from collections.abc import Iterator
from typing import Any

from relzoo.formats.source import MAX_RECORD, TOO_LONG, Source

INVALID_JSON = (ValueError, RecursionError)

_SPACE = re.compile(r"\s*")
_decode = json.JSONDecoder().raw_decode
encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def is_array(source: Source) -> bool:
    """Whether the file is one array, rather than a sequence of objects."""
    return source.first_line.startswith("[")


def read_records(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line number or, if records span lines, its record number."""
    return _read_values(source) if is_array(source) or source.first_line == "{" else _read_lines(source)


def describe_json_error(error: Exception) -> str:
    """Return the message for an error of the JSON decoder."""
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply to be a record"
    cause = error.msg.removesuffix(" at").removesuffix(" starting") if hasattr(error, "msg") else "Long number"
    return f"not valid JSON ({cause}). Check that the file is not truncated or edited there"


def _read_lines(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in source.read_lines():
        if line := line.strip():
            try:
                record, end = _decode(line)
                if end < len(line):
                    raise json.JSONDecodeError("Extra data", line, end)
            except INVALID_JSON as error:
                source.report_record_error(number, describe_json_error(error))
            else:
                yield number, record


def _read_values(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield an array's items, or consecutive indented objects, from a buffer that fits the longest record."""
    source.unit, array, chunks = "record", is_array(source), source.read_chunks()
    text, at = "", 0

    def peek_character() -> str:
        nonlocal text, at
        while True:
            at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
            if len(text) - at > MAX_RECORD or not (chunk := next(chunks, "")):
                return text[at : at + 1]
            text, at = text[at:] + chunk, 0

    number, last = 0, "]" if array else ""
    while (character := peek_character()) != last:
        number += 1
        try:
            if array:
                if number > 1 and character != ",":
                    raise json.JSONDecodeError("Expecting ',' or ']'", "", 0)
                at += 1
                if peek_character() == last and number == 1:
                    break
            record, end = _decode(text, at)
        except INVALID_JSON as error:
            raise source.make_error(
                number, TOO_LONG if _exceeds_buffer(error, text, at) else describe_json_error(error)
            ) from None
        if end - at > MAX_RECORD:
            raise source.make_error(number, TOO_LONG)
        at = end
        yield number, record
    at += 1
    if array and peek_character():
        raise source.make_error(None, "not valid JSON: there is more text after the array's closing bracket")


def _exceeds_buffer(error: Exception, text: str, start: int) -> bool:
    """Whether the decoder stopped because the record continues past the buffer."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return (len(text) if error.msg.startswith("Unterminated") else error.pos) - start > MAX_RECORD
