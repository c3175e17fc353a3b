"""Comparisons in which floats that differ only by rounding count as equal."""

from .jit import helper
from .simd import Vector, absolute, is_float


@helper
def slack(magnitude: Vector, tie: float) -> Vector:
    """The largest difference that is a tie between values of this magnitude: 0 for integers."""
    return absolute(magnitude) * (tie if is_float(magnitude) else 0.0)
