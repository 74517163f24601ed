"""Writing examples to a file. Each record is parsed back first, so that no writer silently corrupts one."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from relzoo._utils.files import atomic_write
from relzoo.errors import DataError, Option, OptionError, make_unknown_name_error
from relzoo.example import Example
from relzoo.formats import xlsx
from relzoo.formats.detect import FORMATS
from relzoo.formats.fields import remove_whitespace
from relzoo.formats.json_records import encode_json
from relzoo.formats.source import StrPath

_SUFFIX_FORMATS = {  # the first format is the default
    ".jsonl": ["jsonl", "opennre"],
    ".json": ["jsonl", "opennre", "tacred"],
    ".xlsx": ["xlsx"],
    **{suffix: [] for suffix in (".ann", ".csv", ".gz", ".parquet", ".tsv", ".xls", ".xlsm", ".xml", ".zip")},
}


class Writer(NamedTuple):
    """How a format's records are saved.

    Attributes:
        save: Writes the records to a file.
        get_preserved: Returns the parts of an example that must read back unchanged.
        limits: What the format cannot store, for the error message.
    """

    save: Callable[[Iterable[Any], IO[bytes]], None]
    get_preserved: Callable[[Example], object]
    limits: str


def write(examples: Iterable[Example], path: StrPath | None, format: str | None = None) -> None:
    """Write examples in one of `WRITERS`, to standard output if `path` is None.

    The default `format` is `xlsx` for an `.xlsx` path, and otherwise `jsonl`. An example that the format would
    corrupt raises `DataError`, and nothing is written.
    """
    format = resolve_output_format(path, format)
    records = list(_dump_records(examples, format))
    sys.stdout.flush()
    with nullcontext(sys.stdout.buffer) if path is None else atomic_write(Path(path)) as file:
        WRITERS[format].save(records, file)


def resolve_output_format(path: StrPath | None, format: str | None) -> str:
    """Return `format`, or the default for the suffix of `path`. Reject a format that contradicts the suffix."""
    if format is not None and format not in WRITERS:
        raise make_unknown_name_error("output format", format, WRITERS)
    suffix = Path(path or "").suffix.lower()
    allowed = _SUFFIX_FORMATS.get(suffix, [name for name in WRITERS if name != "xlsx" or not suffix])
    if not allowed:
        raise OptionError(f"{path}: relzoo does not write {suffix} files. Use the suffix .jsonl, or .xlsx for a table")
    if format not in (None, *allowed):
        message = f"{path}: the suffix {suffix} contradicts the format {format}. Change the suffix or "
        raise OptionError(message, Option("--to"))
    return format or allowed[0]


def _dump_records(examples: Iterable[Example], format: str) -> Iterator[Any]:
    module, (_, get_preserved, limits) = FORMATS[format], WRITERS[format]
    ids = set()
    for number, original in enumerate(examples, 1):
        example = replace(original, id=str(number)) if original.id is None else original
        if example.id in ids:
            raise DataError(f"the id {example.id!r} is already used. Give each example a unique id, or omit the ids")
        ids.add(example.id)
        with suppress(DataError):
            record = module.dump(example)
            if isinstance(parsed := module.parse(record), Example) and get_preserved(parsed) == get_preserved(example):
                yield record
                continue
        raise DataError(
            f"example {example.id!r} would be corrupted: the {format} format cannot store {limits}, "
            "or blank or padded names. Fix the example, or choose another format"
        )


def _save_lines(records: Iterable[Any], file: IO[bytes]) -> None:
    file.writelines(f"{encode_json(record)}\n".encode() for record in records)


def _save_array(records: Iterable[Any], file: IO[bytes]) -> None:
    file.write(b"[\n" + b",\n".join(encode_json(record).encode() for record in records) + b"\n]\n")


def _save_blocks(records: Iterable[list[str]], file: IO[bytes]) -> None:
    for sentence, *label in records:
        file.write("\n".join([sentence, *label, *(["Comment:", ""] if label else []), ""]).encode())


def _drop_types(example: Example) -> object:
    return example.id, example.label, example.text, example.subject[:2], example.object[:2]


def _drop_whitespace(example: Example) -> object:
    """Return the parts of an example that tokenization preserves."""
    text, (a, b, subject_type), (c, d, object_type) = example.text, example.subject, example.object
    segments = list(map(remove_whitespace, (text, text[:a], text[a:b], text[:c], text[c:d])))
    return example.id, example.label, subject_type, object_type, segments


def _drop_tokens(example: Example) -> object:
    return replace(example, tokens=None)


WRITERS = {
    "jsonl": Writer(_save_lines, lambda example: example, "tokens that are not the text's"),
    "semeval": Writer(_save_blocks, _drop_types, "line breaks, literal tags, spaces around a text or an entity"),
    "tacred": Writer(_save_array, _drop_whitespace, "a literal bracket escape such as -LRB-"),
    "opennre": Writer(_save_lines, _drop_whitespace, "a literal bracket escape such as -LRB- among tokens"),
    "xlsx": Writer(xlsx.save, _drop_tokens, "control characters, literal tags, very long text"),
}
