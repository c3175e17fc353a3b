"""Keeping other libraries from starting threads, which would fight with ours and add in another order each time."""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from typing import Any

from .threads import Turns

_COUNTING = Turns()
_blas_limits: list[Any] = []  # One for each call that is under way. Only the first does anything.


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """For linear algebra. The limit is the whole process's, so the last of any calls that overlap lifts it."""
    with _COUNTING:
        pools = _pools_of("scipy.linalg")
        # The thread that sets a limit controls BLAS until it leaves a limiter, and another thread may have to lift it.
        with pools.select(user_api=[]).limit():
            _blas_limits.append(None if _blas_limits else pools.select(user_api="blas").limit(limits=1))
    try:
        yield
    finally:
        with _COUNTING:
            if (limit := _blas_limits.pop()) is not None:
                with limit:  # Leaving it restores the threads, and gives up control.
                    pass


@contextlib.contextmanager
def serial_k_means() -> Iterator[None]:
    """For scikit-learn's k-means, which also has OpenMP's threads. Their limit is the calling thread's own."""
    with serial_blas(), _pools_of("sklearn.cluster").select(user_api="openmp").limit(limits=1):
        yield


@functools.cache
def _pools_of(module: str) -> Any:
    from threadpoolctl import ThreadpoolController

    importlib.import_module(module)  # A library must be loaded to be found.
    return ThreadpoolController()
