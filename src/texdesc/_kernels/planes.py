"""Filters and sums on *planes*: stacks of float32 images whose rows are whole vectors of WIDTH lanes.

Each kernel works on the rows from `start` to `stop` of every image, so that threads can share a plane.
"""

from collections.abc import Callable

import numpy as np

from .jit import helper, kernel
from .padding import SYMMETRIC, source_index
from .simd import Array, Vector, absolute, cast, full, load, multiply_add, scratch, store, total, where

WIDTH = 16

Corner = tuple[int, int]


def _symmetric_filter(lanes: int) -> Callable[..., None]:
    @helper
    def filter_row(values: Array, before: Array, after: Array, taps: Array, width: int, out: Array) -> None:
        """Tap `k` weighs the values that begin at `before[k]` and at `after[k]`."""
        for start in range(0, width, lanes):
            x = min(start, width - lanes)
            sums = load(values, before[0] + x, lanes) * taps[0]
            for k in range(1, len(taps)):
                sums = multiply_add(
                    load(values, before[k] + x, lanes) + load(values, after[k] + x, lanes), taps[k], sums
                )
            store(out, x, sums)

    return filter_row


# Wide vectors keep several sums in flight, and narrow ones serve narrow planes.
_WIDE = 64
_filter_wide_row, _filter_narrow_row = _symmetric_filter(_WIDE), _symmetric_filter(WIDTH)


@helper
def _filter_row(values: Array, offsets: Array, taps: Array, width: int, out: Array) -> None:
    if width >= _WIDE:
        _filter_wide_row(values, offsets[0], offsets[1], taps, width, out)
    else:
        _filter_narrow_row(values, offsets[0], offsets[1], taps, width, out)


@kernel
def convolve(start: int, stop: int, plane: Array, taps: Array, out: Array, line: Array) -> None:
    """Filter down the columns and along the rows by a symmetric kernel, mirroring at the edges.

    `taps` runs from the centre outwards, to at most WIDTH. `line` is working space, for one row with its halo.
    """
    n_images, height, width = plane.shape
    rows, columns = scratch(2, len(taps), np.intp), scratch(2, len(taps), np.intp)
    for k in range(len(taps)):
        columns[0, k], columns[1, k] = WIDTH - k, WIDTH + k
    for n in range(n_images):
        pixels = plane[n].reshape(height * width)
        for y in range(start, stop):
            for k in range(len(taps)):
                rows[0, k] = source_index(y - k, height, SYMMETRIC) * width
                rows[1, k] = source_index(y + k, height, SYMMETRIC) * width
            _filter_row(pixels, rows, taps, width, line[WIDTH:])
            for k in range(len(taps) - 1):
                line[WIDTH - 1 - k], line[WIDTH + width + k] = line[WIDTH + k], line[WIDTH + width - 1 - k]
            _filter_row(line, columns, taps, width, out[n, y])


@kernel
def combine(start: int, stop: int, planes: tuple[Array, ...], factors: Array, out: Array) -> None:
    """The sum of the planes, each times `factors[plane, image]`."""
    for n in range(len(out)):
        for y in range(start, stop):
            for x in range(0, out.shape[2], WIDTH):
                sums = full(0, out, WIDTH)
                for k in range(len(planes)):
                    sums += load(planes[k], (n, y, x), WIDTH) * factors[k, n]
                store(out, (n, y, x), sums)


@helper
def row_total(sums: Vector) -> float:
    return total(cast(sums, np.float64))


@kernel
def moments(
    start: int, stop: int, plane: Array, minus: Array | None, corner: Corner, inside: Array, out: Array
) -> None:
    """Add to `out[:, image]` the sums of `plane - minus`, of its magnitude and of its square.

    `inside` covers the plane from `corner` on, and is 0 at the pixels to leave out.
    """
    for n in range(len(inside)):
        for y in range(start, stop):
            values = sizes = squares = full(0, plane, WIDTH)
            for x in range(0, inside.shape[2], WIDTH):
                at = (n, y + corner[0], x + corner[1])
                value = load(plane, at, WIDTH)
                if minus is not None:
                    value -= load(minus, at, WIDTH)
                value = where(load(inside, (n, y, x), WIDTH) != 0, value, 0)
                values, sizes, squares = values + value, sizes + absolute(value), squares + value * value
            out[0, n] += row_total(values)
            out[1, n] += row_total(sizes)
            out[2, n] += row_total(squares)


@kernel
def spectral_power(pairs: Array, sources: Array, out: Array) -> None:
    """The power of the complex numbers at these flat indices. Each is a pair of floats."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            real, imaginary = pairs[sources[y, x], 0], pairs[sources[y, x], 1]
            out[y, x] = real * real + imaginary * imaginary


@kernel
def wiener_gains(power: Array, halo: int, noise_power: float, spectrum: Array) -> None:
    """Scale each frequency by the share of its power that is not noise. The powers have a halo."""
    floor = np.float32(noise_power)
    for y in range(spectrum.shape[0]):
        powers, pairs = power[y + halo, halo:], spectrum[y]
        for x in range(len(pairs) // 2):
            gain = np.float32(1) - floor / max(powers[x], floor)
            pairs[2 * x] *= gain
            pairs[2 * x + 1] *= gain


@kernel
def weighted_gap(patch: Array, estimate: Array, weights: Array, out: Array) -> None:
    for y in range(len(out)):
        for x in range(0, out.shape[1], WIDTH):
            gap = load(patch, (y, x), WIDTH) - load(estimate, (y, x), WIDTH)
            store(out, (y, x), load(weights, (y, x), WIDTH) * gap)


@kernel
def add_ratio(above: Array, below: Array, least: float, out: Array) -> None:
    """Add `above / (below + least)` to `out`."""
    for y in range(len(out)):
        for x in range(0, out.shape[1], WIDTH):
            ratio = load(above, (y, x), WIDTH) / (load(below, (y, x), WIDTH) + least)
            store(out, (y, x), load(out, (y, x), WIDTH) + ratio)
