"""The compile policy of every kernel."""

import contextlib
import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Kernels allocate nothing on the heap, so reference counting (_nrt) would be pure overhead.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _fingerprint() -> str:
    digest = hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_FINGERPRINT = _fingerprint()


def kernel(function: Callable[..., Any], *, nogil: bool = True) -> Callable[..., Any]:
    """Compile a function that Python calls: on first use, without the GIL, and cached on disk."""
    # numba names the cache file after the function, and watches only that function's own source
    # file. With the fingerprint in the name, a change to any helper retires the cached code too.
    function.__qualname__ += f"_{_FINGERPRINT}"
    dispatcher = numba.njit(function, nogil=nogil, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # No folder is writable: run uncached.
        dispatcher.enable_caching()
        # numba numbers the files of a function's signatures. Two processes that compile different ones at
        # once could take the same number, and one signature would then run the other's code for good.
        files = dispatcher._cache._cache_file
        files._data_name = lambda _number: f"{files._index_name}.{uuid.uuid4().hex[:12]}.nbc"
    return dispatcher


def brief_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that keeps the GIL, because it is over sooner than another thread could wake and take it."""
    return kernel(function, nogil=False)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is inlined, so its vectors stay in registers."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
