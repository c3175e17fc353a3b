"""SSLBP and the textons as one would write them with NumPy and SciPy alone, to time ours against."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal
from scipy.spatial.distance import cdist

from texdesc.descriptors import filter_bank


def _ring(image, n_points, radius):
    """Bilinear samples around the interior pixels."""
    windows = sliding_window_view(np.pad(image, (0, 1)), np.subtract(image.shape, 2 * radius))
    for angle in 2 * np.pi * np.arange(n_points) / n_points:
        (y, below), (x, beside) = (divmod(round(radius * (1 + v), 9), 1) for v in (-np.sin(angle), np.cos(angle)))
        (a, b), (c, d) = windows[int(y) : int(y) + 2, int(x) : int(x) + 2]
        yield (a + beside * (b - a)) * (1 - below) + (c + beside * (d - c)) * below


def _least_rotation(bits):
    n, code = len(bits), sum(bit.astype(np.uint32) << i for i, bit in enumerate(bits))
    return np.min([(code >> turn | code << n - turn) & 2**n - 1 for turn in range(n)], axis=0)


def sslbp(image, fitted):
    level, scores = image.astype(np.float64), []
    for _ in range(4):
        signs, magnitudes = [], []
        for radius in (3, 9):
            inner = level[radius:-radius, radius:-radius]
            rises, center = np.array(list(_ring(level, 24, radius))) - inner, (inner >= level.mean()) << 24
            sizes = np.abs(rises)
            signs.append(_least_rotation(rises >= 0) + center)
            magnitudes.append(_least_rotation(sizes >= sizes.mean()) + center)
        for codes, kept in zip(signs + magnitudes, np.split(fitted.patterns_, 4), strict=True):
            ordered = np.sort(codes, axis=None)
            scores.append((ordered.searchsorted(kept, "right") - ordered.searchsorted(kept)) / codes.size)
        level = ndimage.gaussian_filter(level, 2**0.25, mode="nearest", radius=4)
    return np.reshape(scores, (4, -1)).max(axis=0)


def _textons(vectors, fitted):
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = cdist(vectors * np.log1p(lengths / 0.03) / lengths, fitted.textons_, "sqeuclidean").argmin(axis=1)
    return np.bincount(nearest, minlength=len(fitted.textons_)) / len(nearest)


def vz_patch(image, fitted):
    return _textons(sliding_window_view((image - image.mean()) / image.std(), (7, 7)).reshape(-1, 49), fitted)


def vz_mr8(image, fitted):
    image = (image - image.mean()) / image.std()
    responses = np.array([signal.fftconvolve(image, each, "valid").ravel() for each in filter_bank.filters()])
    return _textons(np.vstack([np.abs(responses[:36]).reshape(6, 6, -1).max(axis=1), responses[36:]]).T, fitted)
