"""The compile policy of every kernel."""

import contextlib
import hashlib
import secrets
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
    try:
        dispatcher = numba.njit(function, nogil=nogil, cache=True, **_OPTIONS)
        _harden(dispatcher._cache)
    except (RuntimeError, OSError, AttributeError):  # No folder is writable, or numba's private names have changed.
        dispatcher = numba.njit(function, nogil=nogil, **_OPTIONS)
    return dispatcher


def _harden(cache: Any) -> None:
    """Make a cache safe from other processes, and its failures harmless."""
    # numba numbers the files of a function's signatures. Two processes that compile different ones at
    # once could take the same number, and one signature would then run the other's code for good.
    files = cache._cache_file
    numbered_name = files._data_name
    files._data_name = lambda _number: numbered_name(secrets.randbits(40))

    def forgiving(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            # A full disk, a long path or a damaged file costs only a compilation. Unpickling can raise anything.
            with contextlib.suppress(Exception):
                return method(*args)

        return call

    cache.load_overload, cache.save_overload = forgiving(cache.load_overload), forgiving(cache.save_overload)


def brief_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that keeps the GIL, because it is over sooner than another thread could wake and take it."""
    return kernel(function, nogil=False)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is inlined, so its vectors stay in registers."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
