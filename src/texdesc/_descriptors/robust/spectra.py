"""Telling a texture from white noise by its spectrum."""

import functools
import math

import numpy as np
from scipy import fft

from ..._kernels.planes import WIDTH
from ..._tiles import round_up
from ..._validation import Array
from .canvas import Canvas, gaussian_taps, smooth

_SPECTRUM_SIGMA = 1.5  # In frequency bins. It steadies the estimate of the power.

# A fourth difference in both directions passes little of a natural texture, and white noise at a gain of 1.
_FINEST_DETAIL = np.array([6, -4, 1], np.float32) / np.float32(math.sqrt(70))
# Noise below this share of the image's contrast is left in, which spares most clean images an FFT.
_NEGLIGIBLE_NOISE = 0.1


@functools.lru_cache(maxsize=16)
def _surroundings(height: int, width: int) -> Array:
    """Flat indices that continue half a spectrum beyond its edges, as periodicity and symmetry dictate."""
    reach, n_columns = len(gaussian_taps(_SPECTRUM_SIGMA)) - 1, width // 2 + 1
    rows, columns = np.mgrid[-reach : height + reach, -reach : round_up(n_columns + 2 * reach, WIDTH) - reach]
    sign = np.where(columns % width < n_columns, 1, -1)
    return sign * rows % height * n_columns + sign * columns % width


def keep_above(patch: Array, noise_power: float) -> Array:
    """A Wiener filter: the part of a small plane that stands out of white noise with this power a pixel."""
    spectrum, reach = fft.rfft2(patch), len(gaussian_taps(_SPECTRUM_SIGMA)) - 1
    power = np.square(spectrum.real)
    power += np.square(spectrum.imag)
    power = smooth(power.take(_surroundings(*patch.shape)), _SPECTRUM_SIGMA)[
        reach:-reach, reach : reach + spectrum.shape[1]
    ]
    floor = np.float32(noise_power * patch.size + 1e-30)
    spectrum *= 1 - floor / np.maximum(power, floor)
    return np.asarray(fft.irfft2(spectrum, patch.shape, overwrite_x=True))


def remove_white_noise(canvas: Canvas, image: Array, plane: Array) -> Array:
    """The plane of the image, with as much Gaussian noise taken out as its finest detail shows."""
    noise_power = canvas.moments(canvas.convolve(plane, _FINEST_DETAIL, canvas.spare)).magnitude ** 2 * math.pi / 2
    noise_power -= (_NEGLIGIBLE_NOISE * canvas.moments(plane).spread) ** 2
    if noise_power <= 0:
        return plane

    def denoise(patch: Array) -> Array:
        mean = patch.mean()
        return keep_above(patch - mean, noise_power) + mean

    return canvas.plane(canvas.map_patches(denoise, image), out=plane)
