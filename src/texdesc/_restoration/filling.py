"""Interpolating lost pixels from those that survive."""

import numpy as np

from .._engine.filters import gaussian_taps, line_space, map_patches, smooth
from .._kernels.planes import normalised_convolution, weighted_gap
from .._shared.types import Array
from .evidence import ramp
from .spectra import keep_above

# These were chosen on the damaged and the clean images that docs/robust.md names.
_STEPS = tuple(map(gaussian_taps, (3, 1.5, 1, 1)))
_LEAST_SUPPORT = 0.02  # Damps the correction where hardly a survivor is near.

_SPARSE = (0.44, 0.36)  # With so few survivors, neighbours alone no longer tell the texture.
_WAVE_ROUNDS = 3
_DENSITY_SIGMA = 5
_NOISE_ALLOWANCE = 1.5


def fill(image: Array, belief: Array) -> Array:
    """Move each pixel towards its interpolation, in proportion to the belief that it is lost."""
    filled = map_patches(_fill_patch, image, belief.astype(np.float32, copy=False))
    return np.clip(filled, image.min(), image.max(), out=filled)


def blend(original: Array | float, replacement: Array, belief: Array | float) -> Array:
    """Exactly `original` at a belief of 0, and exactly `replacement` at 1."""
    return (1 - belief) * original + belief * replacement


def _fill_patch(patch: Array, belief: Array) -> Array:
    """Normalised convolution, from coarse to fine. Each step fits what the steps before it left over."""
    survives = belief == 0
    n_survivors = np.count_nonzero(survives)
    estimate = np.full(patch.shape, (patch * survives).sum() / max(n_survivors, 1), np.float32)
    if sparseness := ramp(n_survivors / patch.size, *_SPARSE):
        waves = _fit_waves(patch, survives.astype(np.float32), estimate)
        estimate = waves if sparseness == 1 else blend(estimate, waves, float(sparseness))
    work = np.empty((4, 1, *patch.shape), np.float32)
    normalised_convolution(patch, belief, _STEPS, _LEAST_SUPPORT, estimate, work, line_space(patch))
    return estimate


def _fit_waves(patch: Array, survives: Array, estimate: Array) -> Array:
    """Losing pixels at random adds white noise to the spectrum, out of which the texture's waves still stand."""
    density = smooth(survives, _DENSITY_SIGMA) + 1e-3
    weights, lost_share, residual = survives / density, 1 - density, np.empty_like(patch)
    estimate = estimate.copy()
    for _ in range(_WAVE_ROUNDS):
        weighted_gap(patch, estimate, weights, residual)
        noise_power = float(np.einsum("ij,ij->i", residual * lost_share, residual).sum()) / patch.size
        estimate += keep_above(residual[None], np.array([_NOISE_ALLOWANCE * noise_power]))[0]
    return estimate
