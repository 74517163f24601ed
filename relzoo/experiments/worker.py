"""The worker process of `pool.run_jobs`. It reads pickled jobs from its parent and writes their outcomes back."""

import logging
import os
import pickle
import queue
import sys
import threading
from contextlib import suppress
from pathlib import Path

from relzoo.experiments.pool import LOG_FILENAME, execute_job

_JobQueue = queue.Queue[tuple[Path, bytes] | None]


def serve_jobs() -> None:
    """Run jobs until standard input is closed."""
    outcome_pipe = os.fdopen(os.dup(1), "wb")
    logger = logging.getLogger("relzoo")
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler())
    jobs: _JobQueue = queue.Queue()
    threading.Thread(target=_read_jobs, args=[jobs], daemon=True).start()
    while message := jobs.get():
        directory, pickled_job = message
        directory.mkdir(parents=True, exist_ok=True)
        with (directory / LOG_FILENAME).open("ab") as log_file:
            os.dup2(log_file.fileno(), 1)
            os.dup2(log_file.fileno(), 2)
        outcome = execute_job(pickle.loads(pickled_job))  # unpickled here, because it imports modules that may print
        if outcome.error:
            logger.error("Failed: %s", outcome.error)
        jobs.task_done()
        with suppress(BrokenPipeError):
            pickle.dump(outcome, outcome_pipe)
            outcome_pipe.flush()


def _read_jobs(jobs: _JobQueue) -> None:
    """Queue jobs until the input closes, which also happens if the parent is killed. Then abort a running job."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    if jobs.unfinished_tasks:
        os._exit(1)
    jobs.put(None)


if __name__ == "__main__":
    serve_jobs()
