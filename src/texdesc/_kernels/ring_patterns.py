"""The patterns that compare samples on a ring.

Each kernel takes a padded stack, and the `corner` at which its own pixels begin.
"""

import numpy as np

from .encode import encode, pattern, uniform
from .jit import helper, kernel
from .ring import Ring, difference, pixels_at
from .simd import LANES, Array, Vector, absolute, cast, full, load, scratch, store, store_clipped, where
from .ties import slack

Corner = tuple[int, int]


@helper
def at_least(a: Vector, b: Vector, center: Vector, unit: float, tie: float) -> Vector:
    """`a >= b`, for two differences from `center` that are scaled by `unit`."""
    return a + slack(absolute(center) * unit + absolute(a), tie) >= b


@kernel
def lbp(stack: Array, corner: Corner, ring: Ring, encoding: int, tie: float, codes: Array) -> None:
    signs = scratch(len(ring.taps), LANES, np.uint8)
    for n in range(len(codes)):
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], LANES):
                at = (n, y + corner[0], x + corner[1])
                center = pixels_at(stack, at, ring)
                least = 0 - slack(center * ring.unit, tie)
                for i in range(len(signs)):
                    store(signs, (i, 0), difference(stack, at, ring, i, center) >= least)
                store_clipped(codes, (n, y, x), encode(signs, encoding, codes))


@kernel
def ring_variance(stack: Array, corner: Corner, ring: Ring, tie: float, out: Array) -> None:
    n_points = len(ring.taps)
    for n in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2], LANES):
                at = (n, y + corner[0], x + corner[1])
                # Sample 0 is the origin of the sums, which keeps them small and free of cancellation.
                anchor = pixels_at(stack, (n, at[1] + ring.taps[0, 0, 0], at[2] + ring.taps[0, 0, 1]), ring)
                first = cast(difference(stack, at, ring, np.intp(0), anchor), out)
                sums = squares = full(0, out)
                for i in range(1, n_points):
                    step = (cast(difference(stack, at, ring, i, anchor), out) - first) * (1 / ring.unit)
                    sums += step
                    squares += step * step
                variance = (squares - sums * sums * (1 / n_points)) * (1 / n_points)
                rounding = slack(cast(anchor, out), tie)
                store_clipped(out, (n, y, x), where(variance > rounding * rounding, variance, 0))


@kernel
def ring_magnitudes(stack: Array, corner: Corner, ring: Ring, out: Array) -> None:
    """The sum of |sample − centre| around each pixel, times `ring.unit`."""
    for n in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2], LANES):
                at = (n, y + corner[0], x + corner[1])
                center = pixels_at(stack, at, ring)
                sums = full(0, out)
                for i in range(len(ring.taps)):
                    sums += cast(absolute(difference(stack, at, ring, i, center)), out)
                store_clipped(out, (n, y, x), sums)


@kernel
def clbp(
    stack: Array, corner: Corner, ring: Ring, mean_magnitudes: Array, encoding: int, tie: float, out: Array
) -> None:
    """The sign codes in `out[0]`, and the magnitude codes in `out[1]`."""
    signs, magnitudes = scratch(len(ring.taps), LANES, np.uint8), scratch(len(ring.taps), LANES, np.uint8)
    for n in range(out.shape[1]):
        threshold = full(mean_magnitudes[n], ring.weights)
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = (n, y + corner[0], x + corner[1])
                center = pixels_at(stack, at, ring)
                for i in range(len(ring.taps)):
                    change = difference(stack, at, ring, i, center)
                    store(signs, (i, 0), at_least(change, full(0, center), center, ring.unit, tie))
                    store(magnitudes, (i, 0), at_least(absolute(change), threshold, center, ring.unit, tie))
                store_clipped(out, (0, n, y, x), encode(signs, encoding, out))
                store_clipped(out, (1, n, y, x), encode(magnitudes, encoding, out))


@kernel
def brint(stack: Array, corner: Corner, ring: Ring, tie: float, out: Array) -> None:
    """The sign and magnitude patterns of eight arcs, not yet mapped to their rotation classes."""
    arc = len(ring.taps) // 8
    bits, magnitudes = scratch(8, LANES, np.uint8), scratch(8, LANES, ring.weights)
    for n in range(out.shape[1]):
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = (n, y + corner[0], x + corner[1])
                center = pixels_at(stack, at, ring)
                whole_ring = full(0, center)
                for i in range(8):
                    signed = unsigned = full(0, center)
                    for k in range(arc * i, arc * (i + 1)):
                        change = difference(stack, at, ring, k, center)
                        signed += change
                        unsigned += absolute(change)
                    store(bits, (i, 0), at_least(signed, full(0, center), center, arc * ring.unit, tie))
                    store(magnitudes, (i, 0), unsigned)
                    whole_ring += unsigned
                store_clipped(out, (0, n, y, x), pattern(bits, out))
                for i in range(8):
                    eightfold = load(magnitudes, (i, 0)) * 8
                    store(bits, (i, 0), at_least(eightfold, whole_ring, center, 8 * arc * ring.unit, tie))
                store_clipped(out, (1, n, y, x), pattern(bits, out))


@kernel
def extended_lbp(
    stack: Array, inner_stack: Array, corner: Corner, ring: Ring, inner_ring: Ring, tie: float, out: Array
) -> None:
    """The riu2 codes of eight samples against their mean in `out[0]`, and against an inner ring in `out[1]`."""
    bits, samples = scratch(8, LANES, np.uint8), scratch(8, LANES, ring.weights)
    for n in range(out.shape[1]):
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = (n, y + corner[0], x + corner[1])
                # Any origin gives the same comparisons. One on the ring is no larger than the values compared.
                origin = pixels_at(stack, (n, at[1] + ring.taps[0, 0, 0], at[2] + ring.taps[0, 0, 1]), ring)
                whole_ring = full(0, origin)
                for i in range(8):
                    sample = difference(stack, at, ring, i, origin)
                    inner = difference(inner_stack, at, inner_ring, i, origin)
                    store(bits, (i, 0), at_least(sample, inner, origin, ring.unit, tie))
                    store(samples, (i, 0), sample)
                    whole_ring += sample
                store_clipped(out, (1, n, y, x), uniform(bits))
                for i in range(8):
                    store(bits, (i, 0), at_least(load(samples, (i, 0)) * 8, whole_ring, origin, 8 * ring.unit, tie))
                store_clipped(out, (0, n, y, x), uniform(bits))
