"""TACRED's layout: tokens with inclusive ends, and heads that count from 1 with 0 for the root."""

from typing import Any

from relzoo.example import Example, Tokens
from relzoo.formats import fields
from relzoo.formats.fields import parse_integer, parse_tags
from relzoo.text.tokenizer import tokenize


def matches(record: dict[str, Any]) -> bool:
    return "token" in record and "subj_start" in record


def parse(record: dict[str, Any], shift: int = 1) -> Example:
    """`shift` is added to the ends and subtracted from the heads: 1 for LDC files, 0 for Hugging Face exports."""
    get = record.get
    tokens = Tokens(
        fields.parse_words(record["token"]),
        (parse_integer(record["subj_start"]), parse_integer(record["subj_end"]) + shift),
        (parse_integer(record["obj_start"]), parse_integer(record["obj_end"]) + shift),
        fields.parse_heads(get("stanford_head"), first=shift),
        parse_tags(get("stanford_deprel"), "stanford_deprel"),
        parse_tags(get("stanford_pos"), "stanford_pos"),
        parse_tags(get("stanford_ner"), "stanford_ner"),
    )
    return fields.make_example_from_tokens(tokens, get("relation"), get("id"), (get("subj_type"), get("obj_type")))


def dump(example: Example) -> dict[str, Any]:
    tokens = example.tokens or tokenize(example)
    record = {
        "id": example.id,
        "relation": example.label,
        "token": tokens.words,
        "subj_start": tokens.subject[0],
        "subj_end": tokens.subject[1] - 1,
        "obj_start": tokens.object[0],
        "obj_end": tokens.object[1] - 1,
        "subj_type": example.subject.type,
        "obj_type": example.object.type,
    }
    analysis = {
        "stanford_pos": tokens.pos,
        "stanford_ner": tokens.ner,
        "stanford_head": tokens.heads and [head + 1 for head in tokens.heads],
        "stanford_deprel": tokens.deprels,
    }
    return record | {key: column for key, column in analysis.items() if column is not None}
