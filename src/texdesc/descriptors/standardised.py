"""Bringing an image to mean 0 and standard deviation 1, for the descriptors that begin so."""

import numpy as np

from .._engine.blocks import Block
from .._engine.statistics import Statistic
from .._kernels.padding import SYMMETRIC
from .._shared.types import Array


def _survey_mean(block: Block) -> dict[str, Statistic]:
    return {"mean": block.mean(block.pixels), "range": block.range()}


def _in_ranges(block: Block, pixels: Array) -> Array:
    """The pixels less their mean, in units that no square can overflow."""
    low, high = block.known["range"]
    half_range = np.where(high > low, high / 2 - low / 2, 1)
    return (pixels - block.known["mean"][:, None, None]) / half_range[:, None, None]


def _survey_variance(block: Block) -> dict[str, Statistic]:
    return {"variance": block.mean(np.square(_in_ranges(block, block.pixels)))}


#: The surveys that `standardised` needs.
STANDARDISING = (_survey_mean, _survey_variance)


def standardised(block: Block, halo: int, mode: int = SYMMETRIC) -> Array:
    """The padded pixels in float32, at mean 0 and standard deviation 1. A flat image gives zeros."""
    deviation = np.sqrt(block.known["variance"])
    values = _in_ranges(block, block.padded(halo, mode))
    return (values / np.where(deviation > 0, deviation, 1)[:, None, None]).astype(np.float32)
