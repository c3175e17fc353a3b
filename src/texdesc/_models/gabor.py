"""The energies of a bank of log-Gabor filters, in each cell."""

import functools

import numpy as np
from scipy import fft

from .._shared.types import Array
from .cells import CELL, cell_means

#: The frequency of each scale in cycles a pixel, an octave apart, and the stride at which its band can be sampled.
#: The widths let neighbouring filters cross near two thirds of their height.
SCALES = ((0.32, 2), (0.16, 4), (0.08, 4), (0.04, 4))
_LOG_WIDTH = 0.4  # The standard deviation of a filter, in the logarithm of the frequency.
_ANGULAR_WIDTH = 0.55  # And in steps from one direction to the next.


@functools.lru_cache(maxsize=64)
def _band(shape: tuple[int, int], frequency: float, stride: int, n_angles: int) -> tuple[Array, Array]:
    """For each direction, the flat indices of the part of a spectrum around its filter, and the gains there."""
    angles = np.pi * np.arange(n_angles)[:, None, None] / n_angles
    height, width = shape
    rows = np.rint(height * frequency * np.sin(angles)) + np.arange(height // stride)[:, None] - height // stride // 2
    columns = np.rint(width * frequency * np.cos(angles)) + np.arange(width // stride) - width // stride // 2
    down, across = (rows / height).astype(np.float32), (columns / width).astype(np.float32)
    off_scale = np.log(np.hypot(down, across) / np.float32(frequency) + np.float32(1e-9)) / _LOG_WIDTH
    turn = (np.arctan2(down, across) - angles.astype(np.float32) + np.pi) % (2 * np.pi) - np.pi
    gains = np.exp(-(off_scale**2 + (turn / (_ANGULAR_WIDTH * np.pi / n_angles)) ** 2) / 2) / stride**2
    # A phase moves each sample to the middle of the pixels that it stands for.
    shift = np.exp(1j * np.pi * (stride - 1) * down) * np.exp(1j * np.pi * (stride - 1) * across)
    indices = (rows % height * width + columns % width).astype(np.uint32)
    return indices, (gains * shift).astype(np.complex64)


def energies(patch: Array, n_angles: int) -> Array:
    """With axes (filter, row of cells, column of cells). The patch is float32, in whole cells, and wraps around."""
    spectrum, parts = fft.fft2(patch).ravel(), []
    for frequency, stride in SCALES:
        indices, gains = _band(patch.shape, frequency, stride, n_angles)
        band = spectrum.take(indices)
        band *= gains
        responses = fft.ifft2(band, overwrite_x=True)
        parts.append(cell_means(np.square(responses.real) + np.square(responses.imag), CELL // stride))
    return np.concatenate(parts)
