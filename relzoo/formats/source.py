"""An input file as numbered lines of text, and the errors that name a location in it."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self, TextIO, cast

from relzoo.errors import DataError, Option, OptionError, RelzooError

MAX_RECORD = 4_000_000
"""The maximum number of characters in one line or record."""
TOO_LONG = f"the record is longer than the limit of {MAX_RECORD:,} characters"
_MAX_BLANK_LINES = 10_000
_DECOMPRESSION_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)

StrPath = str | PathLike[str]
ErrorHandler = Callable[[DataError], object]


class Source(ExitStack):
    """A file, or standard input for `-`, that is read once from its start.

    Attributes:
        path: The file. A path may continue into a ZIP archive, as `corpus.zip/train/a.xml` does.
        suffix: The lower-case suffix of `path`, without `.gz`.
        unit: What the numbers in messages count: `line`, `row` or `record`.
        on_error: Receives the error of an invalid record, and reading continues. By default the error is raised.
    """

    def __init__(self, path: StrPath, encoding: str | None = None, on_error: ErrorHandler | None = None) -> None:
        super().__init__()
        self.path = Path(path)
        self.is_stdin = str(path) == "-"
        self.name = "standard input" if self.is_stdin else str(path)
        self.suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix
        self.encoding = encoding or "utf-8"
        self.on_error = on_error
        self.unit = "line"
        self._lookahead = ""  # read from the file to recognize its format, and not yet consumed
        self._line_number = 1  # the line at which the next read from the file starts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        super().__exit__(*details)
        if isinstance(details[1], _DECOMPRESSION_ERRORS):
            raise self.make_error(None, f"the archive is corrupt ({details[1]}). Download it again") from None

    def format_location(self, number: int | None) -> str:
        """Return the file's name, with the line, row or record `number`."""
        return self.name if number is None else f"{self.name}, {self.unit} {number}"

    def make_error(self, number: int | None, cause: str | RelzooError) -> DataError:
        """Return an error that names the file and the line, row or record `number`."""
        parts = cause.args if isinstance(cause, RelzooError) else (cause,)
        return DataError(*parts).add_location(self.format_location(number))

    def report_record_error(self, number: int | None, cause: str | RelzooError) -> None:
        """Pass the error of one record to `on_error`, or raise it."""
        if self.on_error is None:
            raise self.make_error(number, cause) from None
        self.on_error(self.make_error(number, cause))

    @property
    def is_directory(self) -> bool:
        """Whether `path` is a directory, a ZIP archive or a directory in one."""
        return not self.is_stdin and (not self.has_file(self.path) if self._archive else self.path.is_dir())

    def has_file(self, path: Path) -> bool:
        """Whether `path` is a file, on disk or in the archive of this source."""
        return path in self._archive[1] if self._archive else path.is_file()

    def list_files(self) -> list[Path]:
        """Return the sorted paths of the files at any depth below this directory."""
        paths = self._archive[1] if self._archive else self.path.rglob("*")
        return sorted(path for path in paths if path.is_relative_to(self.path) and self.has_file(path))

    def open_related(self, path: Path) -> Self:
        """Return the source for another file of the same directory or archive."""
        source = type(self)(path, self.encoding, self.on_error)
        source._archive = self._archive
        return source

    @cached_property
    def first_line(self) -> str:
        """The first line that is not blank, stripped. It is not consumed."""
        for _ in range(_MAX_BLANK_LINES):
            if not (line := self._read_text(self._file.readline)):
                raise self.make_error(None, "the file is empty")
            line = line if self._lookahead else line.removeprefix("\ufeff")
            self._lookahead += line
            if "\0" in line:
                raise self._make_decoding_error(self._line_number - line.count("\n"))
            if line.strip():
                return line.strip()
        raise self.make_error(None, f"the file starts with {_MAX_BLANK_LINES:,} blank lines. Remove them")

    def peek(self) -> str:
        """Return the start of the text, at least as long as any record, without consuming it."""
        if self.first_line and len(self._lookahead) <= MAX_RECORD:
            self._lookahead += self._read_text(self._file.read)
        return self._lookahead

    def read_chunks(self) -> Iterator[str]:
        """Yield the text in chunks. All but the last are longer than any record."""
        yield self.peek()
        while chunk := self._read_text(self._file.read):
            yield chunk

    def read_lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number and its text with the line break. A pipe's lines are yielded as they arrive."""
        if self.first_line and not self._lookahead.endswith("\n") and len(self._lookahead) > MAX_RECORD:
            self._lookahead += self._read_text(self._file.readline)
        ahead, readline = io.StringIO(self._lookahead, newline="").readline, self._file.readline
        number = 0
        with self._translate_decoding_errors():
            while line := ahead() or readline(MAX_RECORD + 1):
                number += 1
                if len(line) > MAX_RECORD:
                    raise self.make_error(number, TOO_LONG)
                if not line.isascii() and _find_invalid_byte(line) is not None:
                    raise self._make_decoding_error(number)
                yield number, line

    def read_nonblank_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the nonblank lines, without their line breaks."""
        return ((number, line.rstrip("\r\n")) for number, line in self.read_lines() if not line.isspace())

    @cached_property
    def binary(self) -> io.BufferedReader:
        """The open file, decompressed."""
        file: IO[bytes] | gzip.GzipFile
        if self.is_stdin:
            file = sys.stdin.buffer
        elif self._archive:
            archive, members = self._archive
            try:
                file = self.enter_context(archive.open(members[self.path]))
            except (RuntimeError, ValueError, OSError) as error:  # encrypted, or an unknown compression method
                raise self.make_error(None, f"cannot be extracted ({error}). Unpack the archive first") from None
        else:
            file = self.enter_context(self.path.open("rb"))
        if self.path.suffix.lower() == ".gz":
            file = self.enter_context(gzip.GzipFile(fileobj=file))
        return cast(io.BufferedReader, file)

    @cached_property
    def _archive(self) -> tuple[zipfile.ZipFile, dict[Path, str]] | None:
        """The ZIP archive that `path` names or continues into, and the member name of each of its files."""
        if (path := find_archive(self.path)) is None:
            return None
        try:
            archive = self.enter_context(zipfile.ZipFile(path))
        except (NotImplementedError, ValueError) as error:
            raise zipfile.BadZipFile(error) from None
        return archive, {path / name.lstrip("/"): name for name in archive.namelist() if name[-1:] != "/"}

    @cached_property
    def _file(self) -> TextIO:
        try:  # invalid bytes are kept as surrogates, so that the message can name their line
            file = io.TextIOWrapper(self.binary, self.encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise OptionError("unknown ", Option("--encoding"), f" {self.encoding!r}. Try cp1252 or utf-16") from None
        self.callback(file.detach)  # standard input stays open
        return file

    def _read_text(self, read: Callable[[int], str]) -> str:
        with self._translate_decoding_errors():
            text = read(MAX_RECORD + 1)
        if not text.isascii() and (bad := _find_invalid_byte(text)) is not None:
            raise self._make_decoding_error(self._line_number + text.count("\n", 0, bad))
        self._line_number += text.count("\n")
        return text

    @contextmanager
    def _translate_decoding_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:  # some codecs cannot keep their invalid bytes
            raise self._make_decoding_error(None) from None

    def _make_decoding_error(self, line: int | None) -> DataError:
        self.unit = "line"
        message = f"the bytes are not {self.encoding} text. Save the file as UTF-8, or name its encoding with "
        return self.make_error(line, DataError(message, Option("--encoding"), ", such as cp1252 or utf-16"))


def find_archive(path: StrPath) -> Path | None:
    """Return the ZIP archive that `path` names or continues into, if any."""
    return next((p for p in (Path(path), *Path(path).parents) if p.suffix.lower() == ".zip" and p.is_file()), None)


def _find_invalid_byte(text: str) -> int | None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return error.start
    return None
