import pickle

import pytest

from relzoo import formats
from relzoo.errors import DataError, Option, OptionError

NAMES = {"--from": "--data.format", "--encoding": "--data.encoding"}


def test_renaming_changes_options_and_not_user_text():
    error = OptionError("'--from.csv' needs ", Option("--from"), " or ", Option("--to"))
    renamed = pickle.loads(pickle.dumps(error)).rename_options(NAMES).add_location("line 3")
    assert type(renamed) is OptionError
    assert str(renamed) == "line 3: '--from.csv' needs --data.format or --to"
    assert (error.options, renamed.options) == (["--from", "--to"], ["--data.format", "--to"])


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (b"caf\xe9", "--data.encoding"),
        (b"no entities", "--data.format"),
        (b'{"a": 1}', "--data.format"),
        (b'{"text": "a b", "subject": 1, "object": 2}', "--data.format"),
        (b'{"token": ["a", "b"], "subj_start": 0}', "--data.format"),
    ],
)
def test_reader_errors_carry_their_options(tmp_path, content, option):
    path = tmp_path / "--from --encoding.txt"
    path.write_bytes(content)
    with pytest.raises(DataError) as raised:
        formats.read(path)
    renamed = raised.value.rename_options(NAMES)
    assert set(renamed.options) == {option}
    assert str(renamed).startswith(str(path))
    assert "--from" not in str(renamed).removeprefix(str(path))
