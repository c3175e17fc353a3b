"""MBP, the median binary pattern, and AMBP, its adaptive form."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.filters import look_up
from .._kernels.mbp import median_pattern
from .._kernels.median import median_networks
from .._shared.types import Array
from .._shared.validation import MAX_MEDIAN_WINDOW, check_choice, check_window
from .base import Descriptor
from .mappings import uniform_table
from .maps import code_maps
from .variants import MedianRings


@functools.cache
def _with_centre_table() -> Array:
    """The riu2 code of the eight outer bits, plus 10 if the centre's bit is set."""
    return np.concatenate([uniform_table(), uniform_table() + 10]).astype(np.uint16)


@dataclass
class _MedianPattern(Descriptor):
    mapping: str | None = None

    is_adaptive = False
    nanoseconds_a_pixel = 0.6

    def check(self) -> None:
        check_choice(self.mapping, "mapping", (None, "riu2"))

    @property
    def halo(self) -> int:
        return 1

    def parts(self) -> list[Part]:
        return [Part("", {"uniform": 20} if self.mapping else {"code": 512})]

    def fields(self, block: Block) -> Iterator[Codes]:
        yield Codes(*self.code_maps(block))

    def code_maps(self, block: Block) -> tuple[Array]:
        side, codes = 2 * self.halo + 1, block.empty(np.uint16)
        median_pattern(block.padded(self.halo), side, self.is_adaptive, median_networks(side), block.tie, codes)
        return (look_up(_with_centre_table(), codes) if self.mapping else codes,)


@dataclass
class MBP(_MedianPattern):
    """The histogram of the median binary pattern (Hafiane et al., ICIAR 2007).

    Parameters
    ----------
    mapping : {None, "riu2"}, optional
        As in `texdesc.mbp`.
    n_points, radius, radii : optional
        With any of these, it samples rings in place of the 3×3 window. It is then `ILBP` with the median in place of
        the mean, and always riu2. The papers' MBP riu2 has ``radii=range(1, 10)``.
    """

    n_points: Any = None
    radius: Any = None
    radii: Any = None

    name = "mbp"

    @functools.cached_property
    def _rings(self) -> MedianRings | None:
        if self.radius is None and self.radii is None:
            return None if self.n_points is None else MedianRings(self.n_points, 1)
        return MedianRings(self.n_points, self.radius, self.radii)

    def check(self) -> None:
        super().check()
        self.parts()

    @property
    def params(self) -> dict[str, Any]:
        return self.get_params() if self._rings is None else {"mapping": "riu2"} | self._rings.params

    @property
    def halo(self) -> int:
        return super().halo if self._rings is None else self._rings.halo

    def parts(self) -> list[Part]:
        return super().parts() if self._rings is None else self._rings.parts()

    def fields(self, block: Block) -> Iterator[Codes]:
        return super().fields(block) if self._rings is None else self._rings.fields(block)


@dataclass
class AMBP(_MedianPattern):
    """The histogram of the adaptive median binary pattern.

    Parameters
    ----------
    mapping, max_window : optional
        As in `texdesc.ambp`.
    """

    max_window: int = 5

    name = "ambp"
    is_adaptive = True
    nanoseconds_a_pixel = 2.0

    def check(self) -> None:
        super().check()
        check_window(self.max_window, "max_window", MAX_MEDIAN_WINDOW)

    @property
    def halo(self) -> int:
        return int(self.max_window) // 2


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
    return code_maps(MBP, image, workers, mapping=mapping)[0]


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
    return code_maps(AMBP, image, workers, mapping=mapping, max_window=max_window)[0]
