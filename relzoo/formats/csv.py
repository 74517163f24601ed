"""Tables as text. The separator is the one that gives the most known columns in the header."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

from relzoo.formats import table
from relzoo.formats.source import Source

Rows = list[tuple[int, list[str]]]

parse = table.parse


def is_header(line: str) -> bool:
    """Whether a line could be a table's header."""
    return any(table.count_known_columns(_split_line(line, separator)) for separator in ",;\t|")


def read_records(source: Source, separators: str = ",;\t|") -> Iterator[tuple[int, dict[str, str]]]:
    lines = [line for _, line in source.read_lines()]
    top = islice((index for index, line in enumerate(lines) if line.strip()), table.MAX_HEADER_ROW)
    index, separator = max(
        product(top, separators), key=lambda at: table.count_known_columns(_split_line(lines[at[0]], at[1]))
    )
    header = _split_line(lines[index], separator)
    if not table.count_known_columns(header):
        raise source.make_error(None, table.NO_HEADER)
    # A space belongs to its cell, and offsets count it, unless the header has one after every separator.
    spaced = 0 < lines[index].count(f"{separator} ") == lines[index].count(separator)
    rows = _read_rows(source, lines[index + 1 :], index + 2, delimiter=separator, skipinitialspace=spaced)
    return table.name_cells(source, header, _reject_wide_rows(source, header, rows))


def _split_line(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _read_rows(source: Source, lines: list[str], first_line: int, **dialect: Any) -> Rows:
    """Tab-separated files come quoted (Excel, pandas) and unquoted, where a quotation mark is only text."""
    rows, failure = _parse_rows(lines, first_line, **dialect)
    if dialect["delimiter"] == "\t":
        rows_merged = any("\t" in cell and "\n" in cell for _, cells in rows for cell in cells)
        if failure or rows_merged:
            unquoted_rows, unquoted_failure = _parse_rows(lines, first_line, quoting=csv.QUOTE_NONE, **dialect)
            if not any(_is_quoted(cell) for _, cells in unquoted_rows for cell in cells):
                rows, failure = unquoted_rows, unquoted_failure
    if failure:
        raise source.make_error(*failure)
    return rows


def _parse_rows(lines: list[str], first_line: int, **dialect: Any) -> tuple[Rows, tuple[int, str] | None]:
    """Return each row with its first line number, and the line number and cause of a failure."""
    reader, rows, number = csv.reader(lines, strict=True, **dialect), [], first_line
    try:
        for cells in reader:
            rows.append((number, cells))
            number = first_line + reader.line_num
    except csv.Error as error:
        cause = 'a quoted cell does not close properly. Quote the whole cell, and write a " inside it as ""'
        if "limit" in str(error):
            cause = f"a quote is open, or a cell is past the limit of {csv.field_size_limit():,} characters"
        return rows, (number, cause)
    return rows, None


def _is_quoted(cell: str) -> bool:
    return cell.startswith('"') and cell.endswith('"') and '""' in cell


def _reject_wide_rows(source: Source, header: list[str], rows: Rows) -> Iterator[tuple[int, list[str]]]:
    """Reject rows that are wider than the header: an unquoted separator has shifted their cells."""
    column_count = max(index for index, cell in enumerate(header, 1) if cell.strip())
    nonblank_rows = [(number, cells) for number, cells in rows if "".join(cells).strip()]
    max_cell_count = max(
        len(header), min((len(cells) for _, cells in nonblank_rows), default=0)
    )  # all may end in a separator
    for number, cells in nonblank_rows:
        if len(cells) > max_cell_count or "".join(cells[column_count:]).strip():
            cause = f"the row has {len(cells)} cells under {column_count} named columns"
            source.report_record_error(number, f"{cause}. Put double quotes around a cell that contains the separator")
        else:
            yield number, cells
