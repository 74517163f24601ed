"""Every source of word vectors, from a local file or server."""

import gzip
import hashlib
import http.server
import io
import struct
import threading
import zipfile
from types import SimpleNamespace

import pytest

from relzoo.errors import RelzooError
from relzoo.text.vectors import load_vectors

ROWS = {"the": [0.5, -1.0, 2.0], "café": [1.0, 0.0, 0.25], "cat": [3.0, 2.0, 1.0], "zebra": [-4.0, 8.0, 0.125]}
TEXT = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in ROWS.items()).encode()
BINARY = [word.encode() + b" " + struct.pack("<3f", *row) for word, row in ROWS.items()]
EXPECTED_ROWS = {word: ROWS[word] for word in ("the", "café", "zebra")}


def make_zip(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local Hugging Face Hub that serves `files` from GloVe's repository, and records `downloads`.

    With `drop_at`, it closes the next download's connection at that offset. `starts` has each download's first offset.
    """
    from huggingface_hub import constants

    hub = SimpleNamespace(files={}, downloads=[], starts=[], drop_at=None)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.name = self.path.partition("?")[0].removeprefix("/stanfordnlp/glove/resolve/").partition("/")[2]
            self.content = hub.files.get(self.name, b"")
            self.start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
            self.send_response_only(206 if self.start else 200 if self.content else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
            self.send_header("Content-Length", len(self.content) - self.start)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            if self.content:  # the client also sends API requests, some of them only once in a process
                end, hub.drop_at = hub.drop_at, None
                hub.downloads.append(self.name)
                hub.starts.append(self.start)
                self.wfile.write(self.content[self.start : end])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{httpd.server_port}"  # the client reads HF_ENDPOINT into these at import
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield hub
        httpd.shutdown()


def load_rows(source, required_words=("zebra", "absent"), frequent_word_count=2):
    words, matrix = load_vectors(str(source), required_words, frequent_word_count)
    return dict(zip(words, matrix.tolist(), strict=True))


FILES = {
    "glove.txt": TEXT,
    "windows.txt": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n") + b"\r\n",
    "word2vec.vec": b"4 3\n" + TEXT.replace(b"\n", b" \n"),
    "word2vec.vec.gz": gzip.compress(b"4 3\n" + TEXT),
    "glove.zip": make_zip(text=TEXT),
    "word2vec.bin": b"4 3\n" + b"\n".join(BINARY) + b"\n",
    "gensim.bin": b"4 3\n" + b"".join(BINARY),
}


@pytest.mark.parametrize("name", FILES)
def test_file_yields_frequent_and_required_words(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert load_rows(tmp_path / name) == EXPECTED_ROWS


def test_words_may_contain_spaces_and_duplicates_keep_the_first_row(tmp_path):
    (path := tmp_path / "glove.txt").write_bytes(TEXT + ". . . 1 2 3\n1\u00a01/2 4 5 6\nthe 9 9 9\n".encode())
    assert load_rows(path, (), 99) == ROWS | {". . .": [1, 2, 3], "1\u00a01/2": [4, 5, 6]}


INVALID_FILES = {
    "empty.txt": (b"", "line 1: expected a word"),
    "short-row.txt": (TEXT + b"dog 1 2", "line 5: expected a word and its vector of 3"),
    "letters.txt": (b"the 1 2\nzebra 1 x\n", "line 2"),
    "wrong-header.vec": (b"4 2\n" + TEXT, "line 2"),
    "binary.w2v": (FILES["word2vec.bin"], "ends in .bin"),
    "huge.txt": (b"the 1e9 0\n", "not finite"),
    "truncated.vec.gz": (FILES["word2vec.vec.gz"][:-12], "truncated"),
    "plain.gz": (TEXT, "corrupt"),
    "several.zip": (make_zip(a=TEXT, b=TEXT), "contains 2 files"),
    "truncated.bin": (FILES["word2vec.bin"][:-6], "truncated"),
    "empty.bin": (b"", "not a binary word2vec"),
    "packed.bin.gz": (gzip.compress(FILES["word2vec.bin"]), "Unpack it"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_is_named_in_the_error(tmp_path, name):
    content, message = INVALID_FILES[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RelzooError, match=f"{name}.*{message}"):
        load_rows(tmp_path / name)


@pytest.mark.parametrize("prefix", ["", "torchtext:"])
def test_edited_file_invalidates_the_cache(tmp_path, prefix):
    (path := tmp_path / "vectors.txt").write_bytes(TEXT)
    assert load_rows(f"{prefix}{path}") == EXPECTED_ROWS
    path.write_bytes(TEXT.replace(b"0.5", b"0.75"))
    assert load_rows(f"{prefix}{path}")["the"] == [0.75, -1, 2]


@pytest.mark.parametrize(("old", "new"), [(b"(3, 3)", b"(3, 2)"), (b"zebra", b"cobra"), (b"matrix.npy", b"matrix.npz")])
def test_corrupt_cache_entry_is_recreated(tmp_path, cache_directory, old, new):
    (path := tmp_path / "vectors.txt").write_bytes(TEXT)
    load_rows(path)
    [entry] = cache_directory.glob("vectors/*.npz")
    assert old in entry.read_bytes()
    entry.write_bytes(entry.read_bytes().replace(old, new))
    assert load_rows(path) == EXPECTED_ROWS


def test_glove_is_downloaded_once_for_all_sizes_of_an_archive(hub):
    members = {"glove.6B.50d.txt": TEXT, "glove.6B.100d.txt": b"the 1 2\n"}
    hub.files["glove.6B.zip"] = make_zip(**members)
    assert (load_rows("glove.6B.50d"), load_rows("glove.6B.100d")) == (EXPECTED_ROWS, {"the": [1, 2]})
    assert hub.downloads == ["glove.6B.zip"]


def test_dropped_glove_download_resumes_at_its_offset(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 10)
    hub.files["glove.840B.300d.zip"], hub.drop_at = make_zip(**{"glove.840B.300d.txt": TEXT}), 100
    assert load_rows("glove.840B.300d") == EXPECTED_ROWS
    assert hub.starts == [0, 100]


def test_failed_glove_download_suggests_the_vectors_option(hub):
    with pytest.raises(RelzooError, match=r"the word vectors glove.840B.300d .*--model.vectors"):
        load_rows("glove.840B.300d")


def test_glove_archive_with_a_corrupt_member_is_downloaded_again(hub):
    archive_bytes = make_zip(**{"glove.840B.300d.txt": TEXT})
    hub.files["glove.840B.300d.zip"] = archive_bytes.replace(b"8.0", b"9.0")
    with pytest.raises(RelzooError, match="corrupt"):
        load_rows("glove.840B.300d")
    hub.files["glove.840B.300d.zip"] = archive_bytes
    assert load_rows("glove.840B.300d") == EXPECTED_ROWS


def test_torchtext_downloads_its_named_vectors_and_discards_a_truncated_file(server, monkeypatch):
    from torchtext.vocab import GloVe

    monkeypatch.setitem(GloVe.url, "6B", f"{server.url}/glove.6B.zip")
    archive_bytes = make_zip(**{"glove.6B.50d.txt": TEXT})
    (server.directory / "glove.6B.zip").write_bytes(archive_bytes[:50])
    with pytest.raises(RelzooError, match=r"glove.6B.50d.*--model.vectors"):
        load_rows("torchtext:glove.6B.50d")
    (server.directory / "glove.6B.zip").write_bytes(archive_bytes)
    assert load_rows("torchtext:glove.6B.50d") == EXPECTED_ROWS


def test_spacy_vectors_are_ranked_in_key_order(tmp_path):
    import numpy as np
    import spacy
    from spacy.vectors import Vectors

    nlp = spacy.blank("xx")
    nlp.to_disk(tmp_path / "pipeline")
    with pytest.raises(RelzooError, match="has no vector"):
        load_rows(f"spacy:{tmp_path / 'pipeline'}")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=np.array(list(ROWS.values())[::-1], np.float32))
    for row, word in zip((3, 2, 1, 0), ROWS):
        nlp.vocab.vectors.add(nlp.vocab.strings.add(word), row=row)
    nlp.to_disk(tmp_path / "pipeline")
    assert load_rows(f"spacy:{tmp_path / 'pipeline'}") == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("glove.840B.300", "Did you mean 'glove.840B.300d'"),
        ("no/such/file.txt", "no such file"),
        ("spacy:en_core_web_xl", "python -m spacy download en_core_web_xl"),
        ("spacy:no/such/directory", "not a spaCy pipeline directory"),
        ("torchtext:glove.6B.51d", "unknown torchtext vectors"),
    ],
)
def test_invalid_source_error_suggests_a_fix(source, message):
    with pytest.raises(RelzooError, match=message):
        load_rows(source)
