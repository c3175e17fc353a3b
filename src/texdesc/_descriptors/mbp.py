"""MBP, the median binary pattern, and AMBP, its adaptive form."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.mbp import median_pattern
from .._kernels.median import median_networks
from .._pixels import Pixels, as_pixels
from .._regions import Region
from .._tiles import Block, map_blocks
from .._validation import MAX_MEDIAN_WINDOW, Array, check_choice, check_image, check_window
from .base import Descriptor, Histogram
from .mappings import apply_table


@functools.cache
def _riu2_table() -> Array:
    """The riu2 code of the eight outer bits, plus 10 if the centre's bit is set."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    riu2 = np.where((bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2, bits.sum(axis=1), 9)
    return np.concatenate([riu2, riu2 + 10]).astype(np.uint16)


@dataclass
class Mbp(Descriptor):
    name = "mbp"
    adaptive = False

    mapping: str | None = None

    def __post_init__(self) -> None:
        check_choice(self.mapping, "mapping", (None, "riu2"))

    @property
    def reach(self) -> int:
        return 1

    def histograms(self) -> list[Histogram]:
        return [Histogram((20 if self.mapping else 512,))]

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...]]:
        yield (self.codes(pixels, workers),)

    def codes(self, pixels: Pixels, workers: int | None) -> Array:
        values, tie = pixels
        side = 2 * self.reach + 1

        def compute(block: Block) -> tuple[Array]:
            codes = block.empty(np.uint16)
            median_pattern(block.tile(values, self.reach), side, self.adaptive, median_networks(side), tie, codes)
            return (apply_table(codes, _riu2_table()) if self.mapping else codes,)

        return map_blocks(compute, values.shape, self.reach**2 / 2, workers)[0]


@dataclass
class Ambp(Mbp):
    name = "ambp"
    adaptive = True

    max_window: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.max_window = check_window(self.max_window, "max_window", MAX_MEDIAN_WINDOW)

    @property
    def reach(self) -> int:
        return self.max_window // 2


def mbp(image: ArrayLike, *, mapping: str | None = None, workers: int | None = None) -> Array:
    """Compute the median binary pattern of each pixel: its 3×3 window against that window's median.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    mapping : {None, "riu2"}, optional
        ``"riu2"`` gives 20 rotation-invariant codes: the uniform code of the eight outer bits, plus 10 if
        the centre's bit is set.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    codes : (M, N) ndarray of uint16
        Bits 0 to 7 are the neighbours, counter-clockwise from east, and bit 8 is the centre. A bit is set if
        its pixel is at least the median.

    Examples
    --------
    >>> int(mbp([[1, 2, 3], [4, 5, 6], [7, 8, 9]])[1, 1]) == 0b1_1110_0001
    True
    """
    return Mbp(mapping).codes(as_pixels(check_image(image)), workers)


def ambp(image: ArrayLike, *, max_window: int = 5, mapping: str | None = None, workers: int | None = None) -> Array:
    """Compute the adaptive median binary pattern of each pixel.

    The window grows from 3×3 until its median lies strictly between its extremes. The threshold is the
    centre if that too lies between them, and otherwise the median. This follows the usual description of
    AMBP, and has not been checked against its authors' code.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    max_window : int, optional
        The side at which the window stops growing. Odd, from 3 to 21.
    mapping, workers : optional
        As in `mbp`.

    Returns
    -------
    codes : (M, N) ndarray of uint16
        The nine pixels of the 3×3 window against the threshold, in the order of `mbp`.

    Examples
    --------
    >>> int(ambp([[1, 2, 3], [4, 8, 6], [7, 5, 9]])[1, 1]) == 0b1_1000_0000
    True
    """
    return Ambp(mapping, max_window).codes(as_pixels(check_image(image)), workers)
