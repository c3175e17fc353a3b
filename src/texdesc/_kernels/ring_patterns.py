"""The patterns that compare samples on a ring."""

import numpy as np

from .encode import encode, pattern, uniform
from .jit import helper, kernel
from .ring import Padded, Ring, difference, index_of, pixels_at
from .simd import LANES, Array, Vector, absolute, cast, full, is_double, load, scratch, store, store_clipped, where
from .ties import slack

#: In a diagonal sample at radius 1, a side pixel weighs √2 − 1 times the corner. This is that in 65,536ths.
SIDE_FOR_CORNER = 27146


@helper
def at_least(a: Vector, b: Vector, center: Vector, unit: float, tie: float) -> Vector:
    """`a >= b`, for two differences from `center` that are scaled by `unit`."""
    magnitude = absolute(center) * unit
    return a + slack(magnitude + absolute(a) if is_double(a) else magnitude, tie) >= b


@kernel
def lbp(padded: Padded, ring: Ring, encoding: int, tie: float, codes: Array) -> None:
    signs = scratch(len(ring.taps), LANES, np.uint8)
    for n in range(len(codes)):
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], LANES):
                at = index_of(padded, n, y, x)
                center = pixels_at(padded, at, ring)
                least = 0 - slack(center * ring.unit, tie)
                for i in range(len(signs)):
                    store(signs, (i, 0), difference(padded, at, ring, i, center) >= least)
                store_clipped(codes, (n, y, x), encode(signs, encoding, codes))


@kernel
def lbp_of_3x3_bytes(padded: Padded, encoding: int, codes: Array) -> None:
    """`lbp` for the commonest case, eight samples at radius 1 of an 8-bit image, for which 16-bit lanes suffice."""
    signs, north = scratch(8, LANES, np.uint8), -padded.row_length
    sides = (1, north, -1, -north, 1)
    for n in range(len(codes)):
        for y in range(codes.shape[1]):
            for x in range(0, codes.shape[2], LANES):
                at = index_of(padded, n, y, x)
                center = load(padded.pixels, at)
                for i in range(4):
                    side, next_side = load(padded.pixels, at + sides[i]), load(padded.pixels, at + sides[i + 1])
                    corner = load(padded.pixels, at + sides[i] + sides[i + 1])
                    rise = cast(side, np.int16) + cast(next_side, np.int16) - 2 * cast(center, np.int16)
                    weighted_rise = cast((cast(rise, np.int32) * SIDE_FOR_CORNER) >> 16, np.int16)
                    store(signs, (2 * i, 0), side >= center)
                    store(signs, (2 * i + 1, 0), weighted_rise >= cast(center, np.int16) - cast(corner, np.int16))
                store_clipped(codes, (n, y, x), encode(signs, encoding, codes))


@kernel
def ring_variance(padded: Padded, ring: Ring, tie: float, out: Array) -> None:
    n_points = len(ring.taps)
    for n in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2], LANES):
                at = index_of(padded, n, y, x)
                # Sample 0 is the origin of the sums, which keeps them small and free of cancellation.
                anchor = pixels_at(padded, at + ring.taps[0, 0], ring)
                first = cast(difference(padded, at, ring, np.intp(0), anchor), out)
                sums = squares = full(0, out)
                for i in range(1, n_points):
                    step = (cast(difference(padded, at, ring, i, anchor), out) - first) * (1 / ring.unit)
                    sums += step
                    squares += step * step
                variance = (squares - sums * sums * (1 / n_points)) * (1 / n_points)
                rounding = slack(cast(anchor, out), tie)
                store_clipped(out, (n, y, x), where(variance > rounding * rounding, variance, 0))


@kernel
def ring_magnitudes(padded: Padded, ring: Ring, out: Array) -> None:
    """The sum of |sample − centre| around each pixel, times `ring.unit`."""
    for n in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(0, out.shape[2], LANES):
                at = index_of(padded, n, y, x)
                center = pixels_at(padded, at, ring)
                sums = full(0, out)
                for i in range(len(ring.taps)):
                    sums += cast(absolute(difference(padded, at, ring, i, center)), out)
                store_clipped(out, (n, y, x), sums)


@kernel
def clbp(padded: Padded, ring: Ring, mean_magnitudes: Array, encoding: int, tie: float, out: Array) -> None:
    """The sign codes in `out[0]`, and the magnitude codes in `out[1]`."""
    signs, magnitudes = scratch(len(ring.taps), LANES, np.uint8), scratch(len(ring.taps), LANES, np.uint8)
    for n in range(out.shape[1]):
        threshold = full(mean_magnitudes[n], ring.weights)
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = index_of(padded, n, y, x)
                center = pixels_at(padded, at, ring)
                for i in range(len(ring.taps)):
                    change = difference(padded, at, ring, i, center)
                    store(signs, (i, 0), at_least(change, full(0, center), center, ring.unit, tie))
                    store(magnitudes, (i, 0), at_least(absolute(change), threshold, center, ring.unit, tie))
                store_clipped(out, (0, n, y, x), encode(signs, encoding, out))
                store_clipped(out, (1, n, y, x), encode(magnitudes, encoding, out))


@kernel
def brint(padded: Padded, ring: Ring, tie: float, out: Array) -> None:
    """The sign and magnitude patterns of eight arcs, not yet mapped to their rotation classes."""
    arc = len(ring.taps) // 8
    bits, magnitudes = scratch(8, LANES, np.uint8), scratch(8, LANES, ring.weights)
    for n in range(out.shape[1]):
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = index_of(padded, n, y, x)
                center = pixels_at(padded, at, ring)
                whole_ring = full(0, center)
                for i in range(8):
                    signed = unsigned = full(0, center)
                    for k in range(arc * i, arc * (i + 1)):
                        change = difference(padded, at, ring, k, center)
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
    padded: Padded, inner: Padded, ring: Ring, inner_ring: Ring, rows: Array, tie: float, out: Array
) -> None:
    """The riu2 codes of eight samples against their mean in `out[0]`, and against an inner ring in `out[1]`.

    `out` has a row for each of `rows`.
    """
    bits, samples = scratch(8, LANES, np.uint8), scratch(8, LANES, ring.weights)
    for n in range(out.shape[1]):
        for y in range(out.shape[2]):
            for x in range(0, out.shape[3], LANES):
                at = index_of(padded, n, rows[y], x)
                # Any origin gives the same comparisons. One on the ring is no larger than the values compared.
                origin = pixels_at(padded, at + ring.taps[0, 0], ring)
                whole_ring = full(0, origin)
                for i in range(8):
                    sample = difference(padded, at, ring, i, origin)
                    inner_sample = difference(inner, at, inner_ring, i, origin)
                    store(bits, (i, 0), at_least(sample, inner_sample, origin, ring.unit, tie))
                    store(samples, (i, 0), sample)
                    whole_ring += sample
                store_clipped(out, (1, n, y, x), uniform(bits))
                for i in range(8):
                    store(bits, (i, 0), at_least(load(samples, (i, 0)) * 8, whole_ring, origin, 8 * ring.unit, tie))
                store_clipped(out, (0, n, y, x), uniform(bits))
