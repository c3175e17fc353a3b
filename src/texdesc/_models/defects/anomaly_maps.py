"""Anomaly maps, in each of which more is worse, and a few numbers for the image as a whole."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..._engine.filters import smooth
from ..._kernels.marks import N_MARKS
from ..._shared.types import Array
from ...io.picture import Picture
from .. import gabor
from ..cells import CELL, in_whole_cells, reduce_cells
from .features import (
    MARK_SCALES,
    N_ANGLES,
    SQUARE,
    TONE_SIGMAS,
    WINDOW_SIGMAS,
    by_square,
    measure,
    medians,
    squares_of,
)

# These were chosen on the surfaces that docs/defects.md names.
_STAIN_SIGMAS, _SHADING_SIGMA = (0.9, 3), 5  # In squares.
_ENERGY_POWER = 0.3
_MARK_REACHES = [reach + sigma for sigma, reach in MARK_SCALES]

# The least that counts as usual, even on a flawless surface. These are logarithms, and so about shares.
_LEAST_MARK, _LEAST_ENERGY, _LEAST_TONE = 0.015, 0.5, 0.025
# How far a whole image may drift from good ones that are all alike. Focus changes the energy of the finest scales most.
_EXPOSURE_DRIFT, _HUE_DRIFT, _ENERGY_DRIFTS = math.log(2), 0.15, (3.5, 2, 1.5, 1.5)


class Family(NamedTuple):
    """Maps of one kind, which share what is learnt of their variance."""

    maps: Array  # With axes (map, row of squares, column).
    least: float
    reaches: Sequence[float]  # How far each looks, in pixels.


class AnomalyMaps(NamedTuple):
    maps: Array  # Those of all families. They are -inf where they do not count.
    overall: Array  # The exposure, the typical energy of each filter, and the typical hues.
    kinds: "MapKinds"

    @classmethod
    def of(cls, sample: Picture, black: float, usual_overall: Array | None = None) -> "AnomalyMaps":
        """`usual_overall` is the good images' `overall`, if that is known."""
        counted = squares_of(sample)
        features = measure(sample, black, counted)
        narrow, wide = map(by_square, features.energies)
        sharp, broad = (by_square(smooth(features.tones, sigma)) for sigma in TONE_SIGMAS)
        marks = Family(features.marks, _LEAST_MARK, np.repeat(_MARK_REACHES, N_MARKS).tolist())
        overall = np.append(features.exposure, medians(np.concatenate([wide, broad[1:]]), counted))
        shifts = np.zeros(len(wide), np.float32)
        if usual_overall is not None and sample.mask is not None and not sample.mask.all():
            # A mask may select a part that is not typical of the surface, as if sharpness varies across it.
            shifts[:] = (usual_overall - overall)[1 : 1 + len(wide)]
        energies = _either_way(_energies(narrow, wide), counted, np.tile(shifts, len(WINDOW_SIGMAS))[:, None, None])
        tones = _either_way(_tones(sharp, broad), counted, np.zeros(1, np.float32))
        # Tolerances take logarithms, and these are logarithms already. A power keeps great changes apart from small.
        np.divide(np.expm1(_ENERGY_POWER * energies.maps), _ENERGY_POWER, out=energies.maps)

        families = marks, energies, tones
        maps, lengths = np.concatenate([each.maps for each in families]), [len(each.maps) for each in families]
        if sample.mask is not None:
            needed = np.concatenate([each.reaches for each in families])[:, None, None]
            maps[_clearances(sample.mask) <= needed] = -np.inf
        maps[:, ~counted] = -np.inf
        drifts = [_EXPOSURE_DRIFT, *np.repeat(_ENERGY_DRIFTS, N_ANGLES), *[_HUE_DRIFT] * len(broad[1:])]
        least = np.repeat(np.array([each.least for each in families], np.float32), lengths)
        return cls(maps, overall, MapKinds(np.repeat(range(len(families)), lengths), least, np.array(drifts)))


class MapKinds(NamedTuple):
    """What is known of the maps whatever the image."""

    families: Array  # A number for each map.
    least: Array  # For each map.
    drifts: Array  # For each overall number.


def _energies(narrow: Array, wide: Array) -> Family:
    reaches = [3 * sigma * CELL + 2 / frequency for sigma in WINDOW_SIGMAS for frequency, _ in gabor.SCALES]
    return Family(np.concatenate([narrow, wide]), _LEAST_ENERGY, np.repeat(reaches, N_ANGLES).tolist())


def _tones(sharp: Array, broad: Array) -> Family:
    """The brightness and the hues, and how they differ from their surroundings."""
    stain, around, shading = (
        ndimage.gaussian_filter(sharp, (0, each, each)) for each in (*_STAIN_SIGMAS, _SHADING_SIGMA)
    )
    sigmas = [*np.multiply(TONE_SIGMAS, CELL), _STAIN_SIGMAS[1] * SQUARE, _SHADING_SIGMA * SQUARE]
    reaches = 2 * np.repeat(sigmas, len(sharp))
    return Family(np.concatenate([sharp, broad, stain - around, broad - shading]), _LEAST_TONE, reaches.tolist())


def _either_way(family: Family, counted: Array, shifts: Array) -> Family:
    """The rises and then the falls, beyond both what is typical of the image and that plus the `shifts`."""
    changes = family.maps - medians(family.maps, counted)
    rises, falls = changes - np.maximum(shifts, 0), np.minimum(shifts, 0) - changes
    return Family(np.concatenate([rises, falls]), family.least, [*family.reaches] * 2)


def _clearances(mask: Array) -> Array:
    """For each square, about how far its pixels lie from any outside the mask. The mirror image there is no surface."""
    is_inside = reduce_cells(in_whole_cells(mask, "symmetric", SQUARE), SQUARE, np.minimum)
    if is_inside.all():
        return np.full(is_inside.shape, np.inf)
    return np.asarray((ndimage.distance_transform_edt(is_inside) - 0.5) * SQUARE)
