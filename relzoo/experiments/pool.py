"""Runs jobs in long-lived worker processes, because importing torch takes seconds."""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from relzoo.errors import RelzooError

LOG_FILENAME = "log.txt"


class Job(Protocol):
    """A picklable unit of work. A worker appends the job's output to `LOG_FILENAME` in `directory`."""

    directory: Path

    def run(self) -> Any:
        """Do the work, and return a picklable value."""


class Outcome(NamedTuple):
    """The return value of a job, or its error message."""

    value: Any = None
    error: str | None = None


JobType = TypeVar("JobType", bound=Job)


def run_jobs(jobs: Iterable[JobType], process_count: int) -> Iterator[tuple[JobType, Outcome]]:
    """Yield each job with its outcome as it finishes. Closing the iterator stops all workers.

    The next job is taken from `jobs` only when a worker is idle and all earlier outcomes have been consumed. With a
    `process_count` of 0, jobs run in this process.
    """
    if not process_count:
        yield from ((job, execute_job(job)) for job in jobs)
        return
    import torch

    gpu_count, pending = torch.cuda.device_count(), iter(jobs)
    first_jobs = list(islice(pending, process_count))
    workers = [_Worker(make_worker_environment(index, len(first_jobs), gpu_count)) for index in range(len(first_jobs))]
    running: dict[Future[Outcome], tuple[_Worker, JobType]] = {}
    with ThreadPoolExecutor(process_count) as threads:
        try:
            for worker, job in zip(workers, first_jobs):
                worker.send_job(job)
                running[threads.submit(worker.receive_outcome)] = worker, job
            while running:
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                worker, job = running.pop(future)
                if (outcome := future.result()).error:  # the process may be unusable, for example after a CUDA error
                    worker.stop()
                yield job, outcome
                if (next_job := next(pending, None)) is not None:
                    worker.send_job(next_job)
                    running[threads.submit(worker.receive_outcome)] = worker, next_job
        finally:
            for worker in workers:
                worker.stop()


def execute_job(job: Job) -> Outcome:
    """Run `job` in this process, and convert an exception to an error message."""
    try:
        return Outcome(job.run())
    except RelzooError as error:
        return Outcome(error=str(error))
    except Exception as error:  # an exception in one variant's code must not stop the other jobs
        traceback.print_exc()
        return Outcome(error=" ".join(f"{type(error).__name__}: {error}".split())[:300])


def describe_failure(job: Job, outcome: Outcome) -> str:
    """Return the error of a failed job, with the path of its log if it has one."""
    log_path = job.directory / LOG_FILENAME
    return f"failed: {outcome.error}" + (f" (see {log_path})" if log_path.exists() else "")


def make_worker_environment(worker_index: int, worker_count: int, gpu_count: int) -> dict[str, str]:
    """Return a worker's environment: this process's import path, one GPU, and an equal fraction of the cores.

    GPUs are assigned round-robin, so several workers use the same GPU if `worker_count` exceeds `gpu_count`.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUNBUFFERED": "1"}
    if worker_count > 1:
        core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        environment.setdefault("OMP_NUM_THREADS", str(max(core_count // worker_count, 1)))
    if gpu_count:
        visible_devices = environment.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(gpu_count)))
        environment["CUDA_VISIBLE_DEVICES"] = visible_devices.split(",")[worker_index % gpu_count]
    return environment


class _Worker:
    """A `relzoo.experiments.worker` process. It starts with its first job, and exits when its input is closed."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.process: Any = None

    def send_job(self, job: Job) -> None:
        if self.process is None or self.process.poll() is not None:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "relzoo.experiments.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self.environment,
                start_new_session=True,  # Ctrl-C reaches the worker only through `stop`
            )
        with suppress(OSError):  # `receive_outcome` reports a dead process
            pickle.dump((job.directory, pickle.dumps(job)), self.process.stdin)
            self.process.stdin.flush()

    def receive_outcome(self) -> Outcome:
        try:
            return pickle.load(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return Outcome(error=f"its process exited with status {self.process.wait()}. It may be out of memory")

    def stop(self) -> None:
        if self.process is not None:
            with suppress(OSError):
                self.process.stdin.close()
            self.process.wait()
