"""The rows of a Parquet file, as JSON records. Hugging Face's class numbers are replaced by their names."""

import io
import json
from collections.abc import Iterator
from typing import Any

from relzoo.errors import import_extra
from relzoo.formats.source import Source


def read_records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    source.unit = "row"
    arrow, arrow_parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    data = io.BytesIO(source.binary.read())
    try:
        file = arrow_parquet.ParquetFile(data)
        metadata = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = metadata.get("info", {}).get("features", {})
        rows = (row for batch in file.iter_batches(use_threads=False) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield number, {key: _decode_classes(value, features.get(key)) for key, value in row.items()}
    except (arrow.ArrowException, OSError, ValueError, LookupError, AttributeError, TypeError):
        raise source.make_error(None, "this is not a readable Parquet file. Download or export it again") from None


def _decode_classes(value: Any, feature: Any) -> Any:
    """Replace the class numbers in `value` by the names that its Hugging Face `feature` lists."""
    if type(feature) is not dict:
        return value
    if type(value) is int and "names" in feature:
        return feature["names"][value] if value >= 0 else None
    if type(value) is list and "feature" in feature:
        return [_decode_classes(item, feature["feature"]) for item in value]
    return value
