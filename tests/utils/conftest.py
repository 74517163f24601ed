import subprocess
import sys

import pytest

SCRIPT_PREAMBLE = """
import ctypes, gzip, os, resource, signal, sys
from relzoo._utils.cache import read_or_create_entry
from relzoo._utils.download import download_file
sys.excepthook = lambda error_type, error, _: print(error_type.__name__, error)
read = lambda path: gzip.decompress(path.read_bytes()).decode()
"""


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def start_script():
    """A function that runs Python code in a subprocess, with piped standard input and output."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return lambda code: subprocess.Popen([sys.executable, "-c", SCRIPT_PREAMBLE + code], text=True, **pipes)


@pytest.fixture
def list_files():
    """A function that returns the names of the files under a directory, without lock files."""
    return lambda root: sorted(path.name for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
