"""Filters and sums on *planes*: stacks of float32 images whose rows are whole vectors of WIDTH lanes.

A filter works on some rows of every image, so that threads can share a plane.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .jit import helper, kernel
from .padding import SYMMETRIC, source_index
from .simd import Array, Vector, absolute, cast, full, load, multiply_add, scratch, store, total, where

WIDTH = 16


class Sites(NamedTuple):
    """The pixels of a plane that are measured."""

    rows: Array
    left: int
    inside: Array  # With axes (image, one of those rows, column from `left`) in whole vectors. 0 leaves a pixel out.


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
def convolve(pairs: Array, plane: Array, taps: Array, out: Array, lines: Array) -> None:
    """Filter down the columns and along the rows by a symmetric kernel, mirroring at the edges.

    It makes each row that `pairs` lists, and the one below. `taps` runs from the centre outwards, to at most WIDTH.
    `lines` is working space, for two rows with their halos.
    """
    n_images, height, width = plane.shape
    above, below = scratch(1, len(taps), np.intp)[0], scratch(1, len(taps), np.intp)[0]
    for n in range(n_images):
        pixels = plane[n].reshape(height * width)
        for y in pairs:
            for k in range(len(taps)):
                above[k] = source_index(y - k, height, SYMMETRIC) * width
                below[k] = source_index(y + 1 + k, height, SYMMETRIC) * width
            _filter_two_rows(pixels, above, below, taps, width, lines)
            for row in range(y, min(y + 2, height)):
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
def moments(plane: Array, other: Array, factor: float, sites: Sites, out: Array) -> None:
    """Add to `out[:, image]` the sums of `plane + factor * other`, of its magnitude and of its square."""
    rows, left, inside = sites
    for n in range(len(inside)):
        for i in range(len(rows)):
            values = sizes = squares = full(0, plane, WIDTH)
            for x in range(0, inside.shape[2], WIDTH):
                at = (n, rows[i], left + x)
                value = multiply_add(load(other, at, WIDTH), factor, load(plane, at, WIDTH))
                value = where(load(inside, (n, i, x), WIDTH) != 0, value, 0)
                values, sizes, squares = values + value, sizes + absolute(value), squares + value * value
            out[0, n] += row_total(values)
            out[1, n] += row_total(sizes)
            out[2, n] += row_total(squares)


@kernel
def spectral_power(pairs: Array, sources: Array, out: Array) -> None:
    """For each image, the power of the complex numbers at these flat indices. Each is a pair of floats."""
    for n in range(len(out)):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                real, imaginary = pairs[n, sources[y, x], 0], pairs[n, sources[y, x], 1]
                out[n, y, x] = real * real + imaginary * imaginary


@kernel
def wiener_gains(power: Array, halo: int, noise_powers: Array, spectra: Array) -> None:
    """Scale each frequency by the share of its power that is not noise. The powers have a halo."""
    for n in range(len(spectra)):
        floor = np.float32(noise_powers[n])
        for y in range(spectra.shape[1]):
            powers, pairs = power[n, y + halo, halo:], spectra[n, y]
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
def normalised_convolution(
    patch: Array,
    belief: Array,
    steps: tuple[Array, ...],
    least_support: float,
    estimate: Array,
    work: Array,
    lines: Array,
) -> None:
    """Refine an estimate of a patch from its pixels of belief 0, and then blend it with the patch by the belief.

    Each step smooths what the estimate leaves over by its own taps. `work` holds four planes of one image.
    """
    height, width = patch.shape
    survives, residual, support, correction = work[0], work[1], work[2], work[3]
    pairs = scratch(1, (height + 1) // 2, np.intp)[0]
    for i in range(len(pairs)):
        pairs[i] = 2 * i
    for y in range(height):
        for x in range(0, width, WIDTH):
            store(survives, (0, y, x), load(belief, (y, x), WIDTH) == 0)
    for step in range(len(steps)):
        if step == 0 or steps[step][0] != steps[step - 1][0]:
            convolve(pairs, survives, steps[step], support, lines)
        weighted_gap(patch, estimate, survives[0], residual[0])
        convolve(pairs, residual, steps[step], correction, lines)
        for y in range(height):
            for x in range(0, width, WIDTH):
                ratio = load(correction, (0, y, x), WIDTH) / (load(support, (0, y, x), WIDTH) + least_support)
                store(estimate, (y, x), load(estimate, (y, x), WIDTH) + ratio)
    for y in range(height):
        for x in range(0, width, WIDTH):
            lost = load(belief, (y, x), WIDTH)
            store(estimate, (y, x), (1 - lost) * load(patch, (y, x), WIDTH) + lost * load(estimate, (y, x), WIDTH))
