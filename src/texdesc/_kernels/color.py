"""Soft histograms of colour."""

import numpy as np

from .jit import helper, kernel
from .simd import Array, Vector, absolute, cast, load_clipped, minimum, scratch, sqrt, store

CHROMA_BINS, LIGHTNESS_BINS = 12, 16

# A channel's excess over green is measured against this share of their sum. The less, the finer the bins near grey.
_SATURATION = 0.25
_DARK = 0.01  # Of white. Near black, a hue is mostly noise, and this draws it towards grey.
_LANES = 16


@helper
def _chroma(channel: Vector, green: Vector) -> Vector:
    """From 0 for pure green to 1 for the pure channel. It depends on their ratio, and so not on the exposure."""
    excess = channel - green
    balance = excess / (absolute(excess) + (channel + green) * _SATURATION + _DARK)
    return balance * ((1 + _SATURATION) / 2) + 0.5


@helper
def _locate(position: Vector, n_bins: int, axis: int, bins: Array, shares: Array) -> None:
    """Store the lower of the two bins on either side of a position from 0 to 1, and the upper one's share."""
    scaled = minimum(position, 1) * (n_bins - 1)
    lower = minimum(cast(scaled, np.int32), n_bins - 2)
    store(bins, (axis, 0), lower)
    store(shares, (axis, 0), scaled - cast(lower, scaled))


@kernel
def count_colors(channels: Array, chroma: Array, lightness: Array) -> None:
    """Add pixels to both histograms. `channels` has a row each of red, green and blue, where white is 1."""
    bins, shares = scratch(3, _LANES, np.int32), scratch(3, _LANES, np.float32)
    for start in range(0, channels.shape[1], _LANES):
        red = load_clipped(channels, (0, start), _LANES)
        green = load_clipped(channels, (1, start), _LANES)
        blue = load_clipped(channels, (2, start), _LANES)
        _locate(_chroma(red, green), CHROMA_BINS, 0, bins, shares)
        _locate(_chroma(blue, green), CHROMA_BINS, 1, bins, shares)
        _locate(sqrt((red + green + blue) / 3), LIGHTNESS_BINS, 2, bins, shares)
        for i in range(min(_LANES, channels.shape[1] - start)):
            row, column, level = np.uint32(bins[0, i]), np.uint32(bins[1, i]), np.uint32(bins[2, i])
            down, across, up = np.float64(shares[0, i]), np.float64(shares[1, i]), np.float64(shares[2, i])
            chroma[row, column] += (1 - down) * (1 - across)
            chroma[row, column + 1] += (1 - down) * across
            chroma[row + 1, column] += down * (1 - across)
            chroma[row + 1, column + 1] += down * across
            lightness[level] += 1 - up
            lightness[level + 1] += up
