"""Runs each measurement in a process of its own, which isolates its peak memory."""

import logging
import multiprocessing
import os
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any, TypeVar

from relzoo.cli import main

T = TypeVar("T")
Table = list[list[Any]]


def run_isolated(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """The function's result and its process's peak memory in MB. The process starts with torch imported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.models"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_run_silently, function, *arguments).result()


def _run_silently(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    result = function(*arguments)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result, peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure_seconds(function: Callable[..., object], *arguments: Any) -> float:
    """How long a call takes."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def run_relzoo(*argv: object) -> None:
    """Run `relzoo` in this process."""
    if main([str(word) for word in argv]):
        raise RuntimeError(f"relzoo {argv[0]} failed")


def measure_table(header: Sequence[str], measure_rows: Callable[[], Iterable[Sequence[Any]]], repeats: int) -> Table:
    """Measure a table `repeats` times. A numeric cell is the median, and any other cell is the first run's."""
    runs = [list(measure_rows()) for _ in range(repeats)]
    return [
        list(header),
        *([_get_median(cells) for cells in zip(*rows)] for rows in zip(*runs)),
    ]


def _get_median(cells: Sequence[Any]) -> Any:
    return round(median(cells), 3) if isinstance(cells[0], int | float) else cells[0]


def format_table(table: Table) -> str:
    """A Markdown table. The first row is the header, and a number below 100 keeps its first decimals."""

    def format_cell(cell: Any) -> str:
        return (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}") if isinstance(cell, int | float) else cell

    header, *rows = ([format_cell(cell) for cell in row] for row in table)
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
