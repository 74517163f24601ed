"""Defaults that suit the machine, and the use of its cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from relzoo._utils.lightning import has_cpu_bf16

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 4  # each worker holds a batch's activations, and needs the GIL between operations


def get_default_device() -> torch.device:
    """A CUDA GPU, or else Apple's MPS, or else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 in hardware. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and has_cpu_bf16()


def map_concurrently(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of each item, in order, on workers that divide torch's CPU threads among them.

    torch runs a small operation on one core, so separate items use the cores better than one item at a time.
    """
    thread_count = torch.get_num_threads()
    threads_per_worker = -(-thread_count // _MAX_WORKERS)
    worker_count = thread_count // threads_per_worker
    if worker_count == 1 or len(items) < 2 * worker_count:
        return list(map(function, items))
    try:
        with ThreadPoolExecutor(worker_count, "relzoo", torch.set_num_threads, (threads_per_worker,)) as executor:
            return list(executor.map(function, items))
    finally:
        torch.set_num_threads(thread_count)  # the workers' call also changed the default of future threads
