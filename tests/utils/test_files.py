"""Atomic writes, and the check that an output is not an input."""

import os
import stat

import pytest

from relzoo._utils.files import atomic_write, check_output_is_not_input, write_text
from relzoo.errors import OptionError


def test_only_stale_temporary_files_are_removed(tmp_path, list_files):
    stale, recent = tmp_path / ".out[1].txt.00000000.partial", tmp_path / ".out[1].txt.11111111.partial"
    stale.touch(), recent.touch()
    os.utime(stale, (0, 0))
    write_text(tmp_path / "out[1].txt", "text")
    assert list_files(tmp_path) == [recent.name, "out[1].txt"]


def test_failed_write_keeps_the_previous_content(tmp_path, list_files):
    write_text(path := tmp_path / "file", "previous")
    with pytest.raises(FileNotFoundError), atomic_write(path) as file:
        file.write(b"new")
        (tmp_path / "input").read_bytes()
    assert (path.read_text(), list_files(tmp_path)) == ("previous", ["file"])


def test_content_is_synced_before_the_rename_and_the_directory_after_it(tmp_path, monkeypatch):
    path, calls = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append((os.fstat(descriptor), path.exists())))
    write_text(path, "text")
    [(file_stat, existed_before), (directory_stat, existed_after)] = calls
    assert (file_stat.st_ino, file_stat.st_size, existed_before) == (path.stat().st_ino, 4, False)
    assert (directory_stat.st_ino, existed_after) == (tmp_path.stat().st_ino, True)


@pytest.mark.parametrize("mode", [0o600, 0o666], ids=oct)
def test_existing_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "file").touch()
    path.chmod(mode)
    with atomic_write(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) & ~mode == 0
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_symlink_is_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to("target")
    for text in ("created", "replaced"):
        write_text(link, text)
        assert link.is_symlink()
        assert (tmp_path / "target").read_text() == text


def test_fifo_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "fifo")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_text(path, "text")
        assert reader.read() == b"text"
    assert path.is_fifo()


@pytest.fixture
def corpus_directory(tmp_path):
    (directory := tmp_path / "corpus").mkdir()
    for name in ("a.ann", "a.txt", "page.html"):
        (directory / name).touch()
    (tmp_path / "symlink").symlink_to(directory / "a.ann")
    (tmp_path / "hardlink").hardlink_to(directory / "a.ann")
    return directory


@pytest.mark.parametrize("output", ["corpus/a.ann", "corpus/../corpus/a.ann", "symlink", "hardlink", "corpus/a.txt"])
@pytest.mark.parametrize("input_name", ["", "a.ann"], ids=["directory", "file"])
def test_output_that_is_an_input_is_rejected(corpus_directory, output, input_name):
    with pytest.raises(OptionError, match="would overwrite the input"):
        check_output_is_not_input(corpus_directory.parent / output, None, corpus_directory / input_name)


def test_suffixes_select_the_inputs_in_a_directory(corpus_directory):
    for output in (None, corpus_directory / "new.ann", corpus_directory / "page.html"):
        check_output_is_not_input(output, corpus_directory, corpus_directory / "absent", suffixes=[".ann"])
    with pytest.raises(OptionError):
        check_output_is_not_input(corpus_directory / "page.html", corpus_directory)
