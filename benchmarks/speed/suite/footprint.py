"""Memory, start-up, and images of extreme size."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np

import texdesc

from .inputs import CALLS, DESCRIPTORS, make_histograms, make_image


def peak_bytes(call):
    """The most memory that NumPy holds during a call. Kernels add only a few hundred kilobytes of stack."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run_fresh(code, **environment):
    """The seconds that a new interpreter takes, and what it prints."""
    start = time.perf_counter()
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start, result.stdout


class Memory:
    params, param_names, unit = [list(CALLS)], ["call"], "bytes a pixel"

    def track_peak(self, call, side=8192):
        image = make_image(side)
        CALLS[call](image[:300, :300])
        return peak_bytes(lambda: CALLS[call](image, None)) / image.size


class StartUp:
    params, param_names, unit = [DESCRIPTORS, ["first ever", "cached"]], ["descriptor", "cache"], "seconds"

    def track_import_and_call(self, name, cache):
        code = f"import numpy, texdesc; texdesc.describe(numpy.eye(99, dtype='u1'), {name!r})"
        with tempfile.TemporaryDirectory() as folder:
            return [run_fresh(code, NUMBA_CACHE_DIR=folder)[0] for _ in range(1 + (cache == "cached"))][-1]


def track_retrieve_megabytes():
    database, queries = make_histograms(100_000), make_histograms(1000, seed=1)
    texdesc.retrieve(queries, queries[:2], 10)
    return peak_bytes(lambda: texdesc.retrieve(database, queries, 10)) / 1e6


def track_seconds_for_more_than_2_to_the_31_pixels():
    """RAMBP's codes and histogram of a periodic image, checked beyond the reach of a 32-bit index."""
    period, repeats = make_image(512), 91
    image = np.tile(period, (repeats, repeats))
    start = time.perf_counter()
    codes = texdesc.rambp(image)
    counts = texdesc.histogram(codes, 256) * image.size
    seconds = time.perf_counter() - start
    small = texdesc.rambp(np.tile(period, (3, 3)))
    copies = np.repeat([1, repeats - 2, 1], 512)
    assert image.size > 2**31
    np.testing.assert_array_equal(codes[-1024:, -1024:], small[-1024:, -1024:])
    np.testing.assert_array_equal(counts.round(), np.bincount(small.ravel(), np.outer(copies, copies).ravel()))
    return seconds
