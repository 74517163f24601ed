"""The cache returns the right bytes or raises, whatever its previous state."""

import gzip
import signal
from pathlib import Path

import pytest

from relzoo._utils.cache import read_or_create_entry


def read_entry(default_text):
    return read_or_create_entry(
        "entry",
        lambda file: file.write(gzip.compress(default_text.encode())),
        lambda path: gzip.decompress(path.read_bytes()).decode(),
    )


def test_entry_is_written_once():
    assert [read_entry("first"), read_entry("second")] == ["first", "first"]


@pytest.mark.parametrize("corrupt", [lambda b: b[:-5], lambda b: b[:12] + b"\xff" + b[13:], lambda b: b"junk"])
def test_corrupt_entry_is_rewritten(cache_directory, corrupt):
    read_entry("first")
    (cache_directory / "entry").write_bytes(corrupt((cache_directory / "entry").read_bytes()))
    assert read_entry("second") == "second"


def test_reader_waits_for_a_concurrent_writer(start_script):
    writer = start_script(
        "def write(file):\n"
        "    print('writing', flush=True), input(), file.write(gzip.compress(b'first'))\n"
        "print(read_or_create_entry('entry', write, read))"
    )
    assert writer.stdout.readline() == "writing\n"
    reader = start_script(
        "def log_and_read(path):\n"
        "    print('reading', flush=True)\n"
        "    return read(path)\n"
        "print(read_or_create_entry('entry', lambda file: file.write(gzip.compress(b'second')), log_and_read))"
    )
    assert reader.stdout.readline() == "reading\n"
    assert writer.communicate("\n")[0] == "first\n"
    assert reader.communicate()[0].endswith("first\n")


def test_killed_writers_leave_no_entry_and_at_most_one_temporary_file(cache_directory, start_script, list_files):
    for _ in range(2):
        writer = start_script(
            "read_or_create_entry('entry', lambda f: (f.write(b'x'), os.kill(os.getpid(), signal.SIGKILL)), read)"
        )
        writer.communicate()
        assert writer.returncode == -signal.SIGKILL
        assert [Path(name).suffix for name in list_files(cache_directory)] == [".partial"]
    assert read_entry("complete") == "complete"
    assert list_files(cache_directory) == ["entry"]


def test_read_only_cache_serves_existing_entries_and_reports_new_ones(cache_directory, start_script):
    read_entry("cached")
    cache_directory.chmod(0o555)
    output, _ = start_script(  # root ignores permissions unless it drops its capabilities
        "os.geteuid() or ctypes.CDLL(None).capset((ctypes.c_uint * 2)(0x20080522), (ctypes.c_uint * 6)())\n"
        "print(read_or_create_entry('entry', None, read)); read_or_create_entry('new', None, read)"
    ).communicate()
    cache_directory.chmod(0o755)
    assert output.startswith(f"cached\nRelzooError could not write {cache_directory / 'new'} (Permission denied)")
    assert "RELZOO_CACHE" in output
