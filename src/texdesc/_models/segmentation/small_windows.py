"""Dividing an image into things too small to have a texture's regions: dots, grains and thin lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._engine.filters import smooth
from ..._shared.types import Array
from ...io.picture import Picture
from ..cells import in_whole_cells
from ..clusters import k_means
from ..pixels.exposure import find_range, standardise
from ..pixels.features import FINE_SIGMAS, Jet, log_contrast

#: Those that are tried, in pixels.
WINDOWS = (5, 10, 20)

# These were chosen on the micrographs that docs/segment.md names.
_SIGMAS_A_WINDOW = 4
_MOST_SAMPLES = 5000
_MOST_COUNTED = 6
_LEAST_STEP = 1e-3


class Clusters(NamedTuple):
    window: int
    gains: Array  # For each plane.
    centres: Array
    clarity: float  # The mean silhouette of the samples, by their distances from the centres.


def cluster_pixels(sample: Picture, inside: Array, count: int | None, windows: Sequence[int]) -> Array:
    """Each pixel's cluster, from 0, with the window and the count that give the clearest ones."""
    channels = np.atleast_3d(sample.pixels)
    padded = in_whole_cells(standardise(channels, find_range(channels, inside)), "symmetric")
    tones = np.ascontiguousarray(np.moveaxis(padded, -1, 0))
    slopes = np.array([Jet.of(tones.mean(axis=0), sigma).slope for sigma in FINE_SIGMAS])
    positions = np.flatnonzero(inside)
    rows, columns = np.divmod(np.random.default_rng(0).choice(positions, _MOST_SAMPLES), inside.shape[1])

    def planes_for(window: int) -> list[Array]:
        sigma = window / _SIGMAS_A_WINDOW
        # A contrast needs a window that holds several of its waves.
        contrasts = [slope for slope, own in zip(slopes, FINE_SIGMAS, strict=True) if 2 * own < sigma]
        return [*smooth(tones, sigma), *(log_contrast(smooth(slope, sigma)) for slope in contrasts)]

    def candidates(window: int) -> list[Clusters]:
        planes = planes_for(window)
        here = np.column_stack([plane[rows, columns] for plane in planes])
        beside = np.column_stack([plane[rows, (columns + window // 2) % inside.shape[1]] for plane in planes])
        gains = 1 / (np.median(np.abs(beside - here), axis=0) + _LEAST_STEP)  # What varies within a thing counts less.
        return [
            _cluster(here * gains, each, window, gains) for each in ([count] if count else range(2, _MOST_COUNTED + 1))
        ]

    best = max((each for window in windows for each in candidates(window)), key=lambda each: each.clarity)
    planes = planes_for(best.window)
    nearest, least = np.zeros(padded.shape[:2], np.int16), np.full(padded.shape[:2], np.inf, np.float32)
    for number, centre in enumerate(best.centres.astype(np.float32)):
        distances = sum(
            np.square(plane * gain - at) for plane, gain, at in zip(planes, best.gains, centre, strict=True)
        )
        nearest[distances < least] = number
        np.minimum(least, distances, out=least)
    return nearest[: inside.shape[0], : inside.shape[1]]


def _cluster(points: Array, count: int, window: int, gains: Array) -> Clusters:
    centres = k_means(points, count)
    distances = np.sort(np.linalg.norm(points[:, None] - centres, axis=-1), axis=1)
    own, next_nearest = distances[:, 0], distances[:, min(1, count - 1)]
    return Clusters(window, gains, centres, float(np.mean(1 - own / (next_nearest + _LEAST_STEP))))
