"""The formats by name, and detection of a file's format.

A format is a module whose `parse(record)` returns an `Example`, a `Document`, a `SkippedPair` or a `Notice`.
A JSON format has `matches(record)`, and the others have `read_records(source)`. A writable one has `dump(example)`.
"""

import importlib
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from relzoo.errors import DataError, Option, make_unknown_name_error
from relzoo.formats import csv, fewrel, json_records, parquet, rbert, semeval, table, tagged, unsupported, webanno
from relzoo.formats.source import Source

Records = Iterator[tuple[int | None, Any]]

# The first of these that matches a file's first record reads the file.
_JSON_FORMATS = (
    *("hf", "tacred", "opennre", "jsonl", "dfki", "spert", "bilou", "dygie", "crossre", "triples", "ubiai"),
    *("labelstudio", "prodigy", "doccano"),
)
_OTHER_FORMATS = ("brat", "csv", "ddi", "fewrel", "rbert", "semeval", "tagged", "tsv", "webanno", "xlsx")
FORMATS = {name: importlib.import_module(f"relzoo.formats.{name}") for name in (*_JSON_FORMATS, *_OTHER_FORMATS)}

BINARY_SUFFIXES = (".xlsx", ".xlsm", ".parquet")
DATA_SUFFIXES = (*BINARY_SUFFIXES, ".ann", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".txt", ".xml")
"""The suffixes of the files that are read from a directory."""

_SUFFIX_FORMATS = {".ann": "brat", ".csv": "csv", ".xlsx": "xlsx", ".xlsm": "xlsx"}
_METADATA_NAME = re.compile(r"(?i)readme|licen[sc]e|dataset_info|dataset_dict")
_JSON_START = re.compile(r'\[?\s*\{\s*"')
_XML_START = re.compile(r"<(?:\?xml|document\b|collection\b)")
_FORMAT_OPTION = Option("--from")


def open_records(source: Source, format: str | None) -> tuple[str, Records]:
    """Return the name of the file's format, and its records with their numbers."""
    if format is not None and format not in FORMATS:
        raise make_unknown_name_error("format", format, sorted(FORMATS))
    is_parquet = source.suffix == ".parquet"
    if not is_parquet:
        format = format or _SUFFIX_FORMATS.get(source.suffix) or _detect_from_text(source)
    if format in _OTHER_FORMATS:
        return format, FORMATS[format].read_records(source)
    records = (parquet if is_parquet else json_records).read_records(source)
    if format is not None or (first := next(records, None)) is None:
        return format or "jsonl", records
    records = chain([first], records)
    if is_parquet and table.count_known_columns(first[1]) and not {list, dict} & set(map(type, first[1].values())):
        rows = ((n, ["" if cell is None else str(cell) for cell in row.values()]) for n, row in records)
        return "csv", table.name_cells(source, list(first[1]), rows)
    return _detect_from_keys(source, *first), records


def list_data_files(directory: Source, format: str | None) -> list[Path]:
    """Return the data files below a directory or ZIP archive. If there are brat files, only those count."""
    paths = [
        path
        for path in directory.list_files()
        if Source(path).suffix in DATA_SUFFIXES
        and not _METADATA_NAME.match(path.name)
        and not any(part.startswith((".", "__MACOSX", "~$")) for part in path.relative_to(directory.path).parts)
    ]
    if format in (None, "brat"):
        paths = [path for path in paths if path.suffix == ".ann"] or paths
    if not paths:
        suffixes = ", ".join(sorted(DATA_SUFFIXES))
        raise directory.make_error(None, f"there is no data file in this directory or archive. Expected {suffixes}")
    return paths


def _detect_from_text(source: Source) -> str | None:
    """Return the format that the start of the text indicates, or None for JSON records."""
    line = source.first_line
    has_tag = tagged.TAG.search(line)
    if webanno.START.match(line):
        return "webanno"
    if has_tag and semeval.SENTENCE.match(line) and not line.startswith('"'):
        return "semeval"
    if source.suffix != ".tsv" and (_JSON_START.match(line) or (line[0] in "[{" and not has_tag)):
        return "fewrel" if fewrel.START.match(source.peek() if line == "{" else line) else None
    if rbert.matches_line(line):
        return "rbert"
    if source.suffix == ".tsv":
        return "tsv"
    if has_tag and "\t" not in line:
        return "tagged"
    if message := unsupported.describe_unsupported_file(source.peek()):
        raise source.make_error(None, message)
    if _XML_START.match(line):
        return "ddi"
    top_lines = islice(filter(str.strip, source.peek().splitlines()), table.MAX_HEADER_ROW)
    if header := next(filter(csv.is_header, top_lines), None):
        return "tsv" if "\t" in header else "csv"
    remedy = "Mark entities as <e1>...</e1> and <e2>...</e2>, give a table a header, or use "
    cause = unsupported.describe_unsupported_markers(line)
    raise source.make_error(None, cause or DataError(f"the format is not recognized. {remedy}", _FORMAT_OPTION))


def _detect_from_keys(source: Source, number: int, record: Any) -> str:
    format = next((name for name in _JSON_FORMATS if type(record) is dict and FORMATS[name].matches(record)), None)
    if format is None:
        unknown = DataError(
            "the keys fit no known format. Give 'text', 'subject' and 'object', or use ", _FORMAT_OPTION
        )
        raise source.make_error(number, unsupported.describe_unsupported_record(record) or unknown)
    is_ldc_layout = source.suffix != ".parquet" and json_records.is_array(source)
    if format == "tacred" and not is_ldc_layout and not record.get("stanford_head"):
        parts = (
            "ends may be inclusive (",
            _FORMAT_OPTION,
            " tacred) or exclusive (",
            _FORMAT_OPTION,
            " hf). Say which",
        )
        raise source.make_error(number, DataError(*parts))
    return format
