"""Dynamic batching: the requests that arrive while the model is busy form its next batch."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

BatchFunction = Callable[..., list[Any]]


class _Job(NamedTuple):
    inputs: Sequence[Any]
    options: tuple[Hashable, ...]
    result: asyncio.Future[list[Any]]


class DynamicBatcher:
    """Combines concurrent calls of `function(inputs, *options)`, which returns one output for each input.

    No call waits for others to arrive, so a single client has no added latency.

    Args:
        function: The function to call.
        executor: Where it runs, outside the event loop.
        max_batch_size: Calls are combined up to this many inputs. A larger call runs by itself.
    """

    def __init__(self, function: BatchFunction, executor: Executor, max_batch_size: int) -> None:
        self.function, self.executor, self.max_batch_size = function, executor, max_batch_size
        self._pending: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def submit_inputs(self, inputs: Sequence[Any], *options: Hashable) -> list[Any]:
        """Return the outputs for `inputs`, or raise the error that they cause by themselves."""
        job = _Job(inputs, options, asyncio.get_running_loop().create_future())
        self._pending.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain_queue())
        return await asyncio.shield(job.result)  # a cancelled request must not cancel the future under the worker

    async def _drain_queue(self) -> None:
        while self._pending:
            jobs = [self._pending.popleft()]
            input_count = len(jobs[0].inputs)
            while self._pending and (input_count := input_count + len(self._pending[0].inputs)) <= self.max_batch_size:
                jobs.append(self._pending.popleft())
            for options in dict.fromkeys(job.options for job in jobs):
                await self._run_jobs([job for job in jobs if job.options == options])

    async def _run_jobs(self, jobs: list[_Job]) -> None:
        """Run `jobs` as one batch. After an error, bisect them, so that only the job that causes it fails."""
        inputs = [value for job in jobs for value in job.inputs]
        loop = asyncio.get_running_loop()
        try:
            outputs = await loop.run_in_executor(self.executor, self.function, inputs, *jobs[0].options)
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].result.set_exception(error)
            else:
                await self._run_jobs(jobs[: len(jobs) // 2])
                await self._run_jobs(jobs[len(jobs) // 2 :])
            return
        start = 0
        for job in jobs:
            job.result.set_result(outputs[start : (start := start + len(job.inputs))])
