"""Reads documents that have no annotations."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from relzoo.document import Document
from relzoo.errors import DataError, make_unknown_name_error
from relzoo.formats import fields, json_records
from relzoo.formats.source import ErrorHandler, Source, StrPath

DOCUMENT_FORMATS = ("text", "lines", "jsonl")
_JSON_SUFFIXES = (".jsonl", ".json")
DOCUMENT_SUFFIXES = (".txt", *_JSON_SUFFIXES)
"""The suffixes of the files that are read from a directory."""

Documents = str | Document | Iterable[str | Document]


def read_documents(
    path: StrPath | Sequence[StrPath],
    format: str | None = None,
    encoding: str | None = None,
    on_error: ErrorHandler | None = None,
) -> Iterator[Document]:
    """Return an iterator over the documents in files and directories.

    Args:
        path: A file, a directory, `-` for standard input, or several of them. A directory is searched recursively for
            files with one of `DOCUMENT_SUFFIXES`.
        format: `text` (a file is one document), `lines` (each line is) or `jsonl` (records with `text` and an optional
            `id`). The default is `jsonl` for `.jsonl` and `.json` files, and `text` for others.
        encoding: The files' encoding, if it is not UTF-8.
        on_error: Receives the error of each invalid file or record, and reading continues. By default it is raised.
    """
    if format is not None and format not in DOCUMENT_FORMATS:
        raise make_unknown_name_error("document format", format, DOCUMENT_FORMATS)
    paths = path if isinstance(path, Sequence) and not isinstance(path, str) else [path]
    files = list(dict.fromkeys(file for path in paths for file in _list_files(path)))
    return _read_files(files, format, encoding, on_error)


def convert_to_documents(documents: Documents) -> Iterator[Document]:
    """Yield `documents` as `Document`s. The id of a string is its position, counted from 1."""
    for number, item in enumerate([documents] if isinstance(documents, str | Document) else documents, 1):
        if not isinstance(item, Document):
            item = Document(str(number), fields.validate_string(item, f"input {number}"))
        yield item


def _list_files(path: StrPath) -> list[str]:
    if not (directory := Path(path)).is_dir():
        if str(path) != "-":
            directory.stat()  # a missing file raises before any work is done
        return [str(path)]
    files = [
        str(file)
        for file in sorted(directory.rglob("*"))
        if file.suffix.lower() in DOCUMENT_SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(directory).parts)
    ]
    if not files:
        raise DataError(f"{path} contains no file with the suffix {', '.join(DOCUMENT_SUFFIXES)}. Pass files by name")
    return files


def _read_files(
    files: list[str], format: str | None, encoding: str | None, on_error: ErrorHandler | None
) -> Iterator[Document]:
    for file in files:
        id_prefix = f"{file}:" if len(files) > 1 else ""  # line numbers are unique only within a file
        file_format = format or ("jsonl" if file.lower().endswith(_JSON_SUFFIXES) else "text")
        try:
            with Source(file, encoding, on_error) as source:
                if file_format == "text":
                    yield Document(file, "".join(source.read_chunks()))
                elif file_format == "lines":
                    yield from (Document(f"{id_prefix}{number}", line) for number, line in source.read_nonblank_lines())
                else:
                    for number, record in json_records.read_records(source):
                        try:
                            yield _parse_record(record, f"{id_prefix}{number}")
                        except DataError as error:
                            source.report_record_error(number, error)
        except (DataError, OSError) as error:
            if on_error is None:
                raise
            on_error(error if isinstance(error, DataError) else DataError(f"{file}: {error.strerror}"))


def _parse_record(record: Any, default_id: str) -> Document:
    if not (isinstance(record, dict) and "text" in record):
        raise DataError("a document must be an object with the key 'text'")
    return Document(
        fields.parse_identifier(record.get("id"), "id") or default_id, fields.validate_string(record["text"])
    )
