"""OpenNRE's JSON lines: `h.pos` and `t.pos` count tokens beside `token`, and code points beside `text`."""

from typing import Any

from relzoo.errors import DataError
from relzoo.example import Example, Span, Tokens
from relzoo.formats import fields
from relzoo.formats.fields import parse_identifier


def matches(record: dict[str, Any]) -> bool:
    return type(record.get("h")) is dict and "t" in record


def parse(record: dict[str, Any]) -> Example:
    subject, object, label, id = record["h"], record["t"], record.get("relation"), record.get("id")
    if "text" in record:
        text = fields.validate_string(record["text"])
        spans = _parse_span(text, subject, "subject"), _parse_span(text, object, "object")
        return Example(text, *spans, parse_identifier(label, "label"), parse_identifier(id, "id"))
    words = fields.parse_words(record["token"])
    tokens = Tokens(words, _parse_range(words, subject), _parse_range(words, object))
    return fields.make_example_from_tokens(tokens, label, id, (subject.get("type"), object.get("type")))


def dump(example: Example) -> dict[str, Any]:
    tokens = example.tokens
    record: dict[str, Any] = {
        "id": example.id,
        **({"token": tokens.words} if tokens else {"text": example.text}),
    }
    ranges = (tokens.subject, tokens.object) if tokens else (example.subject[:2], example.object[:2])
    for key, span, pos in zip("ht", (example.subject, example.object), ranges):
        record[key] = {"name": example.text_of(span), "pos": pos} | ({"type": span.type} if span.type else {})
    return record | {"relation": example.label}


def _parse_span(text: str, entity: dict[str, Any], role: str) -> Span:
    start, end = fields.parse_token_range(entity["pos"])
    span, expected_text = Span(start, end, fields.parse_entity_type(entity.get("type"))), entity.get("name")
    return (
        span
        if _equal_ignoring_case(text[start:end], expected_text)
        else fields.validate_span_text(text, span, expected_text, role)
    )


def _parse_range(words: list[str], entity: dict[str, Any]) -> tuple[int, int]:
    """Return the token range. The name may differ from the tokens, as in Wiki80, so it only detects inclusive ends."""
    (start, end), expected_text = fields.parse_token_range(entity["pos"]), entity.get("name")
    if not _equal_ignoring_case("".join(words[start:end]), expected_text) and _equal_ignoring_case(
        "".join(words[start : end + 1]), expected_text
    ):
        raise DataError(
            f"the end of {fields.format_value(expected_text)} is inclusive. Ends must be exclusive: add 1 to each"
        )
    return start, end


def _equal_ignoring_case(actual_text: str, expected_text: Any) -> bool:
    return (
        type(expected_text) is str
        and fields.remove_whitespace(actual_text).lower() == fields.remove_whitespace(expected_text).lower()
    )
