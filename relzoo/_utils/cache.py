"""The on-disk cache, shared between processes."""

import gzip
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from relzoo._utils.files import atomic_write, get_cache_directory, remove_temporary_files

T = TypeVar("T")


def hash_json(*parts: Any) -> str:
    """Return a hash of JSON-serializable values, for use as a file name."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def hash_file_metadata(path: Path) -> str:
    """Hash the path, size and timestamps of a file, or of every file in a directory. No content is read."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    stats = [(str(file.resolve()), file.stat()) for file in files if file.is_file()]
    return hash_json([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])


def hash_file_content(path: Path) -> str:
    """Hash a file, or a directory's files that are not hidden. The result is cached until their metadata changes."""

    def generate_digests() -> Iterator[str]:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and not any(part.startswith((".", "__")) for part in file.relative_to(path).parts):
                with file.open("rb") as stream:
                    yield hashlib.file_digest(stream, "sha256").hexdigest()

    return read_or_create_json(f"checksums/{hash_file_metadata(path)}", lambda: hash_json(*generate_digests()))


@contextmanager
def lock_cache_entry(name: str) -> Iterator[None]:
    """Hold an inter-process file lock on cache entry `name`. Continue unlocked if the cache is read-only."""
    from filelock import FileLock

    path = get_cache_directory() / name
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(f"{path}.lock"))
            remove_temporary_files(path.parent, path.name)
        yield


def read_or_create_entry(name: str, write: Callable[[IO[bytes]], object], read: Callable[[Path], T]) -> T:
    """Read cache entry `name`, calling `write` first if the entry is missing or corrupt.

    One process writes while the others wait. `read` must raise for a corrupt file, as gzip and zip do.
    """
    path = get_cache_directory() / name
    with suppress(Exception):  # a corrupt file can raise any exception type
        return read(path)
    with lock_cache_entry(name):
        with suppress(Exception):
            return read(path)
        with atomic_write(path) as file:
            write(file)
        return read(path)


def read_or_create_json(name: str, compute: Callable[[], Any]) -> Any:
    """Return the JSON-serializable result of `compute`, cached as entry `name`."""
    return read_or_create_entry(
        f"{name}.json.gz",
        lambda file: file.write(gzip.compress(json.dumps(compute()).encode(), compresslevel=1)),
        lambda path: json.loads(gzip.decompress(path.read_bytes())),
    )


def read_or_create_arrays(name: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Return the named NumPy arrays that `compute` returns, cached as entry `name`."""
    import numpy as np

    def read(path: Path) -> dict[str, Any]:
        with zipfile.ZipFile(path) as archive:  # `np.load` alone may not verify a member's checksum
            return {Path(member).stem: np.load(io.BytesIO(archive.read(member))) for member in archive.namelist()}

    return read_or_create_entry(f"{name}.npz", lambda file: np.savez(file, **compute()), read)
