"""An image's cells, with their features in the forms that the stages need."""

import functools
import math

import numpy as np
from scipy import linalg

from ..._engine.filters import smooth
from ..._shared.types import Array

# These were chosen on the mosaics that docs/segment.md names.
# Lengths are in the cells that the features were measured in.
_WINDOW_SIGMA, _NEARBY = 3, 5  # Windows this far apart hardly overlap, but are mostly of one texture.
_LOCAL_SIGMA = 1.5
_N_DIMENSIONS = 20
_SHRINKAGE = 0.4
_SHARE_WITHIN = 0.5  # Of pairs of nearby windows. The most different are taken to straddle a border.
_MOST_SAMPLES = 2500
_CELLS_OF_FULL_WEIGHT = 128**2  # In a larger image, what counts is a region's share, and not its area.
_LEAST_SPREAD = 1e-3


class CellGrid:
    """The cells of an image.

    Attributes
    ----------
    features : (feature, row, column) ndarray
        Of each cell by itself.
    inside : (row, column) ndarray of bool
    zoom : int
        The side of a cell, in those that the features were measured in.
    samples : ndarray of int
        The flat indices of the cells that statistics are taken from.
    sample_weight : float
        The cells that each stands for.
    local : (sample, feature) ndarray
        The features of a small window around each of those.
    """

    def __init__(self, features: Array, inside: Array, wanted: Array, zoom: int = 1) -> None:
        """The cells at the flat indices `wanted` will be among the samples."""
        self.features, self.inside, self.zoom = features, inside, zoom
        rng, candidates = np.random.default_rng(0), np.flatnonzero(inside)
        self._spread_out = rng.choice(candidates, min(_MOST_SAMPLES, len(candidates)), replace=False)
        self.samples = np.union1d(self._spread_out, wanted)
        self.share_of_full_weight = min(len(candidates) * zoom**2 / _CELLS_OF_FULL_WEIGHT, 1)
        self.sample_weight = self.share_of_full_weight * _CELLS_OF_FULL_WEIGHT / len(self.samples)
        for plane in features:
            plane -= plane.take(self.samples).mean()
        self.local = self._smoothed_at(self.samples, _LOCAL_SIGMA)

    @functools.cached_property
    def windows(self) -> Array:
        """The features of the window around each cell, with axes (dimension, row, column).

        In their space one texture varies about equally in every direction, and only the directions in which the image
        varies most are kept.
        """
        (height, width), apart = self.inside.shape, self.length(_NEARBY)
        rows, columns = np.divmod(self._spread_out, width)
        below = np.minimum(rows + apart, height - 1) * width + columns
        beside = rows * width + np.minimum(columns + apart, width - 1)
        here, *nearby = np.split(self._smoothed_at(np.concatenate([self._spread_out, below, beside]), _WINDOW_SIGMA), 3)
        whitening = _whitening(np.concatenate([each - here for each in nearby]))
        whitened = here @ whitening
        axes = linalg.eigh(whitened.T @ whitened)[1][:, -_N_DIMENSIONS:]
        return self.smooth(self.project(whitening @ axes), _WINDOW_SIGMA)

    @functools.cached_property
    def sampled_windows(self) -> Array:
        return self.windows.reshape(len(self.windows), -1).take(self.samples, axis=1).T.copy()

    def length(self, cells: int) -> int:
        return math.ceil(cells / self.zoom)

    def smooth(self, planes: Array, sigma: float) -> Array:
        return smooth(planes, sigma / self.zoom)

    def _smoothed_at(self, cells: Array, sigma: float) -> Array:
        return np.array([self.smooth(plane, sigma).take(cells) for plane in self.features]).T.copy()

    def project(self, axes: Array) -> Array:
        """A plane for each column of `axes`."""
        flat = self.features.reshape(len(self.features), -1)
        return (axes.T.astype(np.float32) @ flat).reshape(-1, *self.inside.shape)


def _whitening(differences: Array) -> Array:
    """The matrix that gives the differences within textures a variance of about 1 in every direction."""
    spreads = np.sqrt(np.mean(differences**2, axis=0)) + _LEAST_SPREAD
    differences = differences / spreads
    # The first choice of pairs is by plain distance, since whitening by all would hide borders where they are common.
    whitening = np.eye(len(spreads), dtype=np.float32)
    for _ in range(2):
        sizes = np.square(differences @ whitening).sum(axis=1)
        within = differences[np.argsort(sizes, kind="stable")[: math.ceil(_SHARE_WITHIN * len(sizes))]]
        variances, axes = linalg.eigh(within.T @ within / len(within))
        whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + _LEAST_SPREAD)
    return whitening / spreads[:, None]
