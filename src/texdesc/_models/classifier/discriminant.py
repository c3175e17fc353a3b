"""Linear discriminant analysis, with the nearest example of each class in place of its mean."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from ..._shared.types import Array
from ...io.archives import check_shapes

# These were chosen on the even-numbered classes of TC10 and USPTex, and on NEU and KTH-TIPS.
_PULL = 0.4  # Each example moves this share of the way to its class's mean, which takes off some of its own noise.
_MOST_AXES_BETWEEN_CLASSES = 256
_AXES_WITHIN_CLASSES = (
    24  # With few classes, their means alone would span too little to notice an image of an unknown class.
)
_ROWS_FOR_AXES = 500
_LEAST_SCATTER = 1e-3  # Of a row about its class's mean, where a descriptor's whole variance is 1.
_DISTANCES_AT_ONCE = 2**24  # It bounds the memory.
_TINY = 1e-6  # A few times the rounding of float32.


class Discriminant(NamedTuple):
    """A space in which classes are compact and far apart, and the training examples in it."""

    axes: Array  # (feature, axis)
    examples: Array  # (example, axis), in the order of their classes.
    first_examples: Array  # Of each class.
    means: Array  # (class, feature)
    scatters: Array  # For each class, the mean squared distance of its rows from its mean.

    @classmethod
    def fit(cls, rows: Array, classes: Array, pull: float = _PULL) -> "Discriminant":
        """`classes` must hold each number from 0 to its greatest."""
        sizes = np.bincount(classes)
        averaging = sparse.csr_array((1 / sizes[classes], (classes, np.arange(len(rows)))), dtype=np.float32)
        means = averaging @ rows
        residuals = means[classes]
        np.subtract(rows, residuals, out=residuals)
        own_scatters = averaging @ np.einsum("ij,ij->i", residuals, residuals)
        scatter = max(float(own_scatters[classes].mean()), _LEAST_SCATTER)

        between = _principal_axes(means - means.mean(axis=0), min(len(means) - 1, _MOST_AXES_BETWEEN_CLASSES))
        within = _principal_axes(residuals[:: len(rows) // _ROWS_FOR_AXES + 1], _AXES_WITHIN_CLASSES)
        directions = np.concatenate([between, within]).T
        # The covariance within classes is shrunk by adding its own mean variance.
        axes = _solve_covariance(residuals, scatter / rows.shape[1], directions)
        variances, turn = linalg.eigh((directions.T @ axes).astype(np.float64))
        is_distinct = variances > _TINY * variances[-1]
        axes = axes @ (turn[:, is_distinct] / np.sqrt(variances[is_distinct])).astype(np.float32)

        examples = rows @ axes - pull * (residuals @ axes)
        # A small class borrows from the scatter of all.
        scatters = ((sizes - 1) * own_scatters + scatter) / sizes
        return cls(axes, examples[np.argsort(classes, kind="stable")], np.cumsum(sizes) - sizes, means, scatters)

    def check(self, n_features: int, n_classes: int) -> None:
        """Raise an error unless the parts of a loaded discriminant fit each other."""
        shapes = {"axes": (n_features, self.examples.shape[1]), "means": (n_classes, n_features)}
        check_shapes(self._asdict(), shapes | {"first_examples": (n_classes,), "scatters": (n_classes,)})
        if self.first_examples[0] != 0 or (np.diff(self.first_examples, append=len(self.examples)) <= 0).any():
            raise ValueError("some class has no example")

    def squared_distances(self, rows: Array) -> Array:
        """From each row to the nearest example of each class."""
        points, lengths = rows @ self.axes, np.square(self.examples).sum(axis=1)
        step = _DISTANCES_AT_ONCE // len(self.examples) + 1
        nearest = [
            np.minimum.reduceat(lengths - 2 * points[start : start + step] @ self.examples.T, self.first_examples, 1)
            for start in range(0, len(points), step)
        ]
        return np.maximum(np.concatenate(nearest) + np.square(points).sum(axis=1, keepdims=True), _TINY, dtype=float)

    def nonconformity(self, rows: Array, squared_distances: Array) -> Array:
        """The logarithm of each row's distance from its nearest class: the mean of that here and in all features."""
        nearest = squared_distances.argmin(axis=1)
        in_all_features = np.square(rows - self.means[nearest]).sum(axis=1) / self.scatters[nearest]
        return (np.log(squared_distances.min(axis=1)) + np.log(in_all_features + _TINY)) / 4


def _principal_axes(rows: Array, count: int) -> Array:
    return randomized_svd(rows, max(min(count, *rows.shape), 1), n_iter=1, random_state=0)[2]


def _solve_covariance(residuals: Array, ridge: float, vectors: Array) -> Array:
    """The vectors, divided by the covariance of the residuals with `ridge` added to its diagonal."""
    n_rows, n_features = residuals.shape
    # With fewer rows than features, Woodbury's identity gives a smaller system.
    is_wide = n_rows < n_features
    system = residuals @ residuals.T if is_wide else residuals.T @ residuals
    system[np.diag_indices_from(system)] += n_rows * ridge
    factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    if is_wide:
        return (vectors - residuals.T @ linalg.cho_solve(factor, residuals @ vectors, check_finite=False)) / ridge
    return n_rows * linalg.cho_solve(factor, vectors, check_finite=False)
