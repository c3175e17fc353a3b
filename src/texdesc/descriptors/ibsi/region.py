"""One region's matrices, and each family's features from them. Families that need the same pass share it."""

import functools
import math

import numpy as np

from ..._kernels import cooccurrence, matrices
from ..._shared.types import Array
from .levels import LevelImage


def _shared_names(small: str, large: str, low: str, high: str, j: str, share: str, spread: str) -> list[str]:
    """The initiative's tags for the 16 features, from each family's own letters."""
    emphases = [f"{small}e", f"{large}e", low, high]
    emphases += [f"{size}{tone}ge" for size in (small, large) for tone in "lh"]
    return [
        *emphases,
        "glnu",
        "glnu_norm",
        f"{j}nu",
        f"{j}nu_norm",
        f"{share}_perc",
        "gl_var",
        f"{spread}_var",
        f"{spread}_entr",
    ]


#: Those of each family. `Region` has a method of its name.
FEATURES = {
    "glcm": cooccurrence.FEATURES,
    "glrlm": _shared_names("sr", "lr", "lgre", "hgre", "rl", "r", "rl"),
    "glszm": _shared_names("sz", "lz", "lgze", "hgze", "zs", "z", "zs"),
    "gldzm": _shared_names("sd", "ld", "lgze", "hgze", "zd", "z", "zd"),
    "ngtdm": ["coarseness", "contrast", "busyness", "complexity", "strength"],
    "ngldm": [*_shared_names("ld", "hd", "lgce", "hgce", "dc", "dc", "dc"), "dc_energy"],
}


def count_pairs(grid: LevelImage, distance: int, n_layers: int | None = None) -> Array:
    """The co-occurrence matrix of each direction, for the pairs that begin in the first layers within the margin."""
    steps, flat = distance * grid.steps, grid.levels.ravel()
    start, stop = steps[-1], len(flat) - steps[-1]
    stop = stop if n_layers is None else min(stop, (distance + n_layers) * grid.levels[0].size)
    counts = np.zeros((len(steps), grid.n_levels + 1, grid.n_levels + 1), np.uint32)
    matrices.count_pairs(flat, start, stop, tuple(steps.tolist()), counts)
    return counts[:, 1:, 1:].astype(np.float64)


def haralick(counts: Array, n_levels: Array, merge: bool) -> Array:
    """From counts with the axes (image, cell, direction, level, level)."""
    counts = counts.sum(axis=2, keepdims=True) if merge else counts
    features = np.zeros((*counts.shape[:2], len(cooccurrence.FEATURES)))
    cooccurrence.haralick(counts, n_levels, features)
    return features


class Region:
    """A grid of levels with a margin of 1, of which some voxel counts.

    Its `outline` is the mask before `value_range` took anything out, or None for all of the grid.
    """

    def __init__(self, grid: LevelImage, outline: Array | None, merge: bool) -> None:
        self._grid, self._outline, self._merge = grid, outline, merge
        self._levels, self._steps = grid.levels.ravel(), grid.steps
        self._n_voxels = int(np.count_nonzero(grid.levels))
        self._js = np.arange(max(*grid.levels.shape, 2 * len(self._steps) + 2))

    def _new_matrix(self, n_rows: int) -> Array:
        return np.zeros((n_rows, self._grid.n_levels + 1), np.uint32)

    def _measure(self, matrix: Array, js: Array) -> tuple[Array, float]:
        features = np.zeros(matrices.N_SHARED_FEATURES)
        return features, matrices.measure_matrix(matrix, js, self._n_voxels, features)

    def glcm(self) -> Array:
        return haralick(count_pairs(self._grid, 1)[None, None], np.array([self._grid.n_levels]), self._merge)[0, 0]

    def glrlm(self) -> Array:
        features = np.zeros(matrices.N_SHARED_FEATURES)
        counts = np.zeros((1 if self._merge else len(self._steps), len(self._js), self._grid.n_levels + 1), np.uint32)
        matrices.measure_runs(self._levels, self._steps, self._n_voxels, self._merge, counts, self._js, features)
        return features

    @functools.cached_property
    def _zones(self) -> tuple[Array, Array, Array]:
        """The matrix by size, the size of each of its rows, and the matrix by distance."""
        shape = self._grid.levels.shape
        depths = np.zeros(shape, np.uint16)
        depths[(slice(1, -1),) * len(shape)] = (
            min(shape) if self._outline is None else self._outline * np.uint16(min(shape))
        )
        matrices.find_depths(depths.ravel(), self._grid.strides)
        most_sizes = math.isqrt(2 * self._n_voxels) + 2  # Zones of 1, 2, 3 and so on voxels would use up all.
        sizes, by_size, by_depth = (
            np.zeros(most_sizes, np.intp),
            *map(self._new_matrix, (most_sizes, min(shape) // 2 + 1)),
        )
        queue, row_of_size = np.zeros((2, self._n_voxels + 1), np.uint32)
        n_rows = matrices.count_zones(
            self._levels.copy(), self._steps, depths.ravel(), queue, row_of_size, sizes, by_size, by_depth
        )
        return by_size[:n_rows], sizes, by_depth

    def glszm(self) -> Array:
        by_size, sizes, _ = self._zones
        return self._measure(by_size, sizes)[0]

    def gldzm(self) -> Array:
        _, _, by_depth = self._zones
        return self._measure(by_depth, self._js)[0]

    @functools.cached_property
    def _neighbours(self) -> tuple[Array, Array, Array]:
        dependences = self._new_matrix(2 * len(self._steps) + 2)
        counts, differences = np.zeros((2, self._grid.n_levels + 1))
        matrices.count_neighbours(self._levels, self._steps, dependences, counts, differences)
        return dependences, counts, differences

    def ngtdm(self) -> Array:
        _, counts, differences = self._neighbours
        features = np.zeros(len(FEATURES["ngtdm"]))
        matrices.measure_tone_differences(counts, differences, features)
        return features

    def ngldm(self) -> Array:
        dependences, _, _ = self._neighbours
        features, energy = self._measure(dependences, self._js)
        return np.concatenate([features, [energy]])
