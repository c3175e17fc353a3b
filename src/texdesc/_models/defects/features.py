"""What the detector measures in each square of an image."""

import functools
import math
import sys
from typing import NamedTuple

import numpy as np

from ..._engine.boxes import Box
from ..._engine.filters import smooth
from ..._kernels.marks import N_MARKS, strongest_marks
from ..._shared.types import Array
from ...io.depth import sample_of
from ...io.picture import Picture
from .. import gabor
from ..cells import CELL, HALO, cell_maxima, cell_means, grey_and_channels, in_whole_cells, map_tiles, shape_in_cells

#: The side of the squares that get a score.
SQUARE = 2 * CELL
N_ANGLES = 4
N_ENERGIES = N_ANGLES * len(gabor.SCALES)
# These were chosen on the surfaces that docs/defects.md names.
MARK_SCALES = ((1, 2), (2, 6), (4, 12))  # The σ of the smoothing, and the reach, in pixels.
WINDOW_SIGMAS, TONE_SIGMAS = (1, 3), (0.75, 3)  # In cells.

_DARK = 0.06  # Of the mean. It keeps the logarithm from magnifying the noise near black.
_HOT_SHARE = 0.01  # The brightest pixels, which have no say in the mean.
_FLOOR, _LEAST_ENERGY = 0.05, 1e-9  # The first is a share of a filter's median energy.
_SQUARES_FOR_MEDIAN = 2000


class Features(NamedTuple):
    """Those of the image's logarithm, in which lighting only adds a constant. Rows and columns come last."""

    energies: list[Array]  # For each window, the logarithms of the Gabor filters' energies in each cell.
    marks: Array  # The strongest lines and spots in each square.
    tones: Array  # The brightness and, in colour, two hues, in each cell.
    exposure: float  # The logarithm of the mean light.


def measure(sample: Picture, black: float, counted: Array) -> Features:
    """`counted` marks the squares that tell what is typical of the image."""
    padded = sample._replace(pixels=in_whole_cells(sample.pixels, "symmetric", SQUARE), mask=None)
    grey, *channels = grey_and_channels(padded)
    values = np.sort(sample_of(grey), kind="stable")
    level = float(values.clip(max=values[-1 - int(_HOT_SHARE * len(values))]).mean(dtype=np.float64)) - black
    energies, marks, tones = _in_cells(grey, channels, black, level if level > 0 else 1.0)

    windows = [smooth(energies, sigma) for sigma in WINDOW_SIGMAS]
    floors = _FLOOR * medians(by_square(windows[0]), counted) + _LEAST_ENERGY
    for each in windows:
        np.log(np.add(each, floors, out=each), out=each)
    tones[:1] -= medians(by_square(tones[:1]), counted)
    return Features(windows, cell_maxima(marks, SQUARE // CELL), tones, math.log(max(level, sys.float_info.min)))


def squares_of(sample: Picture) -> Array:
    """The squares that hold any pixel of its mask."""
    mask = np.ones(sample.pixels.shape[:2], bool) if sample.mask is None else sample.mask
    return cell_maxima(in_whole_cells(mask, "constant", SQUARE), SQUARE)


def by_square(planes: Array) -> Array:
    return cell_means(planes, SQUARE // CELL)


def medians(planes: Array, counted: Array) -> Array:
    """That of each plane of squares, in a shape that broadcasts against it."""
    chosen = np.flatnonzero(counted)
    values = np.sort(planes.reshape(len(planes), -1).take(chosen[:: len(chosen) // _SQUARES_FOR_MEDIAN + 1], axis=1))
    return (values[:, (values.shape[1] - 1) // 2, None, None] + values[:, values.shape[1] // 2, None, None]) / 2


def _in_cells(grey: Array, channels: list[Array], black: float, level: float) -> list[Array]:
    def logarithm(channel: Array, patch: Box) -> Array:
        light = np.subtract(patch.copy_from(channel), black, dtype=np.result_type(channel, np.float32))
        return np.log(np.maximum(light / level, 0).astype(np.float32, copy=False) + np.float32(_DARK))

    def measure_patch(patch: Box) -> Array:
        plane, *colors = (logarithm(channel, patch) for channel in (grey, *channels))
        tones = np.array([cell_means(each) for each in (plane, *(each - colors[1] for each in colors[::2]))])
        return np.concatenate([gabor.energies(plane, N_ANGLES), _marks(plane), tones])

    n_marks = N_MARKS * len(MARK_SCALES)
    out = np.empty((N_ENERGIES + n_marks + (3 if channels else 1), *shape_in_cells(grey.shape)), np.float32)
    return np.split(map_tiles(measure_patch, grey.shape, out), [N_ENERGIES, N_ENERGIES + n_marks])


def _marks(plane: Array) -> Array:
    columns = np.full((len(MARK_SCALES), N_MARKS, len(plane) // CELL, plane.shape[1]), -np.inf, np.float32)
    for (sigma, reach), out in zip(MARK_SCALES, columns, strict=True):
        strongest_marks(smooth(plane, sigma), reach, HALO, CELL, out)
    cells = functools.reduce(np.maximum, (columns[..., k::CELL] for k in range(CELL)))
    return cells.reshape(-1, *shape_in_cells(plane.shape))
