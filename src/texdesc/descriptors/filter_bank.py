"""The MR8 filter bank of Varma and Zisserman (IJCV 62, 2005), whose eight responses are rotation invariant."""

import functools
import itertools

import numpy as np

from .._engine.blocks import Block
from .._shared.types import Array
from .standardised import standardised

REACH = 24
_SIGMAS, _N_ANGLES, _ELONGATION = (1, 2, 4), 6, 3
_ROUND_SIGMA = 10


@functools.cache
def filters() -> Array:
    """Edges at each scale and angle, bars likewise, a Gaussian and its Laplacian. Each has mean 0 and L1 norm 1."""
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    bank = []
    for order, sigma, angle in itertools.product((1, 2), _SIGMAS, np.pi * np.arange(_N_ANGLES) / _N_ANGLES):
        along, across = (x * np.cos(angle) + y * np.sin(angle)) / sigma, (y * np.cos(angle) - x * np.sin(angle)) / sigma
        gaussian = np.exp(-((along / _ELONGATION) ** 2 + across**2) / 2)
        bank.append(gaussian * (-across if order == 1 else across**2 - 1))
    squared_radius = (x**2 + y**2) / _ROUND_SIGMA**2
    bank += [np.exp(-squared_radius / 2), np.exp(-squared_radius / 2) * (squared_radius - 2)]
    centred = np.array(bank) - np.mean(bank, axis=(1, 2), keepdims=True)
    return centred / np.abs(centred).sum(axis=(1, 2), keepdims=True)


@functools.lru_cache(maxsize=4)
def _spectra(shape: tuple[int, int]) -> Array:
    from scipy import fft

    return fft.rfft2(filters(), shape).astype(np.complex64)


def responses(block: Block) -> Array:
    """Each edge's and bar's strongest response over the angles, then the round ones, with axes (response, pixel)."""
    from scipy import fft

    height, width = block.box[2:]
    shape = (fft.next_fast_len(height + 2 * REACH), fft.next_fast_len(width + 2 * REACH, real=True))
    out = block.empty(np.float32, 2 * len(_SIGMAS) + 2)
    for n, image in enumerate(standardised(block, REACH)[..., : width + 2 * REACH]):
        spectrum = fft.rfft2(image, shape)
        for i, start in enumerate(range(0, len(filters()), _N_ANGLES)):
            # Only the rows that are kept need their second transform.
            rows = fft.ifft(spectrum * _spectra(shape)[start : start + _N_ANGLES], axis=1, overwrite_x=True)
            group = fft.irfft(rows[:, 2 * REACH :][:, :height], shape[1])[..., 2 * REACH :][..., :width]
            if len(group) == _N_ANGLES:
                out[i, n] = np.abs(group).max(axis=0)
            else:
                out[i:, n] = group
    return out.reshape(len(out), -1)
