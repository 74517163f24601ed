"""DataFrames and Hugging Face datasets as option values."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relzoo._utils.options import flatten_options
from relzoo.inference.tables import Table, save_table
from relzoo.serialization.checkpoint import resolve_checkpoint_path
from relzoo.training.run import RUNS_DIRECTORY


def replace_tables(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return flat `options` with the path of a Parquet file in place of each table, so that a run can resume.

    The files are in `tables/` of the run directory or, if `options` do not determine one, of `RUNS_DIRECTORY`.
    """
    flat = flatten_options(options)
    if tables := {key: value for key, value in flat.items() if isinstance(value, Table)}:
        directory = flat.get("trainer.default_root_dir")
        if not directory and flat.get("ckpt_path"):
            directory = resolve_checkpoint_path(flat["ckpt_path"]).parent
        tables_directory = Path(directory or RUNS_DIRECTORY, "tables")
        flat |= {key: str(save_table(table, tables_directory)) for key, table in tables.items()}
    return flat
