"""Parsing and validation of a record's values: text, identifiers, offsets, entities and tokens."""

import re
import reprlib
import unicodedata
from collections.abc import Sequence
from typing import Any

from relzoo.errors import DataError
from relzoo.example import MAX_TOKENS, Example, Span, Tokens

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_BRACKETS |= {escape.lower(): bracket for escape, bracket in _BRACKETS.items()}
_INTEGER = re.compile(r"-?\d{1,9}(?:[.,](?P<decimals>\d*))?(?:[eE]\+?(?P<exponent>0?\d))?")
_ESCAPE = re.compile(r"-[LRlr][RSCrsc][Bb]-")

_repr = reprlib.Repr()
_repr.maxstring, _repr.maxlevel = 60, 2
format_value = _repr.repr
"""Format a value for an error message: truncated, and on one line."""


def validate_string(value: Any, field_name: str = "text") -> str:
    """Return `value` if it is a string that UTF-8 can encode. JSON can contain lone surrogates, which it cannot."""
    if type(value) is not str:
        raise DataError(f"the {field_name} must be text, not {format_value(value)}")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise DataError(f"the {field_name} contains half of a UTF-16 surrogate pair. Export it again") from None
    return value


def parse_identifier(value: Any, field_name: str) -> str | None:
    """Return a label or an id as stripped text, or None if it is blank. A number is converted to text."""
    if value is None:
        return None
    if type(value) in (int, float):
        return str(value).removesuffix(".0") if value == value else None  # pandas writes a blank as NaN
    return validate_string(value, field_name).strip() or None


def parse_entity_type(value: Any, field_name: str = "type") -> str | None:
    """Return `parse_identifier` of `value` with composed accents (NFC), because editors save either form."""
    name = parse_identifier(value, field_name)
    return name and unicodedata.normalize("NFC", name)


def parse_integer(value: Any, field_name: str = "offset") -> int:
    """Return an integer. Spreadsheets and pandas may have written it as `12.0`, as `1.2E+01` or as text."""
    if type(value) is int:
        return value
    match = _INTEGER.fullmatch(str(value).strip())
    # An exponent above the number of decimals means that digits may have been rounded off.
    if match and int(match["exponent"] or 0) <= len(match["decimals"] or ""):
        number = float(match[0].replace(",", "."))
        if number.is_integer():
            return int(number)
    raise DataError(f"the {field_name} must be a whole number with all its digits, not {format_value(value)}")


def unquote_cell(cell: str) -> str:
    """Remove the CSV quoting of `cell`, if it has any."""
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell.startswith('"') and cell.endswith('"') else cell


def validate_span_text(text: str, span: Span, expected_text: Any, role: str) -> Span:
    """Return `span` if it selects `expected_text` or `expected_text` is None. Whitespace may differ in length."""
    start, end, _ = span
    if expected_text is None or (actual_text := text[start:end]) == expected_text:
        return span
    expected_text = validate_string(expected_text, f"{role}'s text")
    if actual_text.split() == expected_text.split():
        return span
    if text[start : end + 1] == expected_text:
        raise DataError(f"the {role}'s end, {end}, is inclusive. Ends must be exclusive: add 1 to each")
    raise DataError(
        f"the {role} {format_value(expected_text)} does not match {format_value(actual_text)}, "
        f"the text at {start}:{end}. Offsets count characters from 0"
    )


def find_unique_span(text: str, entity: str, role: str) -> Span:
    """Return the span of the only occurrence of `entity` in `text`."""
    starts = find_occurrences(text, entity, role)
    if len(starts) > 1:
        raise DataError(
            f"the {role} {format_value(entity)} occurs more than once in the text. Mark it with tags or give offsets"
        )
    return Span(starts[0], starts[0] + len(entity))


def find_occurrences(text: str, entity: str, role: str) -> list[int]:
    """Return the offsets of `entity` in `text`. Matches inside a word count only if there is no whole-word match."""
    starts, at = list[int](), -1
    while len(starts) < MAX_TOKENS and (at := text.find(entity, at + 1)) >= 0:
        starts.append(at)
    if not entity or not starts:
        raise DataError(f"the {role} {format_value(entity)} is not in the text. Spell it as the text does")
    if 1 < len(starts) < MAX_TOKENS:
        whole = [at for at in starts if not (is_inside_word(text, at) or is_inside_word(text, at + len(entity)))]
        return whole or starts
    return starts


def is_inside_word(text: str, offset: int) -> bool:
    """Whether `offset` splits a word of a script that separates words with spaces."""
    return 0 < offset < len(text) and all(map(_is_spaced_word_character, text[offset - 1 : offset + 1]))


def _is_spaced_word_character(character: str) -> bool:
    # The scripts without spaces start at Thai, U+0E00. U+1E00 to U+1FFF is Vietnamese and polytonic Greek.
    spaced = character < "\u0e00" or "\u1e00" <= character < "\u2000"
    return spaced and (character.isalnum() or "\u0300" <= character < "\u0370")


def validate_strings(values: Any, field_name: str) -> list[str]:
    """Return `values` if it is a list of valid strings."""
    try:
        if type(values) is list:
            validate_string("".join(values), field_name)
            return values
    except TypeError:
        pass
    raise DataError(f"the {field_name} must be a list of text values, not {format_value(values)}")


def parse_tags(values: Any, field_name: str) -> list[str] | None:
    """Return a tag for each token, or None. The class numbers of Hugging Face exports are converted to text."""
    if values is None:
        return None
    if values and type(values[0]) is int:
        return [str(parse_integer(value, field_name)) for value in values]
    return validate_strings(values, field_name)


def parse_heads(values: Any, first: int = 0) -> list[int] | None:
    """Return zero-based heads, or None. The file numbers its tokens from `first`."""
    if values is None:
        return None
    try:
        if type(values) is list and type(sum(values)) is int:
            return [head - first for head in values] if first else values
    except TypeError:
        pass
    return [parse_integer(head, "head") - first for head in values]


def validate_token_count(words: list[str]) -> list[str]:
    """Return `words` if there are at most `MAX_TOKENS`."""
    if len(words) > MAX_TOKENS:
        limit = f"the limit is {MAX_TOKENS:,}. Split it into sentences"
        raise DataError(f"the text has {len(words):,} tokens, and {limit}")
    return words


def remove_whitespace(text: str) -> str:
    """Return `text` without whitespace, which is the same for every tokenization."""
    return "".join(text.split())


def make_sentence_key(text: str) -> str:
    """Return a key that is equal for sentences that differ only in case or whitespace."""
    return remove_whitespace(text).casefold()


def parse_words(values: Any) -> list[str]:
    """Return a sentence's tokens, with Penn Treebank escapes such as `-LRB-` replaced by brackets."""
    if not all(validate_strings(values, "tokens")):
        raise DataError(f"token {values.index('') + 1} is empty. Remove it, and fix the offsets after it")
    return list(map(_BRACKETS.get, values, values)) if _ESCAPE.search(" ".join(values)) else values


def compute_token_span(words: Sequence[str], tokens: tuple[int, int], type: str | None = None) -> Span:
    """Return the span of a range of tokens in `" ".join(words)`."""
    first, end = tokens
    start = len(" ".join(words[:first])) + 1 if first else 0
    return Span(start, start + len(" ".join(words[first:end])), type)


def make_example_from_tokens(
    tokens: Tokens, label: Any, id: Any = None, types: Sequence[Any] = (None, None)
) -> Example:
    """Return the example whose text is its tokens, joined with one space."""
    validate_token_count(tokens.words)
    subject = compute_token_span(tokens.words, tokens.subject, parse_entity_type(types[0], "subject's type"))
    object = compute_token_span(tokens.words, tokens.object, parse_entity_type(types[1], "object's type"))
    return Example(
        " ".join(tokens.words), subject, object, parse_identifier(label, "label"), parse_identifier(id, "id"), tokens
    )


def parse_token_range(pair: Any) -> tuple[int, int]:
    """Return an entity's (start, end) as integers."""
    start, end = pair
    return parse_integer(start), parse_integer(end)
