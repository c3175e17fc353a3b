"""What the detector measures in each square of an image."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._engine.boxes import Box
from ..._engine.filters import smooth
from ..._kernels.marks import N_MARKS, strongest_marks
from ..._shared.types import Array
from ...io.picture import Picture
from .. import gabor
from ..cells import (
    CELL,
    HALO,
    cell_maxima,
    cell_means,
    grey_and_channels,
    in_whole_cells,
    map_tiles,
    reduce_cells,
    shape_in_cells,
)

#: The side of the squares that get a score.
SQUARE = 2 * CELL

_DARK = 0.06  # Of the mean. It keeps the logarithm from magnifying the noise near black.
_N_ANGLES = 4
_N_ENERGIES = _N_ANGLES * len(gabor.SCALES)
#: The features that hold the energies of the two finest scales in the wider window.
FINE_DETAIL = slice(_N_ENERGIES, _N_ENERGIES + 2 * _N_ANGLES)
_MARK_SCALES = ((1, 2), (2, 6), (4, 12))  # The σ of the smoothing, and the reach, in pixels.
_FLOOR, _LEAST_ENERGY = 0.05, 1e-9  # The first is a share of a filter's median energy.

# These lengths are in cells.
_WINDOW_SIGMAS, _TONE_SIGMAS, _CONTEXT_SIGMA, _EDGE_REACH = (1, 3), (0.75, 3), 5, 4
# What counts in the context.
_WEIGHT_OF_ENERGIES, _WEIGHT_OF_TONE, _WEIGHT_OF_EDGES = 0.5, 2, 3

_MARGIN_FADE = 96  # In pixels.
_LARGEST_MARGIN = 0.5  # Of the image.


class Squares(NamedTuple):
    """Each of these has a row for each square."""

    features: Array  # Ending with the tones.
    contexts: Array  # What kind of place it is, which a small defect hardly changes.


class Measured(NamedTuple):
    squares: Squares
    weights: Array  # With axes (row, column). 0 outside the mask and in a blank margin, and less than 1 beside that.
    has_margin: bool


class Ruler(NamedTuple):
    """How the images of one surface are measured."""

    black: float  # The value of no light.
    has_colour: bool
    fades_margins: bool

    @property
    def n_tones(self) -> int:
        return len(_TONE_SIGMAS) * (3 if self.has_colour else 1)

    def measure(self, sample: Picture) -> Measured:
        sample = sample.with_channels() if self.has_colour else sample
        padded = in_whole_cells(sample.pixels, "symmetric", SQUARE)
        grey, *channels = grey_and_channels(sample._replace(pixels=padded, mask=None))
        mask = np.ones(sample.pixels.shape[:2], bool) if sample.mask is None else sample.mask
        weights = cell_maxima(in_whole_cells(mask, "constant", SQUARE), SQUARE).astype(np.float32)
        margin = _blank_margin(grey)
        if margin is not None and self.fades_margins and (weights * ~margin).any():
            weights *= np.minimum(ndimage.distance_transform_edt(~margin) * SQUARE / _MARGIN_FADE, 1)

        energies, marks, tones = self._in_cells(grey, channels if self.has_colour else [])
        counted = np.flatnonzero(weights)
        typical = counted[:: len(counted) // 2000 + 1]
        windows = [smooth(energies, sigma) for sigma in _WINDOW_SIGMAS]
        floors = _FLOOR * np.median(_by_square(windows[0])[typical], axis=0) + _LEAST_ENERGY
        for each in windows:
            np.log(np.add(each, floors[:, None, None], out=each), out=each)
        tones[0] -= np.median(_by_square(tones[:1])[typical])  # Exposure is no defect.
        features = [*map(_by_square, windows), cell_maxima(marks, 2).reshape(len(marks), -1).T]
        features += [_by_square(smooth(tones, sigma)) for sigma in _TONE_SIGMAS]
        return Measured(Squares(np.hstack(features), _contexts(windows[0], tones[:1])), weights, margin is not None)

    def _in_cells(self, grey: Array, channels: list[Array]) -> list[Array]:
        """The energies, the marks and the tones of the image's logarithm, in which lighting only adds a constant."""
        level = max(float(grey[::3, ::3].mean(dtype=np.float64)) - self.black, 0) or 1.0

        def logarithm(channel: Array, patch: Box) -> Array:
            light = np.subtract(patch.copy_from(channel), self.black, dtype=np.result_type(channel, np.float32))
            return np.log(np.maximum(light / level, 0).astype(np.float32, copy=False) + np.float32(_DARK))

        def measure_patch(patch: Box) -> Array:
            plane, *colours = (logarithm(channel, patch) for channel in (grey, *channels))
            tones = np.array([cell_means(each) for each in (plane, *(each - colours[1] for each in colours[::2]))])
            return np.concatenate([gabor.energies(plane, _N_ANGLES), _marks(plane), tones])

        n_marks = N_MARKS * len(_MARK_SCALES)
        out = np.empty((_N_ENERGIES + n_marks + (3 if channels else 1), *shape_in_cells(grey.shape)), np.float32)
        return np.split(map_tiles(measure_patch, grey.shape, out), [_N_ENERGIES, _N_ENERGIES + n_marks])


def _marks(plane: Array) -> Array:
    columns = np.full((len(_MARK_SCALES), N_MARKS, len(plane) // CELL, plane.shape[1]), -np.inf, np.float32)
    for (sigma, reach), out in zip(_MARK_SCALES, columns, strict=True):
        strongest_marks(smooth(plane, sigma), reach, HALO, CELL, out)
    cells = functools.reduce(np.maximum, (columns[..., k::CELL] for k in range(CELL)))
    return cells.reshape(-1, *shape_in_cells(plane.shape))


def _by_square(planes: Array) -> Array:
    """From planes of cells to a row for each square."""
    return cell_means(planes, SQUARE // CELL).reshape(len(planes), -1).T


def _contexts(log_energies: Array, tone: Array) -> Array:
    """The surroundings' energy by scale and by direction, their tone, and how near the image's edge is."""
    by_filter = log_energies.reshape(-1, _N_ANGLES, *tone.shape[1:])
    by_scale, by_angle = by_filter.mean(axis=1), by_filter.mean(axis=0)
    planes = [_WEIGHT_OF_ENERGIES * by_scale, _WEIGHT_OF_ENERGIES * (by_angle - by_angle.mean(axis=0))]
    around = smooth(np.concatenate([*planes, _WEIGHT_OF_TONE * tone]), _CONTEXT_SIGMA)
    depths = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in tone.shape[1:])
    near_edge = _WEIGHT_OF_EDGES * np.exp(-np.minimum.outer(*depths) / _EDGE_REACH)
    return _by_square(np.concatenate([around, near_edge[None]], dtype=np.float32))


def _blank_margin(grey: Array) -> Array | None:
    """The squares of one value along a whole side of the image, such as the background beside a web of cloth."""
    sides = (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
    if not any(grey[side].min() == grey[side].max() for side in sides):
        return None
    pieces = ndimage.label(cell_maxima(grey, SQUARE) == reduce_cells(grey, SQUARE, np.minimum))[0]
    margin = np.isin(pieces, [pieces[side][0] for side in sides if pieces[side].all()])
    return margin if 0 < margin.mean() < _LARGEST_MARGIN else None
