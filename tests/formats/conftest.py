import json
from pathlib import Path

import pytest

from relzoo.cli import main


@pytest.fixture(scope="session")
def cases_directory():
    return Path(__file__).parents[1] / "cases"


@pytest.fixture
def write_file(tmp_path):
    """Writes text, bytes or JSON lines to a file."""

    def write_file(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def convert(capsys):
    """The records that `relzoo convert` prints."""

    def convert(path, *options):
        capsys.readouterr()
        status = main(["convert", str(path), "--to", "jsonl", *options])
        output, convert.notices = capsys.readouterr()
        assert status == 0, convert.notices
        return [json.loads(line) for line in output.split("\n") if line]

    return convert


@pytest.fixture
def convert_to_triples(convert):
    """Each pair's subject, object and label."""
    return lambda *arguments: [[r["subject"]["text"], r["object"]["text"], r["label"]] for r in convert(*arguments)]


@pytest.fixture
def convert_expecting_error(capsys):
    """The one line with which `relzoo convert` rejects a file."""

    def convert_expecting_error(path, *options):
        capsys.readouterr()
        assert main(["convert", str(path), *options]) == 1
        output, message = capsys.readouterr()
        assert output == ""
        assert message.count("\n") == 1
        return message

    return convert_expecting_error
