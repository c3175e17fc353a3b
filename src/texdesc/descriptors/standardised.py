"""Bringing an image to mean 0 and standard deviation 1, for the descriptors that begin so."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._engine.blocks import Block
from .._engine.boxes import read_only
from .._engine.statistics import Statistic
from .._kernels.filter_codes import shift_and_scale
from .._shared.types import Array


def survey_mean(block: Block) -> dict[str, Statistic]:
    return {"mean": block.mean(block.pixels), "range": block.range()}


def _survey_variance(block: Block) -> dict[str, Statistic]:
    values = centred(block, block.pixels, half_ranges(block.known), np.float64)
    return {"variance": block.mean(np.square(values, out=values))}


#: The surveys that `deviations` and `standardised` need.
STANDARDISING = (survey_mean, _survey_variance)


def half_ranges(known: dict[str, Any]) -> Array:
    """For each image, a unit in which no square can overflow."""
    low, high = known["range"]
    return np.where(high > low, high / 2 - low / 2, 1)


def deviations(known: dict[str, Any]) -> Array:
    """Each image's standard deviation, or 1 if it is flat."""
    return half_ranges(known) * np.sqrt(np.where(known["variance"] > 0, known["variance"], 1))


def centred(block: Block, pixels: Array, units: Array, dtype: DTypeLike = np.float32) -> Array:
    """The pixels less their image's mean, in its unit."""
    out = np.empty(pixels.shape, dtype)
    shift_and_scale(read_only(pixels), block.known["mean"], 1 / units, out)
    return out


def standardised(block: Block, halo: int) -> Array:
    """The padded pixels in float32, at mean 0 and standard deviation 1. A flat image gives zeros."""
    return centred(block, block.padded(halo), deviations(block.known))
