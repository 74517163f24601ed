"""pandas DataFrames and Hugging Face datasets. A table is read as the Parquet file that it would write."""

import hashlib
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from relzoo._utils.files import atomic_write
from relzoo.errors import DataError, import_extra
from relzoo.formats import ParsedFile
from relzoo.formats.reader import load_source
from relzoo.formats.source import Source
from relzoo.formats.table import COLUMNS, dump

if TYPE_CHECKING:
    from relzoo.prediction import Prediction


@runtime_checkable
class Table(Protocol):
    """A `pandas.DataFrame` or a `datasets.Dataset`, with the columns of a CSV file or the keys of a JSON format."""

    def to_parquet(self, path: Any, /) -> Any: ...

    def __len__(self) -> int: ...


def load_table(table: Table) -> ParsedFile:
    """Read `table` as `formats.load` reads a file. Class numbers of a Hugging Face dataset become their names."""
    with Source("table.parquet") as source:
        source.name, source.binary = type(table).__name__, io.BufferedReader(io.BytesIO(_serialize_table(table)))
        parsed = load_source(source, None)
    if parsed.format == "csv" and (blank_count := len(table) - len(parsed.examples)):
        # A file's blank rows are skipped. Here, that would misalign the results with the table.
        raise DataError(f"the {parsed.name} has blank rows ({blank_count} of {len(table)}). Remove them")
    return parsed


def save_table(table: Table, directory: str | Path) -> Path:
    """Write `table` to a Parquet file in `directory` that is named after its content, and return the file's path."""
    content = _serialize_table(table)
    path = Path(directory).expanduser() / f"table-{hashlib.sha256(content).hexdigest()[:16]}.parquet"
    with atomic_write(path) as file:
        file.write(content)
    return path


def make_dataframe(predictions: Iterable["Prediction"]) -> Any:
    """Return a DataFrame with a row for each prediction: the columns of relzoo's CSV format, then `score`."""
    rows = []
    for prediction in predictions:
        record = prediction.to_record()
        rows.append(dump(prediction.example) | {key: record[key] for key in record if key not in ("subject", "object")})
    columns = dict.fromkeys([*COLUMNS, "score", *(key for row in rows for key in row)])
    return import_extra("pandas", "pandas").DataFrame(rows, columns=list(columns))


def _serialize_table(table: Table) -> bytes:
    arrow = import_extra("pyarrow", "pandas")
    try:
        table.to_parquet(file := io.BytesIO())
    except (arrow.ArrowException, ValueError) as error:
        raise DataError(f"the {type(table).__name__} has no Parquet form: {error}. Give each column one type") from None
    return file.getvalue()
