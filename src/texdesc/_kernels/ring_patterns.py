"""The patterns that compare samples on a ring. Each kernel takes tiles with a margin of `margin`."""

import numpy as np

from .encode import DEFAULT, UNIFORM, encode
from .jit import helper, kernel
from .ring import Ring, difference, pixels_at
from .simd import LANES, Array, Vector, absolute, cast, full, load, scratch, store, store_clipped, to_bits, where
from .ties import slack


@helper
def _at_least(a: Vector, b: Vector, centre: Vector, unit: float, tie: float) -> int:
    """The bits of `a >= b`, for two differences from `centre` that are scaled by `unit`."""
    return to_bits(a + slack(absolute(centre) * unit + absolute(a), tie) >= b)


@kernel
def lbp(tile: Array, margin: int, ring: Ring, method: int, tie: float, codes: Array) -> None:
    signs = scratch(1, len(ring.taps), np.uint64)[0]
    for y in range(codes.shape[0]):
        for x in range(0, codes.shape[1], LANES):
            centre = pixels_at(tile, y + margin, x + margin, ring)
            floor = 0 - slack(centre * ring.unit, tie)
            for i in range(len(signs)):
                signs[i] = to_bits(difference(tile, y + margin, x + margin, ring, i, centre) >= floor)
            store_clipped(codes, (y, x), encode(signs, method, codes))


@kernel
def ring_variance(tile: Array, margin: int, ring: Ring, tie: float, out: Array) -> None:
    n = len(ring.taps)
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            # Sample 0 is the origin of the sums, which keeps them small and free of cancellation.
            anchor = pixels_at(tile, y + margin + ring.taps[0, 0, 0], x + margin + ring.taps[0, 0, 1], ring)
            first = cast(difference(tile, y + margin, x + margin, ring, np.intp(0), anchor), out)
            sums = squares = full(0, out)
            for i in range(1, n):
                sample = cast(difference(tile, y + margin, x + margin, ring, i, anchor), out)
                step = (sample - first) * (1 / ring.unit)
                sums += step
                squares += step * step
            variance = (squares - sums * sums * (1 / n)) * (1 / n)
            rounding = slack(cast(anchor, out), tie)
            store_clipped(out, (y, x), where(variance > rounding * rounding, variance, 0))


@kernel
def ring_magnitudes(tile: Array, margin: int, ring: Ring, out: Array) -> None:
    """The sum of |sample − centre| around each pixel, times `ring.unit`."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            centre = pixels_at(tile, y + margin, x + margin, ring)
            sums = full(0, out)
            for i in range(len(ring.taps)):
                sums += cast(absolute(difference(tile, y + margin, x + margin, ring, i, centre)), out)
            store_clipped(out, (y, x), sums)


@kernel
def clbp(
    tile: Array, margin: int, ring: Ring, mean_magnitude: float, method: int, tie: float, out: tuple[Array, Array]
) -> None:
    """The sign and magnitude codes."""
    bits = scratch(2, len(ring.taps), np.uint64)
    for y in range(out[0].shape[0]):
        for x in range(0, out[0].shape[1], LANES):
            centre = pixels_at(tile, y + margin, x + margin, ring)
            for i in range(len(ring.taps)):
                change = difference(tile, y + margin, x + margin, ring, i, centre)
                bits[0, i] = _at_least(change, full(0, centre), centre, ring.unit, tie)
                bits[1, i] = _at_least(absolute(change), full(mean_magnitude, centre), centre, ring.unit, tie)
            for k in range(2):
                store_clipped(out[k], (y, x), encode(bits[k], method, out[k]))


@kernel
def brint(tile: Array, margin: int, ring: Ring, tie: float, out: tuple[Array, Array]) -> None:
    """The sign and magnitude patterns of eight arcs, not yet mapped to their rotation classes."""
    arc = len(ring.taps) // 8
    bits, magnitudes = scratch(2, 8, np.uint64), scratch(8, LANES, ring.weights)
    for y in range(out[0].shape[0]):
        for x in range(0, out[0].shape[1], LANES):
            centre = pixels_at(tile, y + margin, x + margin, ring)
            whole_ring = full(0, centre)
            for i in range(8):
                signed = unsigned = full(0, centre)
                for k in range(arc * i, arc * (i + 1)):
                    change = difference(tile, y + margin, x + margin, ring, k, centre)
                    signed += change
                    unsigned += absolute(change)
                bits[0, i] = _at_least(signed, full(0, centre), centre, arc * ring.unit, tie)
                store(magnitudes, (i, 0), unsigned)
                whole_ring += unsigned
            for i in range(8):
                bits[1, i] = _at_least(load(magnitudes, (i, 0)) * 8, whole_ring, centre, 8 * arc * ring.unit, tie)
            for k in range(2):
                store_clipped(out[k], (y, x), encode(bits[k], DEFAULT, out[k]))


@kernel
def extended_lbp(
    tile: Array, inner_tile: Array, margin: int, ring: Ring, inner_ring: Ring, tie: float, out: tuple[Array, Array]
) -> None:
    """The riu2 codes of eight samples against their mean, and against those of an inner ring."""
    bits, samples = scratch(2, 8, np.uint64), scratch(8, LANES, ring.weights)
    for y in range(out[0].shape[0]):
        for x in range(0, out[0].shape[1], LANES):
            # Any origin gives the same comparisons. One on the ring is no larger than the values compared.
            origin = pixels_at(tile, y + margin + ring.taps[0, 0, 0], x + margin + ring.taps[0, 0, 1], ring)
            whole_ring = full(0, origin)
            for i in range(8):
                sample = difference(tile, y + margin, x + margin, ring, i, origin)
                inner = difference(inner_tile, y + margin, x + margin, inner_ring, i, origin)
                bits[1, i] = _at_least(sample, inner, origin, ring.unit, tie)
                store(samples, (i, 0), sample)
                whole_ring += sample
            for i in range(8):
                bits[0, i] = _at_least(load(samples, (i, 0)) * 8, whole_ring, origin, 8 * ring.unit, tie)
            for k in range(2):
                store_clipped(out[k], (y, x), encode(bits[k], UNIFORM, out[k]))
