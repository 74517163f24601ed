import shutil

import pytest
from training.processes import FIT_ARGV, CommandProcess


@pytest.fixture(scope="session")
def uninterrupted_run(build_shared_directory):
    """The run directory of `FIT_ARGV`, trained in a subprocess. Its output is in `log.txt`."""

    def create(directory):
        result = CommandProcess(directory / "log.txt", [*FIT_ARGV, f"--trainer.default_root_dir={directory}"]).wait()
        assert result.status == 0, result.text

    return build_shared_directory("uninterrupted_run", create)


@pytest.fixture
def completed_run(uninterrupted_run, tmp_path):
    """A copy of `uninterrupted_run` that a test may modify."""
    return shutil.copytree(uninterrupted_run, tmp_path / "completed_run")
