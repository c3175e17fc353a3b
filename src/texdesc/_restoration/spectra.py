"""Telling a texture from white noise by its spectrum."""

import functools
import math

import numpy as np

from .._engine.boxes import round_up
from .._engine.filters import gaussian_taps, map_patches, smooth
from .._kernels.planes import WIDTH, spectral_power, wiener_gains
from .._shared.types import Array

# These were chosen on the damaged and the clean images that docs/robust.md names.
_SPECTRUM_SIGMA = 1.5  # In frequency bins. It steadies the estimate of the power.

# A fourth difference in both directions passes little of a natural texture, and white noise at a gain of 1.
FINEST_DETAIL = np.array([6, -4, 1], np.float32) / np.float32(math.sqrt(70))
# Noise below this share of the image's contrast is left in, which spares most clean images an FFT.
_NEGLIGIBLE_NOISE = 0.1


@functools.lru_cache(maxsize=16)
def _surroundings(height: int, width: int) -> Array:
    """Flat indices that continue half a spectrum beyond its edges, as periodicity and symmetry dictate."""
    reach, n_columns = len(gaussian_taps(_SPECTRUM_SIGMA)) - 1, width // 2 + 1
    rows, columns = np.mgrid[-reach : height + reach, -reach : round_up(n_columns + 2 * reach, WIDTH) - reach]
    sign = np.where(columns % width < n_columns, 1, -1)
    return (sign * rows % height * n_columns + sign * columns % width).astype(np.uint32)


def keep_above(patches: Array, noise_powers: Array, *, keeps_mean: bool = False) -> Array:
    """A Wiener filter: the part of each small plane that stands out of white noise with its power a pixel."""
    from scipy import fft

    n_patches, height, width = patches.shape
    # An axis at a time, the transforms work in place, and cost less to call.
    spectra, sources = fft.fft(fft.rfft(patches), axis=1, overwrite_x=True), _surroundings(height, width)
    pairs, power = spectra.view(np.float32), np.empty((n_patches, *sources.shape), np.float32)
    totals = spectra[:, 0, 0].copy()
    if keeps_mean:  # Its power would pass for that of the lowest frequencies.
        spectra[:, 0, 0] = 0
    spectral_power(pairs.reshape(n_patches, -1, 2), sources, power)
    halo = len(gaussian_taps(_SPECTRUM_SIGMA)) - 1
    wiener_gains(smooth(power, _SPECTRUM_SIGMA), halo, noise_powers * (height * width) + 1e-30, pairs)
    if keeps_mean:
        spectra[:, 0, 0] = totals
    return np.asarray(fft.irfft(fft.ifft(spectra, axis=1, overwrite_x=True), width))


def noise_to_remove(detail_magnitude: Array, spread: Array) -> Array:
    """The power of the white noise that is worth removing, from the mean magnitude of the image's FINEST_DETAIL."""
    variance = detail_magnitude**2 * math.pi / 2  # That of a Gaussian.
    return np.maximum(variance - (_NEGLIGIBLE_NOISE * spread) ** 2, 0)


def remove_white_noise(images: Array, noise_powers: Array) -> Array:
    return map_patches(functools.partial(keep_above, noise_powers=noise_powers, keeps_mean=True), images)
