"""Downloads from local servers."""

import hashlib
import http.server
import io
import threading
import zipfile
from types import SimpleNamespace

import pytest

from relzoo._utils.download import download_current_archive, download_file
from relzoo.errors import RelzooError

BODY = b"relations " * 5000
SHA256 = hashlib.sha256(BODY).hexdigest()
LAST_MODIFIED = "Mon, 01 Jan 2024 00:00:00 GMT"


def download_corpus(*urls):
    return download_file(list(urls), SHA256, "the corpus", "Use --data.root")


def make_zip(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("member", content)
    return file.getvalue()


@pytest.fixture
def archive_server():
    """A server that responds with its `status`, `headers` and `body`. `download()` returns the cached content."""
    state = SimpleNamespace(status=200, headers={}, body=make_zip(b"first"))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(state.status)
            for name, value in state.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(state.body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}/best.ckpt"
        state.download = lambda: download_current_archive(url, "the checkpoint", "").read_bytes()
        state.stop = lambda: (httpd.shutdown(), httpd.server_close())
        yield state
        httpd.shutdown()


def test_file_is_downloaded_again_only_if_corrupt(server):
    (server.directory / "file").write_bytes(BODY)
    path = download_corpus(f"{server.url}/file?revision=a/b")
    assert download_corpus(f"{server.url}/file?revision=a/b") == path
    assert len(server.requests) == 1
    path.write_bytes(BODY.upper())
    assert download_corpus(f"{server.url}/file?revision=a/b").read_bytes() == BODY


def test_mirror_replaces_a_missing_or_changed_file(server):
    (server.directory / "changed").write_bytes(BODY + b"!")
    (server.directory / "mirror").write_bytes(BODY)
    assert download_corpus(*(f"{server.url}/{name}" for name in ("missing", "changed", "mirror"))).read_bytes() == BODY


@pytest.mark.parametrize(("name", "cause"), [("missing", "404"), ("changed", "wrong sha256")])
def test_failed_download_reports_the_cause_and_the_fallback(cache_directory, server, list_files, name, cause):
    (server.directory / "changed").write_bytes(BODY + b"!")
    with pytest.raises(RelzooError, match=f"could not download the corpus from .*{cause}.* Use --data.root"):
        download_corpus(f"{server.url}/{name}")
    assert list_files(cache_directory) == []


def test_full_disk_is_not_reported_as_a_server_error(cache_directory, server, start_script, list_files):
    (server.directory / "file").write_bytes(BODY)
    output, _ = start_script(
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        f"download_file(['{server.url}/file'] * 2, '{SHA256}', 'the corpus', '')"
    ).communicate()
    assert output.startswith("RelzooError could not write")
    assert "Free some space, or set RELZOO_CACHE" in output
    assert (server.requests, list_files(cache_directory)) == (["/file"], [])


@pytest.mark.parametrize(("headers", "cause"), [({"Content-Length": 9999}, "bytes early"), ({}, "not a zip")])
def test_truncated_archive_is_not_cached(cache_directory, archive_server, list_files, headers, cause):
    archive_server.headers, archive_server.body = headers, make_zip(BODY)[:1000]
    with pytest.raises(RelzooError, match=cause):
        archive_server.download()
    assert list_files(cache_directory) == []


@pytest.mark.parametrize(("header", "value"), [("ETag", '"1"'), ("Last-Modified", LAST_MODIFIED)])
def test_archive_is_downloaded_again_only_if_its_version_header_changes(archive_server, header, value):
    archive_server.headers = {header: value}
    first = archive_server.download()
    archive_server.body = make_zip(b"second")
    assert archive_server.download() == first
    archive_server.headers = {header: value.replace("1", "2")}
    assert archive_server.download() == archive_server.body


@pytest.mark.parametrize("headers", [{}, {"Last-Modified": LAST_MODIFIED, "Date": LAST_MODIFIED}])
def test_archive_without_a_reliable_version_is_always_downloaded(archive_server, headers):
    archive_server.headers = headers
    archive_server.download()
    archive_server.body = make_zip(b"second")
    assert archive_server.download() == archive_server.body


def test_cached_archive_is_used_if_the_server_is_unreachable_but_not_if_it_was_deleted(archive_server):
    content = archive_server.download()
    archive_server.status = 404
    with pytest.raises(RelzooError, match="404"):
        archive_server.download()
    archive_server.status = 503
    assert archive_server.download() == content
    archive_server.stop()
    assert archive_server.download() == content
