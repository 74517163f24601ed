"""What CSV, TSV and workbooks share: finding the header, and making an example of a row."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from relzoo.errors import DataError
from relzoo.example import Example, Span
from relzoo.formats import fields
from relzoo.formats.fields import format_value, parse_identifier
from relzoo.formats.source import Source
from relzoo.formats.tagged import TAG, parse_tagged

log = logging.getLogger(__name__)

MAX_HEADER_ROW = 30
"""The number of nonblank rows that are searched for a header."""
NO_HEADER = "no header row has a 'text' or 'sentence' column. Put one above the data, such as: text,label"

_ROLES = ("subject", "object")
COLUMNS = (
    "id",
    "text",
    *(role + part for role in _ROLES for part in ("", "_start", "_end", "_type")),
    "label",
)
_SPELLINGS = {column.replace("_", ""): column for column in COLUMNS} | {
    "sentence": "text",
    "relation": "label",
}


# DeepKE's two headers. Names such as `head` are common, so they count only together, and without `subject`.
_DEEPKE_SPELLINGS = [
    dict(zip(names.split(), ("subject", "object", "subject_start", "object_start", "subject_type", "object_type")))
    for names in ("head tail headoffset tailoffset headtype tailtype", "entity1 entity2 offset1 offset2")
]


def parse_header(cells: Iterable[str]) -> list[str | None]:
    """Return the column that each cell names, ignoring case, spaces, hyphens and underscores."""
    names = [re.sub(r"[\s_\ufeff-]", "", cell).lower() for cell in cells]
    spellings = _SPELLINGS
    for deepke in _DEEPKE_SPELLINGS:
        if set(list(deepke)[:2]) <= set(names) and not {"subject", "subjectstart"} & set(names):
            spellings = _SPELLINGS | deepke
    return [spellings.get(name) for name in names]


def count_known_columns(cells: Iterable[str]) -> int:
    """Return how many columns `cells` would name as a header, or 0 if there is no text column."""
    named = set(parse_header(cells)) - {None}
    return len(named) if "text" in named else 0


def name_cells(
    source: Source, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each nonblank row as a mapping from column names to cells."""
    named = parse_header(header)
    if duplicates := [cell for cell, column in zip(header, named) if column and named.count(column) > 1]:
        raise source.make_error(None, f"the columns {format_value(duplicates)} mean the same. Remove or rename one")
    if "label" not in named and (unknown := [c for c, column in zip(header, named) if c.strip() and not column]):
        log.info("%s has no 'label' column. Columns that are not read: %s", source.name, format_value(unknown))
    for number, cells in rows:
        if "".join(cells).strip() and cells != header:  # concatenated files repeat their header
            yield number, {column: cell for column, cell in zip(named, cells) if column and cell.strip()}


def parse(row: dict[str, str]) -> Example:
    """Parse `row` as it is or, if its offsets do not fit, without padding and with composed accents (NFC)."""
    try:
        return _parse_row(row)
    except DataError:
        with suppress(DataError):
            return _parse_row({column: unicodedata.normalize("NFC", cell).strip() for column, cell in row.items()})
        raise


def dump(example: Example) -> dict[str, Any]:
    subject, object = ((example.text_of(span), *span) for span in (example.subject, example.object))
    cells = (example.id, example.text, *subject, *object, example.label)
    return {column: cell for column, cell in zip(COLUMNS, cells) if cell is not None}


def _parse_row(row: dict[str, str]) -> Example:
    if "text" not in row:
        raise DataError("the text cell is empty. Fill it in or remove the row")
    text, label, id = row["text"], parse_identifier(row.get("label"), "label"), parse_identifier(row.get("id"), "id")
    if TAG.search(text) or not any(role in row or f"{role}_start" in row for role in _ROLES):
        tagged = parse_tagged(text)
        text, spans = tagged.text, [tagged.subject, tagged.object]
    else:
        spans = [_parse_span(text, row, role) for role in _ROLES]
    subject, object = (
        fields.validate_span_text(
            text, Span(start, end, fields.parse_entity_type(row.get(f"{role}_type"))), row.get(role), role
        )
        for role, (start, end, _) in zip(_ROLES, spans)
    )
    return Example(text, subject, object, label, id)


def _parse_span(text: str, row: dict[str, str], role: str) -> Span:
    keys = f"{role}_start", f"{role}_end"
    if role in row and not any(key in row for key in keys):
        return fields.find_unique_span(text, row[role].strip(), role)
    if role in row and keys[1] not in row:
        start = fields.parse_integer(row[keys[0]], keys[0])
        return Span(start, start + len(row[role].strip()))
    start, end = (fields.parse_integer(row.get(key, ""), key) for key in keys)
    if (
        role not in row
        and end <= len(text)
        and (fields.is_inside_word(text, start) or fields.is_inside_word(text, end))
    ):
        raise DataError(
            f"the {role} {format_value(text[start:end])} starts or ends inside a word. Offsets count from 0, "
            f"and ends are exclusive. If it is meant, give its text in a '{role}' column"
        )
    return Span(start, end)
