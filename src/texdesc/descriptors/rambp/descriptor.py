"""RAMBP's three stages, and its two variants."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._engine.blocks import Block, assemble
from ..._engine.boxes import Box, split
from ..._engine.fields import Codes, Part
from ..._engine.filters import look_up
from ..._engine.pixels import Contents, Pixels, as_pixels
from ..._kernels import bdnd
from ..._kernels.median import median_networks
from ..._kernels.padding import EDGE, SYMMETRIC
from ..._kernels.rambp import compare_patches, patch_medians
from ..._kernels.simd import LANES
from ..._shared.types import Array
from ..._shared.validation import (
    MAX_MEDIAN_WINDOW,
    MAX_RADIUS,
    MAX_WINDOW,
    check_choice,
    check_integer,
    check_window,
    one_or_more,
)
from ..base import Descriptor
from ..mappings import count_rotation_classes, rotation_classes, uniform_table
from ..rings import MAX_SCALES
from .classification import classify_box

# Each stage works through a block in boxes that fit the cache.
BOX_SHAPE = (256, 512)
_DEEP_BOX_AND_WINDOW = 240  # With its halo, a box of deep pixels must have sides under 256.
_NANOSECONDS_8BIT, _NANOSECONDS_DEEP, PATCH_NANOSECONDS = 12, 50, 4  # For each pixel.
_N_CODES = {None: 256, "ri": count_rotation_classes(8), "riu2": 10}


class Variant(NamedTuple):
    rules: bdnd.Rules
    border: int = SYMMETRIC
    sees_zeros_outside: bool = False  # As a neighbour's median.
    fixed_ring: Array | None = None


_VARIANTS = {
    "paper": Variant(bdnd.Rules()),
    "matlab": Variant(
        bdnd.Rules(*[False] * len(bdnd.Rules._fields)),
        border=EDGE,
        sees_zeros_outside=True,
        # W, SW, S, SE, E, NE, N, NW, on a square.
        fixed_ring=7 * np.array([[(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)]], np.intp),
    ),
}


@dataclass
class RAMBP(Descriptor):
    """The histogram of the robust adaptive median binary pattern.

    Parameters
    ----------
    window, max_window, radius, variant, mapping : optional
        As in `texdesc.rambp`.
    radii : sequence of int, optional
        In place of `radius`, several distances to the neighbours, each with a histogram of its own.
    """

    window: int = 21
    max_window: int = 5
    radius: int | None = None
    variant: str = "paper"
    mapping: str | None = None
    radii: Any = None

    name = "rambp"
    block_shape = (2048, 2048)  # Large, since the wide halo is classified again for each block.
    nanoseconds_a_pixel = 16.0

    def check(self) -> None:
        check_window(self.window, "window", MAX_WINDOW)
        check_window(self.max_window, "max_window", MAX_MEDIAN_WINDOW)
        check_choice(self.mapping, "mapping", _N_CODES)
        has_default_windows = (self.window, self.max_window, self._radii) == (21, 5, ())
        variant = _VARIANTS[check_choice(self.variant, "variant", _VARIANTS)]
        if variant.fixed_ring is not None and not has_default_windows:
            raise ValueError(
                f'variant="{self.variant}" has window=21, max_window=5 and no radius. Use variant="paper" for others.'
            )

    @property
    def _radii(self) -> tuple[int, ...]:
        """The fixed distances to the neighbours. There are none if the distance follows the window size."""
        if self.radii is None:
            return () if self.radius is None else (check_integer(self.radius, "radius", 1, MAX_RADIUS),)
        if self.radius is not None:
            raise ValueError("Give radius for one scale or radii for several, but not both.")
        radii = one_or_more(self.radii, "radii", MAX_SCALES)
        return tuple(check_integer(radius, "radii", 1, MAX_RADIUS) for radius in radii)

    @property
    def params(self) -> dict[str, Any]:
        is_several = len(self._radii) > 1
        radius = self._radii[0] if len(self._radii) == 1 else None
        return self.get_params() | {"radius": radius, "radii": self._radii if is_several else None}

    @functools.cached_property
    def _variant(self) -> Variant:
        return _VARIANTS[self.variant]

    @functools.cached_property
    def rings(self) -> list[Array]:
        """For each code map, the offsets of the eight neighbours: for each window size, or for all."""
        if self._variant.fixed_ring is not None:
            return [self._variant.fixed_ring]
        by_window_size = self.max_window + np.arange(1, self.max_window + 1, 2)
        angles = np.arange(8) * np.pi / 4
        directions = np.stack([-np.sin(angles), np.cos(angles)], axis=1)
        distances = [np.array([radius]) for radius in self._radii] or [by_window_size]
        return [np.rint(np.multiply.outer(each, directions)).astype(np.intp) for each in distances]

    @functools.cached_property
    def ring_reach(self) -> int:
        return int(np.max(self.rings))

    @property
    def halo(self) -> int:
        return self.ring_reach + int(self.max_window) // 2 + int(self.window) // 2

    @property
    def mirrors_edges(self) -> bool:  # type: ignore[override]
        return self._variant.border == SYMMETRIC

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        return as_pixels(image, shift=self._variant.rules.trusts_zero, whole=whole)

    def parts(self) -> list[Part]:
        names = [f"r{radius}" for radius in self._radii] if len(self._radii) > 1 else [""]
        return [Part(name, {self.mapping or "code": _N_CODES[self.mapping]}) for name in names]

    def fields(self, block: Block) -> Iterator[Codes]:
        return map(Codes, self.code_maps(block))

    def code_maps(self, block: Block) -> list[Array]:
        grown = block.grown(self.halo)
        own = block.box.relative_to(grown.box)
        by_image = [self.codes(image, block.tie, own) for image in grown.pixels]
        return [
            self._mapped(maps[0][None] if len(maps) == 1 else np.stack(maps)) for maps in zip(*by_image, strict=True)
        ]

    def _mapped(self, codes: Array) -> Array:
        if self.mapping is None:
            return codes
        return rotation_classes(codes, 8) if self.mapping == "ri" else look_up(uniform_table(), codes)

    def codes(self, image: Array, tie: float, own: Box) -> tuple[Array, ...]:
        """The code maps of a box of the image."""
        # Where the edge is replicated, the copies are classified too, as far as a patch reaches.
        rim = int(self.max_window) // 2 if self._variant.border == EDGE else 0
        height, width = image.shape
        values = Box(0, 0, height, width).grown(rim).copy_from(image, EDGE) if rim else image
        clean, dtype = self.classify(values, tie), np.promote_types(values.dtype, np.float32)

        def compute(box: Box) -> list[Array]:
            top, left, rows, columns = Box(own.top + box.top, own.left + box.left, *box[2:]).grown(self.ring_reach)
            patches = self.patches(values, clean, Box(top + rim, left + rim, rows, columns), dtype)
            if self._variant.sees_zeros_outside:
                medians = patches[0]
                medians[: max(-top, 0)] = medians[height - top :] = 0
                medians[:, : max(-left, 0)] = medians[:, width - left :] = 0
            return self.compare(patches, box, tie)

        # With its halo, a box is a whole number of vectors wide.
        box_shape = (BOX_SHAPE[0], BOX_SHAPE[1] + -2 * self.ring_reach % LANES)
        return assemble(compute, split(Box(0, 0, *own[2:]), box_shape), PATCH_NANOSECONDS)

    def classify(self, image: Array, tie: float) -> Array:
        """Stage 1, as a uint8 map that is 1 where clean."""
        side, (rules, border, *_) = int(self.window), self._variant

        def compute(box: Box) -> tuple[Array]:
            padded = box.padded(image, side // 2, border)
            return (classify_box(padded, box.height, box.width, side, tie, rules)[:, : box.width],)

        is_deep = image.dtype != np.uint8
        deep_side = (_DEEP_BOX_AND_WINDOW - side) // 64 * 64  # Whole vectors on every CPU.
        boxes = split(Box(0, 0, *image.shape), (deep_side, deep_side) if is_deep else BOX_SHAPE)
        return assemble(compute, boxes, _NANOSECONDS_DEEP if is_deep else _NANOSECONDS_8BIT)[0]

    def patches(self, image: Array, clean: Array, box: Box, dtype: DTypeLike) -> tuple[Array, Array, Array]:
        """Stage 2: the patch medians, thresholds and window sizes of a box, with spare columns for whole vectors."""
        shape, side = (box.height, box.width + LANES), int(self.max_window)
        out = np.empty(shape, dtype), np.empty(shape, dtype), np.empty(shape, np.uint8)
        padded = box.padded(image, side // 2), box.padded(clean, side // 2)
        patch_medians(*padded, side, median_networks(side), self._variant.rules, out)
        return out

    def compare(self, patches: tuple[Array, Array, Array], box: Box, tie: float) -> list[Array]:
        """Stage 3: the code maps of a box, from the patches of the box grown by the rings' reach."""
        maps = [np.empty(box[2:], np.uint8) for _ in self.rings]
        for rings, codes in zip(self.rings, maps, strict=True):
            compare_patches(patches, self.ring_reach, rings, tie, self._variant.rules, codes)
        return maps


class Classification(RAMBP):
    """The first stage alone."""

    @property
    def halo(self) -> int:
        return int(self.window) // 2

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        return as_pixels(image, whole=whole)

    def codes(self, image: Array, tie: float, own: Box) -> tuple[Array]:
        return (own.crop(self.classify(image, tie)).view(bool),)
