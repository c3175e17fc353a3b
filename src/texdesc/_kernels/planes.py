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


@helper
def _filter_two_rows(pixels: Array, above: Array, below: Array, taps: Array, width: int, lines: Array) -> None:
    """Filter down the columns, for two rows that share each load. `above` and `below` locate rows, outwards."""
    for start in range(0, width, WIDTH):
        x = min(start, width - WIDTH)
        higher, lower = load(pixels, above[0] + x, WIDTH), load(pixels, below[0] + x, WIDTH)
        first, second = higher * taps[0], lower * taps[0]
        for k in range(1, len(taps)):
            highest, lowest = load(pixels, above[k] + x, WIDTH), load(pixels, below[k] + x, WIDTH)
            first = multiply_add(highest + lower, taps[k], first)
            second = multiply_add(higher + lowest, taps[k], second)
            higher, lower = highest, lowest
        store(lines, (0, WIDTH + x), first)
        store(lines, (1, WIDTH + x), second)


def _line_filter(lanes: int) -> Callable[..., None]:
    @helper
    def filter_line(line: Array, taps: Array, out: Array) -> None:
        """Filter along a line that has a halo of WIDTH."""
        for start in range(0, len(out), lanes):
            x = min(start, len(out) - lanes)
            at = WIDTH + x
            sums = load(line, at, lanes) * taps[0]
            for k in range(1, len(taps)):
                sums = multiply_add(load(line, at - k, lanes) + load(line, at + k, lanes), taps[k], sums)
            store(out, x, sums)

    return filter_line


# Wide vectors keep several sums in flight, and narrow ones serve narrow planes.
_WIDE = 64
_filter_wide_line, _filter_narrow_line = _line_filter(_WIDE), _line_filter(WIDTH)


@kernel
def convolve(start: int, stop: int, plane: Array, taps: Array, out: Array, lines: Array) -> None:
    """Filter down the columns and along the rows by a symmetric kernel, mirroring at the edges.

    `taps` runs from the centre outwards, to at most WIDTH. `lines` is working space, for two rows with their halos.
    """
    n_images, height, width = plane.shape
    above, below = scratch(1, len(taps), np.intp)[0], scratch(1, len(taps), np.intp)[0]
    for n in range(n_images):
        pixels = plane[n].reshape(height * width)
        for y in range(start, stop, 2):
            for k in range(len(taps)):
                above[k] = source_index(y - k, height, SYMMETRIC) * width
                below[k] = source_index(y + 1 + k, height, SYMMETRIC) * width
            _filter_two_rows(pixels, above, below, taps, width, lines)
            for row in range(y, min(y + 2, stop)):
                line = lines[row - y]
                for k in range(len(taps) - 1):
                    line[WIDTH - 1 - k], line[WIDTH + width + k] = line[WIDTH + k], line[WIDTH + width - 1 - k]
                if width >= _WIDE:
                    _filter_wide_line(line, taps, out[n, row])
                else:
                    _filter_narrow_line(line, taps, out[n, row])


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
