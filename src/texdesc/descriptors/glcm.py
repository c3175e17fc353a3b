"""Haralick's features of the grey-level co-occurrence matrix."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.blocks import Block
from .._engine.boxes import Box
from .._engine.fields import Codes, Part
from .._engine.pixels import Contents, Pixels, as_pixels
from .._engine.plan import Survey
from .._kernels import cooccurrence
from .._shared.types import Array
from .._shared.validation import MAX_RADIUS, check_integer, check_number
from .base import Descriptor

MAX_LEVELS = 256
_DIRECTIONS = {"east": (0, 1), "southeast": (1, 1), "south": (1, 0), "southwest": (1, -1)}


@dataclass
class GLCM(Descriptor):
    """The 25 co-occurrence features of the Image Biomarker Standardisation Initiative.

    They are Haralick, Shanmugam and Dinstein's (IEEE TSMC 3, 1973), as Zwanenburg et al. define them (Radiology 295,
    2020). A region without a pair of pixels gives zeros.

    Parameters
    ----------
    levels : int, optional
        The number of equal steps from the region's least value to its greatest, up to 256.
    bin_width : float, optional
        In place of that, the width of a step in the image's own units.
    distance : int, optional
        The pixels from the first of a pair to the second, along each axis.
    merge : bool, optional
        Add up the directions' counts, and do not average their features.
    """

    levels: int = 32
    bin_width: float | None = None
    distance: int = 1
    merge: bool = False

    name = "glcm"
    metric = "seuclidean"
    nanoseconds_a_pixel = 3.0

    def check(self) -> None:
        check_integer(self.levels, "levels", 2, MAX_LEVELS)
        check_integer(self.distance, "distance", 1, MAX_RADIUS)
        if self.bin_width is not None and check_number(self.bin_width, "bin_width", 0) == 0:
            raise ValueError("bin_width must be more than 0.")

    @property
    def halo(self) -> int:
        return int(self.distance)

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        return as_pixels(image, rescale=self.bin_width is None, whole=whole)

    def surveys(self) -> list[Survey]:
        return [lambda block: {"range": block.range()}]

    def _count_levels(self, known: dict[str, Any]) -> Array:
        """The number of levels of each image."""
        low, high = known["range"]
        if self.bin_width is None:
            return np.full(len(low), int(self.levels))
        n_levels = (high - low) // self.bin_width + 1
        if n_levels.max() > MAX_LEVELS:
            raise ValueError(
                f"bin_width={self.bin_width} gives {n_levels.max():.0f} levels, and the limit is {MAX_LEVELS}."
            )
        return n_levels.astype(np.intp)

    def parts(self, n_levels: int | None = None) -> list[Part]:
        axes = dict.fromkeys(("first", "second"), n_levels or int(self.levels))
        return [Part(name, axes, offset=(dy * self.halo, dx * self.halo)) for name, (dy, dx) in _DIRECTIONS.items()]

    def parts_given(self, known: dict[str, Any]) -> list[Part] | None:
        return None if self.bin_width is None else self.parts(int(self._count_levels(known).max()))

    def fields(self, block: Block) -> Iterator[Codes]:
        low, high = block.known["range"]
        n_levels, padded = self._count_levels(block.known), block.padded(self.halo)
        cooccurrence.quantise(
            padded, low, high, n_levels, self.bin_width or 0.0, levels := np.empty(padded.shape, np.uint8)
        )
        own = Box(self.halo, self.halo, *block.box[2:])
        first, mask = own.crop(levels), block.padded_mask(self.halo)
        for part in self.plan.layout.parts:
            second = own._replace(top=own.top + part.offset[0], left=own.left + part.offset[1])
            yield Codes(first, second.crop(levels), mask=None if mask is None else own.crop(mask) & second.crop(mask))

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        side = math.isqrt(sums.shape[-1] // len(_DIRECTIONS))
        counts = sums.reshape(len(sums), -1, len(_DIRECTIONS), side, side)
        counts = counts.sum(axis=2, keepdims=True) if self.merge else counts
        features = np.zeros((*counts.shape[:2], len(cooccurrence.FEATURES)))
        cooccurrence.haralick(counts, self._count_levels(known), features)
        return features.reshape(*sums.shape[:-1], -1)

    def feature_names(self) -> list[str]:
        return [f"glcm_{feature}" for feature in cooccurrence.FEATURES]
