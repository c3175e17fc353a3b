"""Blocks: the parts of an image that a descriptor works on, which fit the cache, bound the memory and feed threads."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.counting import Grid, mark_at_least, sum_about_origin
from .._kernels.padding import CONSTANT, SYMMETRIC
from .._shared.types import Array
from .boxes import Box, even_shape, plain, read_only, split
from .statistics import Mean, Range
from .threads import run_all

Result = TypeVar("Result")

BLOCK_SHAPE = (256, 1024)

# Sums are scaled down, without rounding, so that the largest floats cannot overflow them.
_SUM_SCALE = 2.0**-40


class Source(NamedTuple):
    """The pixels that blocks are cut from: a stack of whole images, or a chunk of one image with its halo."""

    pixels: Array  # With axes (image, row, column), in one of the four dtypes of `as_pixels`.
    tie: float
    area: Box  # Where they lie in the image.
    shape: tuple[int, int]  # Of the image.
    known: dict[str, Any]
    mask: Array | None = None  # Like `pixels`, of uint8.
    bordered: bool = False  # Whether borders are left out of means and histograms.

    @classmethod
    def whole(cls, pixels: Array, tie: float, mask: Array | None = None, *, bordered: bool = False) -> "Source":
        _, height, width = pixels.shape
        return cls(pixels, tie, Box(0, 0, height, width), (height, width), {}, mask, bordered)

    def split(self, largest: tuple[int, int], area: Box | None = None) -> list["Block"]:
        """The blocks that cover `area`, which is all of the pixels by default."""
        if area is None and self.shape[0] <= largest[0] and self.shape[1] <= largest[1]:
            return [Block(self, self.area)]
        return [Block(self, box) for box in split(area or self.area, even_shape(self.shape, largest))]


class Block:
    """A rectangle of a stack of images of one size. Every array has the axes (image, row, column).

    Attributes
    ----------
    box : (top, left, height, width)
        Where it lies in the image.
    known : dict
        What the descriptor's surveys have found, with a value for each image.
    dtype : numpy.dtype
        Of the pixels: uint8, uint16, float32 or float64.
    tie : float
        The relative difference within which two of them count as equal.
    """

    __slots__ = ("_lasting", "_passing", "box", "dtype", "known", "source", "tie")

    def __init__(self, source: Source, box: Box) -> None:
        self.source, self.box = source, box
        self.known, self.dtype, self.tie = source.known, source.pixels.dtype, source.tie
        self._passing: dict[Any, Any] = {}
        self._lasting: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.source.pixels)

    @property
    def is_whole(self) -> bool:
        """Whether it is all of the image."""
        return self.box[2:] == self.source.shape

    @property
    def pixels(self) -> Array:
        """Its own pixels, which must not be changed."""
        return self._own(self.source.pixels)

    @property
    def mask(self) -> Array | None:
        """1 at the pixels that count, or None if all do."""
        mask = self.source.mask
        return None if mask is None else self.remember("mask", lambda: plain(self._own(mask)))

    def _own(self, stack: Array) -> Array:
        return stack if self.box is self.source.area else self.box.relative_to(self.source.area).crop(stack)

    def padded(self, halo: int, mode: int = SYMMETRIC) -> Array:
        """A copy of its pixels with `halo` more on every side, mirrored beyond the image's edge.

        Further columns on the right make whole vectors.

        Parameters
        ----------
        halo : int
        mode : int, optional
            The rule for what lies beyond the edge.

        Returns
        -------
        pixels : ndarray
        """
        box = self.box if self.box is self.source.area and self.is_whole else self.box.relative_to(self.source.area)
        return box.padded(self.source.pixels, halo, mode)

    def padded_mask(self, halo: int) -> Array | None:
        """The mask, laid out as `padded` lays out the pixels. Nothing beyond the image's edge counts."""
        mask = self.source.mask
        return None if mask is None else self.box.relative_to(self.source.area).padded(mask, halo, CONSTANT)

    def empty(self, dtype: DTypeLike, *leading_axes: int) -> Array:
        """A new array with a value for each of its pixels.

        Parameters
        ----------
        dtype : numpy.dtype
        *leading_axes : int
            The lengths of further axes, in front.

        Returns
        -------
        array : ndarray
        """
        return np.empty((*leading_axes, len(self.source.pixels), self.box.height, self.box.width), dtype)

    def grown(self, halo: int) -> "Block":
        """The block with `halo` more pixels on every side, as far as the image goes."""
        return self if self.is_whole else Block(self.source, self.box.grown(halo).clipped(self.source.shape))

    def filtered(self, function: Callable[["Block"], Array], halo: int) -> "Block":
        """The same block of a filtered image, whose pixels `function` gives for a block. It can be padded by `halo`."""
        grown = self.grown(halo)
        source = self.source._replace(pixels=function(grown), area=grown.box, mask=grown.mask)
        return Block(source, self.box)

    def interior(self, border: int) -> Grid:
        """The part of the image that counts, as the one cell of a grid. It is all if the border would leave nothing."""
        height, width = self.source.shape
        border = border if self.source.bordered and min(height, width) > 2 * border else 0
        return border - self.box.top, border - self.box.left, 0, 0, height - 2 * border, width - 2 * border

    def counted(self, border: int = 0) -> Array:
        """True at the pixels that count.

        Parameters
        ----------
        border : int, optional
            The pixels to leave out at the edge of a whole image.

        Returns
        -------
        marks : ndarray of bool
        """
        if self.mask is not None:
            return self.mask != 0
        top, left, _, _, height, width = self.interior(border)
        marks = np.zeros((len(self), *self.box[2:]), bool)
        marks[:, max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = True
        return marks

    def mean(self, values: Array, border: int = 0) -> Mean:
        """Its share of the mean of a value for each pixel, over the mask or over the image less a border.

        Parameters
        ----------
        values : ndarray
            One for each of its pixels.
        border : int, optional
            The pixels to leave out at the edge of a whole image.

        Returns
        -------
        share : tuple
            For a survey to return.
        """
        sums = np.empty((3, len(values)))
        sum_about_origin(read_only(np.ascontiguousarray(values)), self.mask, self.interior(border), _SUM_SCALE, sums)
        return Mean(sums[0], sums[1], sums[2], _SUM_SCALE)

    def range(self) -> Range:
        """Its share of the least and the greatest pixel that counts.

        Returns
        -------
        share : tuple
            For a survey to return.
        """
        return Range.of(self.pixels, self.mask)

    def at_least(self, thresholds: Array) -> Array:
        """A uint8 map that is 1 where a pixel is at least its image's threshold, or ties with it.

        Parameters
        ----------
        thresholds : (n_images,) ndarray

        Returns
        -------
        marks : ndarray of uint8
        """
        least = np.ceil(thresholds) if self.dtype.kind == "u" else thresholds - np.abs(thresholds) * self.tie
        marks = self.empty(np.uint8)
        mark_at_least(read_only(self.pixels), least.astype(self.dtype), marks)
        return marks

    def remember(self, key: Any, compute: Callable[[], Result], *, lasting: bool = False) -> Result:
        """`compute()`, which a later pass over this block may reuse.

        The only block of an image keeps everything. Others keep what is `lasting`, unless the image is huge.
        """
        memory = self._lasting if lasting else self._passing
        if key not in memory:
            memory[key] = compute()
        return memory[key]

    def revise(self, key: Any, value: Result) -> Result:
        """Replace something that is `lasting`."""
        self._lasting[key] = value
        return value

    def continued(self, known: dict[str, Any]) -> "Block":
        """A copy for a later pass, which starts with what this one keeps."""
        block = Block(self.source._replace(known=known), self.box)
        block._lasting |= self._lasting
        return block

    def forget(self, *, everything: bool) -> None:
        self._passing.clear()
        if everything:
            self._lasting.clear()


def assemble(
    compute: Callable[[Box], Sequence[Array]], boxes: Sequence[Box], nanoseconds_a_pixel: float
) -> tuple[Array, ...]:
    """Whole maps, from `compute(box)` for boxes that cover an image row by row. Their last two axes are its."""
    if len(boxes) == 1:
        return tuple(map(np.ascontiguousarray, compute(boxes[0])))
    height, width = boxes[-1].top + boxes[-1].height, boxes[-1].left + boxes[-1].width
    maps: dict[int, Array] = {}

    def fill(box: Box) -> None:
        for i, part in enumerate(compute(box)):
            # setdefault is atomic, so threads that finish together agree on one array.
            if i not in maps:
                maps.setdefault(i, np.empty((*part.shape[:-2], height, width), part.dtype))
            maps[i][..., *box.slices] = part

    run_all(fill, boxes, nanoseconds_a_pixel * height * width)
    return tuple(maps[i] for i in range(len(maps)))
