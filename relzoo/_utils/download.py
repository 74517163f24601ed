"""Cached downloads: files with a known checksum, archives that may change, and files on the Hugging Face Hub."""

import hashlib
import logging
import shutil
import zipfile
from contextlib import suppress
from functools import partial
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import IO
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

from tqdm import tqdm

from relzoo._utils.cache import hash_json, lock_cache_entry, read_or_create_entry
from relzoo._utils.files import DISK_FULL_ERRNOS, atomic_write, get_cache_directory, write_text
from relzoo.errors import RelzooError

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 60
_REVALIDATION_TIMEOUT_SECONDS = 15
_DOWNLOAD_ERRORS = (OSError, HTTPException, ValueError, zipfile.BadZipFile)


def download_file(urls: list[str], sha256: str, description: str, fallback_hint: str) -> Path:
    """Return the cached file with checksum `sha256`, downloading it if it is missing or corrupt.

    Args:
        urls: The source, followed by its mirrors.
        sha256: The expected checksum.
        description: The name of the file in messages.
        fallback_hint: A sentence that tells the user how to proceed without the download.
    """

    def verify_checksum(path: Path) -> Path:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                raise ValueError("the file has the wrong sha256")
        return path

    def download_from_mirrors(file: IO[bytes]) -> None:
        for url in urls:
            try:
                with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                    _copy_body(response, file, description)
                verify_checksum(Path(file.name))
                return
            except _DOWNLOAD_ERRORS as error:
                if getattr(error, "errno", None) in DISK_FULL_ERRNOS:
                    raise
                last_error = error
                file.seek(0)
                file.truncate()
        raise _make_download_error(description, urls[0], fallback_hint, last_error) from last_error

    return read_or_create_entry(_get_entry_name(sha256, urls[0]), download_from_mirrors, verify_checksum)


def download_current_archive(url: str, description: str, fallback_hint: str) -> Path:
    """Return a cached copy of the zip archive at `url`, downloading it again if the server's copy has changed.

    If the server is unreachable, the cached copy is used. The other arguments are those of `download_file`.
    """
    entry_name = _get_entry_name(url, url)
    path, version_path = get_cache_directory() / entry_name, get_cache_directory() / f"{entry_name}.version"
    make_error = partial(_make_download_error, description, url, fallback_hint)
    with lock_cache_entry(entry_name):
        is_cached = zipfile.is_zipfile(path)
        try:  # GET, because a signed URL is not valid for HEAD. The body is read only if it has changed.
            response = urlopen(url, timeout=_REVALIDATION_TIMEOUT_SECONDS if is_cached else _TIMEOUT_SECONDS)
        except _DOWNLOAD_ERRORS as error:
            if not is_cached or (isinstance(error, HTTPError) and error.code < 500):
                raise make_error(error) from error
            log.warning("Using the cached copy of %s, because its server is unreachable (%s)", description, error)
            return path
        with response:
            version = _get_content_version(response)
            with suppress(OSError):
                if is_cached and version and version_path.read_bytes() == version.encode():
                    return path
            try:
                with atomic_write(path) as file:
                    _copy_body(response, file, description)
                    zipfile.ZipFile(file.name).close()
            except _DOWNLOAD_ERRORS as error:
                raise make_error(error) from error
        write_text(version_path, version)
    return path


def download_hub_file(
    repository: str, filename: str, description: str, fallback_hint: str, revision: str | None = None
) -> Path:
    """Return a file from the Hugging Face Hub's cache. The Hub's client retries downloads and reads `HF_ENDPOINT`."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, filename, revision=revision))
    except Exception as error:  # the exception types of its HTTP client differ between releases
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise _make_download_error(description, f"hf:{repository}", fallback_hint, cause) from error


def _get_entry_name(key: str, url: str) -> str:
    return f"downloads/{hash_json(key)}-{Path(urlsplit(url).path).name[-80:]}"


def _get_content_version(response: HTTPResponse) -> str:
    """Return a hash of the headers that identify the response's content, or "" if they do not identify it."""
    etag, modified, date, length = map(response.getheader, ("ETag", "Last-Modified", "Date", "Content-Length"))
    # Last-Modified has a resolution of one second, so a file that was modified in this second can change unnoticed.
    return hash_json(etag, modified, length) if etag or modified not in (None, date) else ""


def _copy_body(response: HTTPResponse, file: IO[bytes], description: str) -> None:
    log.info("Downloading %s", description)
    with tqdm.wrapattr(response, "read", total=response.length, disable=None) as source:
        shutil.copyfileobj(source, file, 1 << 20)
    if response.length:
        raise ValueError(f"the connection ended {response.length:,} bytes early")
    file.flush()


def _make_download_error(description: str, source: str, fallback_hint: str, cause: object) -> RelzooError:
    return RelzooError(f"could not download {description} from {source} ({cause}). {fallback_hint}")
