"""An image's cells, with their features in the forms that the stages need."""

import math

import numpy as np
from scipy import linalg

from ..._engine.filters import smooth
from ..._shared.types import Array

# Lengths are in cells.
_WINDOW_SIGMA, _NEARBY = 3, 5  # Windows this far apart hardly overlap, but are mostly of one texture.
_LOCAL_SIGMA = 1.5
_N_DIMENSIONS = 20
_SHRINKAGE = 0.4
_SHARE_WITHIN = 0.5  # Of pairs of nearby windows. The most different are taken to straddle a border.
_MOST_SAMPLES = 8000
_CELLS_OF_FULL_WEIGHT = 128**2  # In a larger image, what counts is a region's share, and not its area.
_LEAST_SPREAD = 1e-3


class Grid:
    """The cells of an image.

    Attributes
    ----------
    features : (feature, row, column) ndarray
        Of each cell by itself.
    inside : (row, column) ndarray of bool
    windows : (dimension, row, column) ndarray
        The features of the window around each cell, in a space where one texture varies about equally in every
        direction, and only the directions in which the image varies most are kept.
    samples : ndarray of int
        The flat indices of the cells that statistics are taken from.
    sample_weight : float
        The cells that each stands for.
    local : (sample, feature) ndarray
        The features of a small window around each of those.
    """

    def __init__(self, features: Array, inside: Array, wanted: Array) -> None:
        """The cells at the flat indices `wanted` will be among the samples."""
        self.features, self.inside = features, inside
        rng, candidates = np.random.default_rng(0), np.flatnonzero(inside)
        spread_out = rng.choice(candidates, min(_MOST_SAMPLES, len(candidates)), replace=False)
        self.samples = np.union1d(spread_out, wanted)
        self.sample_weight = min(len(candidates), _CELLS_OF_FULL_WEIGHT) / len(self.samples)
        for plane in features:
            plane -= plane.take(self.samples).mean()
        self.local = self._smoothed_at(self.samples, _LOCAL_SIGMA)

        height, width = inside.shape
        rows, columns = np.divmod(spread_out, width)
        below = np.minimum(rows + _NEARBY, height - 1) * width + columns
        beside = rows * width + np.minimum(columns + _NEARBY, width - 1)
        here, *nearby = np.split(self._smoothed_at(np.concatenate([spread_out, below, beside]), _WINDOW_SIGMA), 3)
        whitening = _whitening(np.concatenate([each - here for each in nearby]))
        axes = linalg.eigh((whitened := here @ whitening).T @ whitened)[1][:, -_N_DIMENSIONS:]
        self.windows = smooth(self.project(whitening @ axes), _WINDOW_SIGMA)

    def _smoothed_at(self, cells: Array, sigma: float) -> Array:
        return np.array([smooth(plane, sigma).take(cells) for plane in self.features], np.float64).T

    def project(self, axes: Array) -> Array:
        """A plane for each column of `axes`."""
        flat = self.features.reshape(len(self.features), -1)
        return (axes.T.astype(np.float32) @ flat).reshape(-1, *self.inside.shape)

    def windows_at(self, cells: Array) -> Array:
        return self.windows.reshape(len(self.windows), -1).take(cells, axis=1).T.astype(np.float64)


def _whitening(differences: Array) -> Array:
    """The matrix that gives the differences within textures a variance of about 1 in every direction."""
    spreads = np.sqrt(np.mean(differences**2, axis=0)) + _LEAST_SPREAD
    differences = differences / spreads
    # The first choice of pairs is by plain distance, since whitening by all would hide borders where they are common.
    whitening = np.eye(len(spreads))
    for _ in range(2):
        sizes = np.square(differences @ whitening).sum(axis=1)
        within = differences[np.argsort(sizes, kind="stable")[: math.ceil(_SHARE_WITHIN * len(sizes))]]
        variances, axes = linalg.eigh(within.T @ within / len(within))
        whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + _LEAST_SPREAD)
    return whitening / spreads[:, None]
