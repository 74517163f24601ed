"""Excel workbooks: the first sheet that has a header."""

import io
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from relzoo.errors import DataError
from relzoo.example import Example
from relzoo.formats import table
from relzoo.formats.source import Source

log = logging.getLogger(__name__)

Rows = list[tuple[int, list[str]]]

_MAX_CELL, _MAX_ROWS = 32_767, 1_048_576  # Excel's own limits
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_|x005F_")
_FAILED_FORMULAS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}


def read_records(source: Source) -> Iterator[tuple[int, dict[str, str]]]:
    source.unit = "row"
    tables = {title: rows for title, sheet in _read_sheets(source).items() if (rows := _drop_rows_above_header(sheet))}
    if not tables:
        raise source.make_error(None, table.NO_HEADER)
    title, ((_, header), *rows) = next(iter(tables.items()))
    if len(tables) > 1:
        log.info("%s has %d sheets with a header. Only the first, %r, is read", source.name, len(tables), title)
    return table.name_cells(source, header, rows)


def parse(row: dict[str, str]) -> Example:
    for column, cell in row.items():
        if cell in _FAILED_FORMULAS:
            raise DataError(f"the {column} cell contains the error {cell}. Fix its formula, or format it as text")
    return table.parse(row)


def dump(example: Example) -> dict[str, Any]:
    row = table.dump(example)
    if any(len(cell) > _MAX_CELL or _UNSTORABLE.search(cell) for cell in map(str, row.values())):
        raise DataError("a cell cannot store this text")
    return row


def save(rows: Iterable[dict[str, Any]], file: IO[bytes]) -> None:
    """Write a workbook in which text stays text, even if it starts like a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("examples")

    def make_cell(value: Any) -> Any:
        if type(value) is not str:
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"
        if value.startswith(("=", "+", "-", "@")):
            text.quotePrefix = True  # it then stays text when the cell is edited
        return text

    sheet.append(table.COLUMNS)
    for row in rows:
        sheet.append([make_cell(row.get(column)) for column in table.COLUMNS])
    book.save(file)


def _read_sheets(source: Source) -> dict[str, Rows]:
    """Return the nonblank rows of each sheet, as text."""
    from openpyxl import load_workbook

    data, sheets = io.BytesIO(source.binary.read()), {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            for sheet in load_workbook(data, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size
                rows = enumerate(([_format_cell(value) for value in row] for row in islice(sheet.values, _MAX_ROWS)), 1)
                sheets[sheet.title] = [(number, cells) for number, cells in rows if any(cells)]
    except Exception:  # a corrupt archive fails in zipfile, in zlib, in the XML parser or in openpyxl
        raise source.make_error(None, "this is not a readable workbook. Save it again as .xlsx or as CSV") from None
    return sheets


def _format_cell(value: Any) -> str:
    if type(value) is float:
        return str(value).removesuffix(".0")
    return "" if value is None else str(value).replace("_x000D_", "\r")  # as Excel stores a carriage return


def _drop_rows_above_header(rows: Rows) -> Rows:
    column_counts = [table.count_known_columns(cells) for _, cells in rows[: table.MAX_HEADER_ROW]]
    return rows[column_counts.index(max(column_counts)) :] if any(column_counts) else []
