"""One pool of threads for kernels, shared by every task in the process."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from threading import current_thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_VARIABLE = "MR_ALGOS_THREADS"


def cores() -> int:
    """How many threads this process should keep busy. The runners set it for tasks on a cluster."""
    if THREADS_VARIABLE in os.environ:
        return int(os.environ[THREADS_VARIABLE])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="kernel")


os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to the items on every core. A call from inside the pool stays on its thread."""
    items = list(items)
    if len(items) < 2 or cores() == 1 or current_thread().name.startswith("kernel"):
        return [function(item) for item in items]
    return list(_pool().map(function, items))


def slices(count: int, size: int) -> list[slice]:
    """Divide `count` items into near-equal slices of at most `size`."""
    pieces = -(-count // max(size, 1))
    return [slice(*ends) for ends in pairwise(count * piece // max(pieces, 1) for piece in range(pieces + 1))]
