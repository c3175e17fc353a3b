"""k-means, with the same result every time."""

import numpy as np

from .._shared.types import Array


def k_means(points: Array, count: int) -> Array:
    """So many centres. If there are fewer distinct points, some are repeated."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    distinct = np.unique(points, axis=0)
    if len(distinct) <= count:
        return np.resize(distinct, (count, points.shape[1]))
    with threadpool_limits(1, "openmp"):  # Threads would add in another order each time.
        return KMeans(count, n_init=1, max_iter=20, random_state=0).fit(points.astype(np.float64)).cluster_centers_
