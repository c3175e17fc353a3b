"""MRELBP, the median robust extended local binary pattern."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.filters import medians
from .._engine.plan import Survey
from .._engine.statistics import Statistic
from .._kernels.ring import Padded, make_ring
from .._kernels.ring_patterns import extended_lbp
from .._shared.types import Array
from .._shared.validation import MAX_MEDIAN_WINDOW
from .base import Descriptor
from .maps import code_maps
from .rings import Scale, check_radii, check_radius

_N_POINTS = 8
_CENTER_SIDE = 3


class ExtendedCodes(NamedTuple):
    """The three code maps of `mrelbp`."""

    center: Array
    neighbors: Array
    radial: Array


@dataclass
class MRELBP(Descriptor):
    """Joint histograms of the three codes of `texdesc.mrelbp`.

    Parameters
    ----------
    radius : int, optional
        The radius of a single ring. Even, from 2 to 20.
    radii : sequence of int, optional
        In place of that, the radii of several. By default, 2, 4, 6 and 8.
    """

    radius: Any = None
    radii: Any = None

    name = "mrelbp"
    block_shape = (512, 2048)  # Large, since the medians of the halo are taken again for each block.

    @functools.cached_property
    def checked_radii(self) -> tuple[int, ...]:
        radii = check_radii(self.radius, self.radii, (2, 4, 6, 8))
        if any(radius % 2 or radius >= MAX_MEDIAN_WINDOW for radius in radii):
            name, given = ("radii", self.radii) if self.radius is None else ("radius", self.radius)
            raise ValueError(f"{name} must be even, from 2 to {MAX_MEDIAN_WINDOW - 1}, not {given}.")
        return tuple(map(int, radii))

    def check(self) -> None:
        self.parts()

    @property
    def params(self) -> dict[str, Any]:
        return {"radius": None, "radii": self.checked_radii}

    @property
    def halo(self) -> int:
        return max(self.checked_radii) + max(self.checked_radii) // 2

    def parts(self) -> list[Part]:
        axes = {"center": 2, "neighbors": _N_POINTS + 2, "radial": _N_POINTS + 2}
        return [Part(f"r{radius}", axes, radius) for radius in self.checked_radii]

    def _medians(self, block: Block, side: int) -> Block:
        reach = max(self.checked_radii)
        return block.remember(side, lambda: block.filtered(lambda grown: medians(grown, side), reach))

    def surveys(self) -> list[Survey]:
        return [self._survey_means]

    def _survey_means(self, block: Block) -> dict[str, Statistic]:
        centers = self._medians(block, _CENTER_SIDE).pixels
        return {f"r{radius}": block.mean(centers, radius) for radius in self.checked_radii}

    def codes(self, block: Block, radius: int) -> ExtendedCodes:
        outer, ring = Scale(_N_POINTS, radius).around(self._medians(block, radius + 1), _N_POINTS)
        inner = Padded.of(self._medians(block, max(radius - 1, _CENTER_SIDE)).padded(radius), (radius, radius))
        inner_ring = make_ring(_N_POINTS, radius - 2, block.dtype, inner.row_length, _N_POINTS)
        codes = block.empty(np.uint8, 2)
        extended_lbp(outer, inner, ring, inner_ring, np.arange(block.box.height), block.tie, codes)
        return ExtendedCodes(self._medians(block, _CENTER_SIDE).at_least(block.known[f"r{radius}"]), *codes)

    def fields(self, block: Block) -> Iterator[Codes]:
        return (Codes(*self.codes(block, radius)) for radius in self.checked_radii)

    def code_maps(self, block: Block) -> ExtendedCodes:
        return self.codes(block, self.checked_radii[0])


def mrelbp(image: ArrayLike, radius: int = 2, *, workers: int | None = None) -> ExtendedCodes:
    """Compute one scale of MRELBP, which samples median-filtered copies of the image.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    radius : int, optional
        Even, from 2 to 20. The eight samples come from the medians of windows of side ``radius + 1`` [1]_.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    center : (M, N) ndarray of uint8
        CI: 1 where the 3×3 median is at least the mean of those. The mean leaves out a border of `radius`,
        unless nothing would remain.
    neighbors : (M, N) ndarray of uint8
        NI: the riu2 code, 0 to 9, of sample ≥ the ring's mean.
    radial : (M, N) ndarray of uint8
        RD: the riu2 code of sample ≥ the same sample at ``radius - 2``, which at radius 2 is the centre.

    References
    ----------
    .. [1] L. Liu et al., "Median robust extended local binary pattern for texture classification".

    Examples
    --------
    >>> from skimage.data import gravel
    >>> [int(codes.max()) for codes in mrelbp(gravel(), 4)]
    [1, 9, 9]
    """
    return ExtendedCodes(*code_maps(MRELBP, image, workers, radius=check_radius(radius)))
