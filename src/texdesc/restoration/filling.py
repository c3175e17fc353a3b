"""Interpolating lost pixels from those that survive."""

import numpy as np

from .._engine.filters import map_patches, smooth
from .._kernels.planes import add_ratio, weighted_gap
from .._shared.types import Array
from .evidence import ramp
from .spectra import keep_above

_SIGMAS = (3, 1.5, 1, 1)
_LEAST_SUPPORT = 0.02  # Damps the correction where hardly a survivor is near.

_SPARSE = (0.44, 0.36)  # With so few survivors, neighbours alone no longer tell the texture.
_WAVE_ROUNDS = 3
_DENSITY_SIGMA = 5
_NOISE_ALLOWANCE = 1.5


def fill(image: Array, belief: Array) -> Array:
    """Move each pixel towards its interpolation, in proportion to the belief that it is lost."""
    return map_patches(_fill_patch, image, belief).clip(image.min(), image.max())


def blend(original: Array | float, replacement: Array, belief: Array | float) -> Array:
    """Exactly `original` at a belief of 0, and exactly `replacement` at 1."""
    return (1 - belief) * original + belief * replacement


def _fill_patch(patch: Array, belief: Array) -> Array:
    """Normalised convolution, from coarse to fine. Each step fits what the steps before it left over."""
    survives = (belief == 0).astype(np.float32)
    estimate = np.full_like(patch, (patch * survives).sum() / max(survives.sum(), 1))
    if sparseness := ramp(float(survives.mean()), *_SPARSE):
        waves = _fit_waves(patch, survives, estimate)
        estimate = waves if sparseness == 1 else blend(estimate, waves, sparseness)
    support = {sigma: smooth(survives, sigma) for sigma in set(_SIGMAS)}
    residual = np.empty_like(patch)
    for sigma in _SIGMAS:
        weighted_gap(patch, estimate, survives, residual)
        add_ratio(smooth(residual, sigma), support[sigma], _LEAST_SUPPORT, estimate)
    return blend(patch, estimate, belief)


def _fit_waves(patch: Array, survives: Array, estimate: Array) -> Array:
    """Losing pixels at random adds white noise to the spectrum, out of which the texture's waves still stand."""
    density = smooth(survives, _DENSITY_SIGMA) + 1e-3
    weights, lost_share, residual = survives / density, 1 - density, np.empty_like(patch)
    estimate = estimate.copy()
    for _ in range(_WAVE_ROUNDS):
        weighted_gap(patch, estimate, weights, residual)
        noise_power = float(np.einsum("ij,ij,ij->i", residual, residual, lost_share).sum()) / patch.size
        estimate += keep_above(residual, _NOISE_ALLOWANCE * noise_power)
    return estimate
