"""Sharing work among threads. Kernels release the GIL, and no pool outlives a call, so `fork` is safe.

A public function sets a `limit` from its `workers` argument, and all that it calls keeps within it. Work that is
shared out divides the limit among its threads, so that nested work never oversubscribes the cores.
"""

import contextlib
import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from .._shared.validation import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting a thread pays only if it gets about this much to do.
_NANOSECONDS_A_THREAD = 500_000


class _Budget(NamedTuple):
    n_threads: int | None = None  # None allows one for each core.
    stops: tuple[threading.Event, ...] = ()  # One for each enclosing pool, which sets it when it gives up.


_UNLIMITED = _Budget()
_budget = ContextVar("texdesc threads", default=_UNLIMITED)


class limit:
    """A context that allows at most `workers` threads. None and -1 leave the limit as it is."""

    __slots__ = ("_token",)

    def __init__(self, workers: int | None) -> None:
        self._token = None
        if workers is not None and workers != -1:
            self._token = _budget.set(_Budget(check_integer(workers, "workers", 1), _budget.get().stops))

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_error: object) -> None:
        if self._token is not None:
            _budget.reset(self._token)


class Turns:
    """A context that threads enter one at a time, and that a forked child finds free."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_error: object) -> None:
        with contextlib.suppress(RuntimeError):  # The child of a fork from within.
            self._lock.release()


_BRIEF_CALLS, _MOST_PIXELS_IN_TURN = Turns(), 160**2


def in_turn(n_pixels: int) -> contextlib.AbstractContextManager[None]:
    """A context for work of many steps on images of this size.

    On small ones the steps are brief, and threads that took them together would only pass the GIL to and fro.
    """
    return _BRIEF_CALLS if n_pixels <= _MOST_PIXELS_IN_TURN else contextlib.nullcontext()


@functools.cache
def _available_cores() -> int:
    from joblib import cpu_count  # It knows a container's quota. Small jobs never pay for the import.

    return int(cpu_count())


def count_threads(nanoseconds: float = math.inf) -> int:
    """The number of threads for a job of roughly this length."""
    if nanoseconds < 2 * _NANOSECONDS_A_THREAD:
        return 1
    return int(min(_budget.get().n_threads or _available_cores(), nanoseconds / _NANOSECONDS_A_THREAD))


def check_for_stop() -> None:
    """End this thread's work if an error or Ctrl-C has ended the job that it is part of."""
    if any(stop.is_set() for stop in _budget.get().stops):
        raise CancelledError


def _shared(function: Callable[[Item], Result], n_threads: int, stop: threading.Event) -> Callable[[Item], Result]:
    """The function, within one thread's share of the limit."""
    share = _Budget(max(count_threads() // n_threads, 1), (*_budget.get().stops, stop))

    def call(item: Item) -> Result:
        token = _budget.set(share)
        try:
            check_for_stop()
            return function(item)
        finally:
            _budget.reset(token)

    return call


def run_all(function: Callable[[Item], Result], items: Sequence[Item], nanoseconds: float = math.inf) -> list[Result]:
    """`[function(item) for item in items]`, for a job of roughly this length. The caller is one of the threads."""
    if len(items) == 1:
        return [function(items[0])]
    results: dict[int, Result] = {}
    waiting, stop = deque(enumerate(items)), threading.Event()
    n_threads = max(min(count_threads(nanoseconds), len(items)), 1)
    call = _shared(function, n_threads, stop) if n_threads > 1 else function
    errors: list[BaseException] = []

    def work() -> None:
        while not stop.is_set():
            try:
                i, item = waiting.popleft()
            except IndexError:
                return
            try:
                check_for_stop()
                results[i] = call(item)
            except BaseException as error:
                errors.append(error)
                stop.set()

    others = [threading.Thread(target=work) for _ in range(n_threads - 1)]
    try:
        for other in others:
            other.start()
        work()
        for other in others:
            other.join()
    finally:
        stop.set()
    if errors:
        try:
            raise errors[0]
        finally:
            errors.clear()  # Its traceback leads back here, and that cycle would keep the job's memory.
    return [results[i] for i in range(len(items))]


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int, executor: Executor | None = None
) -> Iterator[Result]:
    """As `map`, on `executor` or on new threads, and never more than a few items ahead of the caller."""
    if executor is None and n_threads == 1:
        yield from map(function, items)
        return
    stop = threading.Event()
    pool = executor or ThreadPoolExecutor(n_threads)
    call = function if executor else _shared(function, n_threads, stop)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(call, item))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stop.set()
        for future in pending:
            future.cancel()
        if executor is None:
            pool.shutdown()
