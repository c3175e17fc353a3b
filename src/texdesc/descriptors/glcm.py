"""Haralick's features of the grey-level co-occurrence matrix."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._engine.blocks import Block
from .._engine.boxes import Box, plain, split
from .._engine.fields import Codes, Part
from .._engine.filters import look_up
from .._engine.pixels import Contents, Pixels, as_pixels
from .._engine.plan import Survey
from .._engine.statistics import Tails
from .._engine.threads import run_all
from .._engine.windows import Windows
from .._kernels import cooccurrence
from .._shared.types import Array
from .._shared.validation import MAX_RADIUS, check_integer, check_number
from .base import Descriptor

MAX_LEVELS = 256
_ROUNDING, _GREATEST_ROUNDING = 2.0**-22, 1e-3  # Of the values, and of a bin.
_ALL_BYTES, _PIXELS_WORTH_A_TABLE = np.arange(256, dtype=np.uint8)[None, None], 2**16
_WINDOWS_A_BAND, _NANOSECONDS_A_WINDOW = 4096, 3000
#: Half of the 26 neighbours of a voxel, as steps along z, y and x.
_DIRECTIONS_IN_VOLUME = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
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
    spans_volumes = True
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

    def for_windows(self) -> "GLCM":
        return _GLCMOfWindows(**asdict(self))

    def _extent(self, known: dict[str, Any]) -> tuple[Array, Array]:
        """Where each image's bins begin, and its greatest value."""
        low, high = known["range"]
        if self.bin_width is None or float(self.bin_width).is_integer():
            return low, high
        # 0.3 / 0.1 is just below 3. A value that misses a bin only by rounding belongs in it.
        rounding = _ROUNDING * np.maximum(np.abs(low), np.abs(high))
        return low - np.minimum(rounding, _GREATEST_ROUNDING * self.bin_width), high

    def _count_levels(self, known: dict[str, Any]) -> Array:
        """The number of levels of each image."""
        low, high = self._extent(known)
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

    def _quantised(self, pixels: Array, known: dict[str, Any]) -> Array:
        if pixels.dtype == np.uint8 and len(pixels) == 1 and pixels.size > _PIXELS_WORTH_A_TABLE:
            return look_up(self._quantised(_ALL_BYTES, known).ravel(), pixels)
        levels = np.empty(pixels.shape, np.uint8)
        cooccurrence.quantise(pixels, *self._extent(known), self._count_levels(known), self.bin_width or 0.0, levels)
        return levels

    def fields(self, block: Block) -> Iterator[Codes]:
        levels = self._quantised(block.padded(self.halo), block.known)
        own = Box(self.halo, self.halo, *block.box[2:])
        first, mask = own.crop(levels), block.padded_mask(self.halo)
        for part in self.plan.layout.parts:
            second = own._replace(top=own.top + part.offset[0], left=own.left + part.offset[1])
            yield Codes(first, second.crop(levels), mask=None if mask is None else own.crop(mask) & second.crop(mask))

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        side = math.isqrt(sums.shape[-1] // len(_DIRECTIONS))
        features = self._haralick(sums.reshape(len(sums), -1, len(_DIRECTIONS), side, side), known)
        return features.reshape(*sums.shape[:-1], -1)

    def _haralick(self, counts: Array, known: dict[str, Any]) -> Array:
        """From counts with the axes (image, cell, direction, level, level)."""
        counts = counts.sum(axis=2, keepdims=True) if self.merge else counts
        features = np.zeros((*counts.shape[:2], len(cooccurrence.FEATURES)))
        cooccurrence.haralick(counts, self._count_levels(known), features)
        return features

    def count_in_volume(self, values: Array, mask: Array | None, n_layers: int, extent: tuple[float, float]) -> Array:
        """The matrices of the pairs that begin in a slab's first layers. `extent` is the whole region's range."""
        known, reach = _knowing(extent), self.halo
        uncounted, (depth, height, width) = int(self._count_levels(known)[0]), values.shape
        is_native = values.dtype in (np.uint8, np.uint16, np.float32)
        values = plain(values if mask is None else np.where(mask, values, False), None if is_native else np.float64)
        levels = np.full((depth + reach, height + 2 * reach, width + 2 * reach), uncounted, np.uint16)
        own = self._quantised(values.reshape(1, -1, width), known).reshape(values.shape)
        np.copyto(levels[:depth, reach:-reach, reach:-reach], own, where=True if mask is None else mask)
        counts = np.zeros((len(_DIRECTIONS_IN_VOLUME), uncounted + 1, uncounted + 1), np.uint32)
        cooccurrence.count_pairs(levels, reach, min(n_layers, depth), reach * _DIRECTIONS_IN_VOLUME, counts)
        return counts[:, :-1, :-1].astype(np.float64)

    def features_of_volume(self, counts: Array, extent: tuple[float, float]) -> Array:
        return self._haralick(counts[None, None], _knowing(extent))[0, 0]

    def slide(self, blocks: list[Block], windows: Windows, cells: Box, out: Array) -> None:
        """With small steps, few pairs enter and leave a window, and following those beats adding up matrices."""
        source, n_levels = blocks[0].source, int(self._count_levels(blocks[0].known)[0])
        if windows.side * windows.step > n_levels**2:
            return super().slide(blocks, windows, cells, out)
        levels = self._quantised(plain(source.pixels), source.known)[0].astype(np.int16)
        if source.mask is not None:
            levels[source.mask[0] == 0] = -1
        offsets = np.array([part.offset for part in self.plan.layout.parts])
        most_pairs = len(offsets) * math.prod(min(windows.side, side) for side in levels.shape)

        def slide_band(band: Box) -> None:
            tallies = cooccurrence.Tallies.empty(1 if self.merge else len(offsets), n_levels, most_pairs)
            corner = windows.pixels_of(band).relative_to(source.area)[:2]
            features = np.zeros((*band[2:], out.shape[-1]))
            cooccurrence.slide_haralick(levels, corner, *windows, offsets, tallies, features)
            out[band.relative_to(cells).slices] = features

        bands = split(cells, (_WINDOWS_A_BAND // cells.width + 1, cells.width))
        run_all(slide_band, bands, _NANOSECONDS_A_WINDOW * cells.height * cells.width)

    def mark_undefined(self, features: Array) -> None:
        has_no_pair = features[:, cooccurrence.FEATURES.index("joint_max")] == 0
        features[has_no_pair] = np.nan

    def feature_names(self) -> list[str]:
        return [f"glcm_{feature}" for feature in cooccurrence.FEATURES]


class _GLCMOfWindows(GLCM):
    """Where one range serves many windows, a few hot or dead pixels must not set it."""

    def surveys(self) -> list[Survey]:
        def tails(block: Block) -> Tails:
            pixels = block.pixels[0]
            return Tails.of(pixels if block.mask is None else pixels[block.mask[0] != 0], math.prod(block.source.shape))

        return [lambda block: {"range": tails(block)}]


def _knowing(extent: tuple[float, float]) -> dict[str, Any]:
    """What the survey of an image with this range would find."""
    return {"range": np.array(extent, np.float64)[:, None]}
