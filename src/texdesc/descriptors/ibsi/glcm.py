"""Haralick's features of the grey-level co-occurrence matrix."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..._engine.blocks import Block
from ..._engine.boxes import Box, plain, split
from ..._engine.fields import Codes, Part
from ..._engine.pixels import Contents, Pixels, as_pixels
from ..._engine.plan import Survey
from ..._engine.statistics import Range, Tails
from ..._engine.threads import run_all
from ..._engine.windows import Windows
from ..._kernels import cooccurrence
from ..._shared.types import Array
from ..._shared.validation import MAX_RADIUS, check_integer
from .levels import USUAL_LEVELS, Quantising
from .region import count_pairs, haralick

_WINDOWS_A_BAND, _NANOSECONDS_A_WINDOW = 4096, 3000
_DIRECTIONS = {"east": (0, 1), "southeast": (1, 1), "south": (1, 0), "southwest": (1, -1)}


@dataclass
class GLCM(Quantising):
    """The 25 co-occurrence features of the Image Biomarker Standardisation Initiative.

    They are Haralick, Shanmugam and Dinstein's (IEEE TSMC 3, 1973), as Zwanenburg et al. define them (Radiology 295,
    2020). A region without a pair of pixels gives zeros.

    Parameters
    ----------
    levels : int, optional
        The number of equal steps over `value_range`, or from the region's least value to its greatest: up to 256, and
        by default 32.
    bin_width : float, optional
        In place of that, the width of a step in the image's own units. The first begins at the same low end.
    distance : int, optional
        The pixels from the first of a pair to the second, along each axis.
    merge : bool, optional
        Add up the directions' counts, and do not average their features.
    value_range : (float, float), optional
        Values outside it are taken out of the region. With it, a level means the same in every image.
    """

    distance: int = 1
    merge: bool = False

    name = "glcm"
    nanoseconds_a_pixel = 3.0

    def check(self) -> None:
        super().check()
        check_integer(self.distance, "distance", 1, MAX_RADIUS)

    @property
    def halo(self) -> int:
        return int(self.distance)

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        has_units = self.bin_width is not None or self.value_range is not None
        return as_pixels(image, rescale=not has_units, shift=self.value_range is None, whole=whole)

    def surveys(self) -> list[Survey]:
        def find_range(block: Block) -> Range:
            return Range.of(block.pixels, self.counted(block.pixels, block.mask))

        return [lambda block: {"range": find_range(block)}]

    def for_windows(self) -> "GLCM":
        return _GLCMOfWindows(**asdict(self)) if self.value_range is None else self

    def parts(self, n_levels: int | None = None) -> list[Part]:
        axes = dict.fromkeys(("first", "second"), n_levels or int(self.levels or USUAL_LEVELS))
        return [Part(name, axes, offset=(dy * self.halo, dx * self.halo)) for name, (dy, dx) in _DIRECTIONS.items()]

    def parts_given(self, known: dict[str, Any]) -> list[Part] | None:
        return None if self.bin_width is None else self.parts(int(self.bins(known["range"]).counts.max()))

    def fields(self, block: Block) -> Iterator[Codes]:
        values = block.padded(self.halo)
        levels = self.bins(block.known["range"]).quantise(values)
        own = Box(self.halo, self.halo, *block.box[2:])
        first, mask = own.crop(levels), block.padded_mask(self.halo)
        if self.value_range is not None:
            mask = np.asarray(self.counted(values, mask)).view(np.uint8)
        for part in self.plan.layout.parts:
            second = own._replace(top=own.top + part.offset[0], left=own.left + part.offset[1])
            yield Codes(first, second.crop(levels), mask=None if mask is None else own.crop(mask) & second.crop(mask))

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        side = math.isqrt(sums.shape[-1] // len(_DIRECTIONS))
        counts = sums.reshape(len(sums), -1, len(_DIRECTIONS), side, side)
        return haralick(counts, self.bins(known["range"]).counts, self.merge).reshape(*sums.shape[:-1], -1)

    def count_in_volume(self, values: Array, mask: Array | None, n_layers: int, extent: tuple[float, float]) -> Array:
        """The matrices of the pairs that begin in a slab's first layers. `extent` is the whole region's range."""
        return count_pairs(self.grid(values, mask, extent, self.halo), self.halo, n_layers)

    def features_of_volume(self, counts: Array, extent: tuple[float, float]) -> Array:
        return haralick(counts[None, None], self.bins(extent).counts, self.merge)[0, 0]

    def slide(self, blocks: list[Block], windows: Windows, cells: Box, out: Array) -> None:
        """With small steps, few pairs enter and leave a window, and following those beats adding up matrices."""
        source, bins = blocks[0].source, self.bins(blocks[0].known["range"])
        n_levels = int(bins.counts[0])
        if windows.side * windows.step > n_levels**2:
            return super().slide(blocks, windows, cells, out)
        levels = bins.quantise(plain(source.pixels))[0].astype(np.int16)
        if (counted := self.counted(source.pixels, source.mask)) is not None:
            levels[counted[0] == 0] = -1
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
