"""k-means, with the same result every time."""

import numpy as np

from .._engine.libraries import serial_k_means
from .._shared.types import Array


def k_means(points: Array, count: int) -> Array:
    """So many centres. If there are fewer distinct points, some are repeated."""
    from sklearn.cluster import KMeans

    if len(np.unique(points.sum(axis=1))) <= count and len(distinct := np.unique(points, axis=0)) <= count:
        return np.resize(distinct, (count, points.shape[1]))
    with serial_k_means():
        return KMeans(count, n_init=1, max_iter=20, random_state=0).fit(points.astype(np.float64)).cluster_centers_
