"""doccano's relation export. Its offsets count UTF-16 units, and it has no entity text to validate them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from relzoo.document import Document, Range
from relzoo.errors import DataError
from relzoo.example import Span
from relzoo.formats import fields
from relzoo.formats.annotations import Notice, build_document, make_utf16_converter

_MODIFIERS = "[\u0300-\u036f\ufe0f\U0001f3fb-\U0001f3ff]"
_GRAPHEME = re.compile(f"(?s)\r\n|[\U0001f1e6-\U0001f1ff]{{2}}|.(?:{_MODIFIERS}|\u200d.)*")
_MULTI_UNIT = re.compile(f"\r\n|{_MODIFIERS}|[\u200d\U00010000-\U0010ffff]")  # one grapheme, several UTF-16 units


def matches(record: dict[str, Any]) -> bool:
    return "text" in record and "entities" in record


def parse(record: dict[str, Any]) -> Document | Notice:
    text = fields.validate_string(record["text"])
    raw_ranges = [fields.parse_token_range((e["start_offset"], e["end_offset"])) for e in record["entities"]]
    ranges = _convert_ranges(text, raw_ranges)
    if (composed := unicodedata.normalize("NFC", text)) != text and _count_misaligned(text, ranges):
        composed_ranges = _convert_ranges(composed, raw_ranges)
        if not _count_misaligned(composed, composed_ranges):  # the accents were decomposed after the annotation
            text, ranges = composed, composed_ranges
    if _MULTI_UNIT.search(text):
        starts = dict(enumerate([*(match.start() for match in _GRAPHEME.finditer(text)), len(text)]))
        grapheme_ranges = [(starts.get(start, -1), starts.get(end, -1)) for start, end in raw_ranges]
        if _count_misaligned(text, grapheme_ranges) < _count_misaligned(text, ranges):
            raise DataError(
                "the entities align with the text only if their offsets count graphemes. "
                "Offsets must count UTF-16 units, as they do when doccano's grapheme mode is off"
            )
    entities = {
        entity["id"]: Span(start, end, fields.parse_entity_type(entity.get("label")))
        for entity, (start, end) in zip(record["entities"], ranges)
    }
    relations = [(r["from_id"], r["to_id"], r["type"]) for r in record.get("relations") or ()]
    document = build_document(Document(fields.parse_identifier(record.get("id"), "id"), text), entities, relations)
    if any(fields.is_inside_word(text, offset) for offsets in ranges for offset in offsets):
        return Notice("texts in which an entity starts or ends inside a word, as it does after an edit", document)
    return document


def _convert_ranges(text: str, utf16_ranges: Iterable[Range]) -> list[Range]:
    to_code_points = make_utf16_converter(text)
    return [(to_code_points(start), to_code_points(end)) for start, end in utf16_ranges]


def _count_misaligned(text: str, ranges: Iterable[Range]) -> int:
    """Count the entity boundaries that are outside the text, inside a word or on the wrong side of whitespace."""
    count = 0
    for start, end in ranges:
        if not 0 <= start < end <= len(text):
            count += 2
            continue
        count += fields.is_inside_word(text, start) or text[start].isspace()
        count += fields.is_inside_word(text, end) or text[end - 1].isspace()
    return count
