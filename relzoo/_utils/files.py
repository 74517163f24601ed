"""Atomic file writes, and checks that protect input files."""

import errno
import glob
import os
import stat
import tempfile
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from relzoo.errors import OptionError, RelzooError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_READ_ONLY_ERRNOS = (errno.EROFS, errno.EACCES, errno.EPERM)
_STALE_AFTER_SECONDS = 3600
_BRAT_COMPANION_SUFFIXES = {".ann": ".txt", ".txt": ".ann"}


def get_cache_directory() -> Path:
    """Return `RELZOO_CACHE`, or the platform's cache directory."""
    if directory := os.environ.get("RELZOO_CACHE"):
        return Path(directory).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("relzoo")


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Raise `RelzooError` if a full disk or a read-only directory prevents writing `path`."""
    try:
        yield
    except OSError as error:
        failed_path = Path(error.filename or path)
        concerns_output = path.parent in failed_path.parents or failed_path in path.parents
        if not (concerns_output and error.errno in DISK_FULL_ERRNOS + _READ_ONLY_ERRNOS):
            raise
        remedy = "Free some space" if error.errno in DISK_FULL_ERRNOS else "Make the directory writable"
        alternative = "set RELZOO_CACHE to" if get_cache_directory() in path.parents else "choose"
        raise RelzooError(
            f"could not write {path} ({error.strerror}). {remedy}, or {alternative} another directory"
        ) from error


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a seekable file whose content replaces that of `path` if the block succeeds.

    The content is synced to disk before the rename. An existing file keeps its mode, a symlink keeps pointing to its
    target, and a FIFO or device is written to and not replaced.
    """
    with translate_write_errors(path):
        mode = path.stat().st_mode if path.exists() else None
    if mode is None or stat.S_ISREG(mode):
        target = path.resolve() if path.is_symlink() else path
        with translate_write_errors(target), _replace_file(target, mode) as file:
            yield file
    else:
        with translate_write_errors(path), path.open("wb") as stream, tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            copyfileobj(file, stream)


@contextmanager
def _replace_file(path: Path, mode: int | None) -> Iterator[IO[bytes]]:
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_temporary_files(path.parent, path.name, _STALE_AFTER_SECONDS)
    permissions = 0o666 if mode is None else stat.S_IMODE(mode)
    try:
        # Private content is never readable by others, not even in the temporary file.
        with open(temporary_path, "wb", opener=lambda name, flags: os.open(name, flags, permissions)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            temporary_path.chmod(permissions)  # the umask may have cleared some bits
        temporary_path.replace(path)
        _sync_directory(path.parent)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _sync_directory(directory: Path) -> None:
    """Make a rename in `directory` durable. Windows and some network file systems cannot sync a directory."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_temporary_files(directory: Path, name: str | None = None, min_age_seconds: float | None = None) -> None:
    """Delete the temporary files that killed writers left in `directory`, for the file `name` or for all files.

    Without `min_age_seconds`, the caller must hold a lock that excludes other writers.
    """
    for path in directory.glob(f".{glob.escape(name) if name else '*'}.????????.partial"):
        with suppress(OSError):
            if min_age_seconds is None or time.time() - path.stat().st_mtime > min_age_seconds:
                path.unlink()


def write_text(path: Path, text: str) -> None:
    """Atomically replace the content of `path` with `text` in UTF-8."""
    with atomic_write(path) as file:
        file.write(text.encode())


def check_output_is_not_input(
    output_path: str | os.PathLike[str] | None,
    *input_paths: str | os.PathLike[str] | None,
    suffixes: Collection[str] | None = None,
) -> None:
    """Raise `OptionError` if writing `output_path` would overwrite an input, under any name or link.

    Args:
        output_path: The file to be written. None is standard output.
        input_paths: Files and directories. A brat file implies its `.txt` or `.ann` companion, and `-` is standard
            input, which the shell may have redirected from a file. None is ignored.
        suffixes: The suffixes of the files that are read from an input directory. By default, all files are.
    """
    if output_path is None or not Path(output_path).is_file():
        return
    output_stat = Path(output_path).stat()
    for input_path in filter(None, input_paths):
        for file in _list_input_files(Path(input_path), suffixes):
            with suppress(OSError):
                if os.path.samestat(output_stat, os.stat(file)):  # noqa: PTH116 (it may be a descriptor)
                    raise OptionError(f"writing {output_path} would overwrite the input {input_path}. Change --out")


def _list_input_files(path: Path, suffixes: Collection[str] | None) -> list[Path | int]:
    if path == Path("-"):
        return [0]  # the file descriptor of standard input
    if path.is_dir():
        return [file for file in path.rglob("*") if suffixes is None or file.suffix.lower() in suffixes]
    companion_suffix = _BRAT_COMPANION_SUFFIXES.get(path.suffix.lower())
    return [path, path.with_suffix(companion_suffix)] if companion_suffix else [path]
