"""The metrics, each as what is done to the vectors before a kernel compares them, and to its result afterwards."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._kernels import distances
from .._shared.types import Array
from .._shared.validation import check_choice, finite_range

NAMES = ("chi2", "hellinger", "euclidean", "seuclidean")

# Stands in for 0 in χ², so that a bin empty in both rows gives 0 / tiny. Its fourth power is still a normal float.
_TINY = 1e-75
_MANY_ROWS = 16  # From here on, packing the rows and taking their reciprocals pays.


class Metric(NamedTuple):
    kernel: Callable[..., None]
    gains: Array  # For each feature. They bring the values near 1, so that no product overflows.
    factor: float  # For the kernel's result.
    least: float = -math.inf  # What any lesser value, once scaled, is raised to.
    takes_roots: bool = False


def choose_metric(name: Any, *vectors: Array) -> Any:
    """A descriptor's metric, which for a plain function depends on whether its features look like a histogram."""
    if name != "auto":
        return name
    return "chi2" if all((each >= 0).all() for each in vectors) else "seuclidean"


def make_metric(name: str, x: Array, y: Array, names: tuple[str, str]) -> Metric:
    """The metric between the rows of `x` and those of `y`, which are the references."""
    ones = np.ones(x.shape[1])
    if check_choice(name, "metric", NAMES) in ("chi2", "hellinger"):
        scale = _near_one(max(map(_check_histograms, (x, y), names)))
        if name == "chi2":
            kernel = distances.chi2_of_many if min(len(x), len(y)) >= _MANY_ROWS else distances.chi2_of_few
            return Metric(kernel, scale * ones, 0.5 / scale, least=_TINY)
        return Metric(distances.euclidean, scale * ones, math.sqrt(0.5 / scale), takes_roots=True)
    scale = _near_one(max(abs(float(end)) for ends in map(finite_range, (x, y), names) for end in ends))
    if name == "euclidean":
        return Metric(distances.euclidean, scale * ones, 1 / scale)
    scaled = y * np.float64(scale)
    spreads = scaled.std(axis=0)
    varies = spreads > 1e-12 * np.abs(scaled).max(axis=0)  # A feature that is constant but for rounding is left out.
    return Metric(distances.euclidean, np.where(varies, scale / np.where(varies, spreads, 1), 0), 1.0)


def _near_one(peak: float) -> float:
    """The power of two that brings the peak near 1, without any rounding."""
    return math.ldexp(1, min(-math.frexp(peak)[1], 1000))


def _check_histograms(array: Array, name: str) -> float:
    """The greatest value. None may be negative, NaN or infinite."""
    if array.dtype in (np.float32, np.float64):
        # Read as unsigned integers, all of those exceed every valid float, so one pass finds them too.
        high = array.view(f"u{array.itemsize}").max().view(array.dtype)
        if 0 < high < np.inf:
            return float(high)
    low, high = finite_range(array, name)
    if low < 0:
        raise ValueError(f'{name} has negative values, but this metric compares histograms. Use metric="seuclidean".')
    return float(high)
