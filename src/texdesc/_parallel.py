"""Sharing work among threads. Kernels release the GIL, and no pool outlives a call, so `fork` is safe."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from ._validation import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting a thread pays only if it gets about this much to do.
_NANOSECONDS_A_THREAD = 500_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_workers(workers: int | None, nanoseconds: float = 1e15) -> int:
    """The number of threads for a job of roughly this length. `None` and -1 allow one for each core."""
    if workers == 1:
        return 1
    worthwhile = max(int(nanoseconds / _NANOSECONDS_A_THREAD), 1)
    if workers is None or workers == -1:
        return 1 if worthwhile == 1 else min(worthwhile, available_cores())
    return min(worthwhile, check_integer(workers, "workers", 1))


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_workers: int, executor: Executor | None = None
) -> Iterator[Result]:
    """As `map`, on `executor` or on new threads, and never more than a few items ahead of the caller."""
    if executor is None and n_workers == 1:
        yield from map(function, items)
        return
    pool = executor or ThreadPoolExecutor(n_workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        if executor is None:
            pool.shutdown()


def run_all(function: Callable[[Item], Result], items: Sequence[Item], n_workers: int) -> list[Result]:
    """`[function(item) for item in items]`, for many short items. The caller is one of the workers."""
    n_workers = min(n_workers, len(items))
    if n_workers <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    waiting = deque(enumerate(items))

    def work() -> None:
        try:
            while True:
                try:
                    i, item = waiting.popleft()
                except IndexError:
                    return
                results[i] = function(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other workers stop too.

    with ThreadPoolExecutor(n_workers - 1) as pool:
        others = [pool.submit(work) for _ in range(n_workers - 1)]
        work()
        for other in others:
            other.result()
    return [results[i] for i in range(len(items))]
