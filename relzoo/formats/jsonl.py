"""The native format: the record that `predict` writes, one per line."""

import dataclasses
from typing import Any

from relzoo.errors import DataError
from relzoo.example import Example, Span, Tokens
from relzoo.formats import fields
from relzoo.formats.annotations import parse_entity
from relzoo.formats.fields import parse_identifier
from relzoo.formats.tagged import parse_tagged
from relzoo.text.tokenizer import compute_word_offsets


def matches(record: dict[str, Any]) -> bool:
    text = record.get("text", record.get("sentence"))
    return text is not None and (record.keys() >= {"subject", "object"} or "<e1>" in str(text))


def parse(record: dict[str, Any]) -> Example:
    get = record.get
    text = fields.validate_string(record["sentence" if "text" not in record and "sentence" in record else "text"])
    label, id = parse_identifier(get("label", get("relation")), "label"), parse_identifier(get("id"), "id")
    if "subject" in record:
        subject, object = _parse_span(text, record["subject"], "subject"), _parse_span(text, record["object"], "object")
        example = Example(text, subject, object, label, id)
        if type(tokens := get("tokens")) is dict:
            example.tokens = _parse_tokens(tokens, example)
    else:
        example = parse_tagged(text, label, id)
    if "subject_type" in record or "object_type" in record:
        example.subject = _set_type(example.subject, get("subject_type"), "subject")
        example.object = _set_type(example.object, get("object_type"), "object")
    return example


def to_record(example: Example) -> dict[str, Any]:
    """Return the output record of an example, without its tokens."""
    text, (a, b, subject_type), (c, d, object_type) = example.text, example.subject, example.object
    return {
        "id": example.id,
        "text": text,
        "subject": {"start": a, "end": b, "text": text[a:b], "type": subject_type},
        "object": {"start": c, "end": d, "text": text[c:d], "type": object_type},
        "label": example.label,
    }


def dump(example: Example) -> dict[str, Any]:
    record = to_record(example)
    if example.tokens is not None:
        columns = {field.name: getattr(example.tokens, field.name) for field in dataclasses.fields(Tokens)}
        record["tokens"] = {key: column for key, column in columns.items() if column is not None}
    return record


def _set_type(span: Span, value: Any, role: str) -> Span:
    entity_type = fields.parse_entity_type(value, f"{role}_type") or span.type
    if span.type not in (None, entity_type):
        raise DataError(f"{role}_type is {entity_type!r}, but the {role}'s type is {span.type!r}. Remove one")
    return span._replace(type=entity_type)


def _parse_span(text: str, entity: Any, role: str) -> Span:
    if type(entity) is str:
        return fields.find_unique_span(text, entity.strip(), role)
    return parse_entity(text, entity, "type", role)


def _parse_tokens(record: dict[str, Any], example: Example) -> Tokens:
    tokens = Tokens(
        fields.validate_token_count(fields.validate_strings(record["words"], "words")),
        fields.parse_token_range(record["subject"]),
        fields.parse_token_range(record["object"]),
        fields.parse_heads(record.get("heads")),
        fields.parse_tags(record.get("deprels"), "deprels"),
        fields.parse_tags(record.get("pos"), "pos"),
        fields.parse_tags(record.get("ner"), "ner"),
    )
    if not _is_aligned(tokens, example):
        raise DataError("the tokens do not match the text and its entities. Fix or remove the key 'tokens'")
    return tokens


def _is_aligned(tokens: Tokens, example: Example) -> bool:
    """Whether the words are substrings of the text, and each entity's words are the text of its span."""
    if not all(tokens.words):
        return False
    if " ".join(tokens.words) == example.text:  # the usual case, several times as fast as aligning each word
        subject = fields.compute_token_span(tokens.words, tokens.subject, example.subject.type)
        object = fields.compute_token_span(tokens.words, tokens.object, example.object.type)
        if subject == example.subject and object == example.object:
            return True
    try:
        offsets = compute_word_offsets(example.text, tokens.words)
    except ValueError:
        return False
    for (first, last), (start, end, _) in (
        (tokens.subject, example.subject),
        (tokens.object, example.object),
    ):
        for a, b in ((start, offsets[first][0]), (end, offsets[last - 1][1])):
            if a != b and not example.text[min(a, b) : max(a, b)].isspace():
                return False
    return True
