"""BRINT, the binary rotation invariant and noise tolerant descriptor."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.plan import Layout, Survey
from .._engine.statistics import Statistic
from .._kernels import ring_patterns
from .._shared.types import Array
from .._shared.validation import check_integer
from .base import Descriptor, name_bins
from .clbp import CompletedCodes, centre_with_each
from .mappings import add_rotations, count_rotation_classes, rotation_classes
from .maps import code_maps
from .rings import Scale, check_radii, check_radius, for_each_radius

_N_ARCS = 8
_MAX_ARC = 32


def _check_arc(arc: Any, radius: float) -> int:
    if arc is None:
        return 1 if radius <= 1 else 3
    return check_integer(arc, "arc", 1, _MAX_ARC)


@dataclass
class BRINT(Descriptor):
    """Histograms of `texdesc.brint`: for each radius, of centre and sign, and of centre and magnitude.

    Parameters
    ----------
    radius : float, optional
        The radius of a single ring.
    radii : sequence of float, optional
        In place of that, the radii of several. By default, 1 to 9.
    arc : int or sequence of int, optional
        As in `texdesc.brint`.
    """

    radius: Any = None
    radii: Any = None
    arc: Any = None

    name = "brint"
    nanoseconds_a_pixel = 20.0

    @functools.cached_property
    def scales(self) -> list[Scale]:
        radii = check_radii(self.radius, self.radii, tuple(range(1, 10)))
        arcs = for_each_radius(self.arc, "arc", radii)
        return [Scale(_N_ARCS * _check_arc(arc, radius), radius) for arc, radius in zip(arcs, radii, strict=True)]

    def check(self) -> None:
        self.parts()

    @property
    def params(self) -> dict[str, Any]:
        n_points, radii = zip(*self.scales, strict=True)
        return {"radius": None, "radii": radii, "arc": tuple(n // _N_ARCS for n in n_points)}

    @property
    def halo(self) -> int:
        return max(scale.halo for scale in self.scales)

    def parts(self, n_codes: int = 2**_N_ARCS) -> list[Part]:
        """The patterns are counted as they are, and `features` adds up the rotations of each."""
        return [part for scale in self.scales for part in centre_with_each(scale.name, n_codes, scale.halo)]

    @functools.cached_property
    def _feature_layout(self) -> Layout:
        return Layout.of(self.parts(count_rotation_classes(_N_ARCS)))

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        counts = add_rotations(sums.reshape(-1, 2**_N_ARCS), _N_ARCS)
        return self._feature_layout.normalised(counts.reshape(*sums.shape[:-1], -1))

    def feature_names(self) -> list[str]:
        return name_bins(self.name, self._feature_layout.parts)

    def surveys(self) -> list[Survey]:
        return [self._survey_means]

    def _survey_means(self, block: Block) -> dict[str, Statistic]:
        pixels = block.pixels
        return {scale.name: block.mean(pixels, scale.halo) for scale in self.scales}

    def patterns(self, block: Block, scale: Scale) -> CompletedCodes:
        patterns = block.empty(np.uint8, 2)
        ring_patterns.brint(*scale.around(block, n_terms=scale.n_points), block.tie, patterns)
        return CompletedCodes(patterns[0], patterns[1], block.at_least(block.known[scale.name]))

    def fields(self, block: Block) -> Iterator[Codes]:
        for scale in self.scales:
            sign, magnitude, center = self.patterns(block, scale)
            yield from (Codes(center, sign), Codes(center, magnitude))

    def code_maps(self, block: Block) -> CompletedCodes:
        sign, magnitude, center = self.patterns(block, self.scales[0])
        return CompletedCodes(rotation_classes(sign, _N_ARCS), rotation_classes(magnitude, _N_ARCS), center)


def brint(image: ArrayLike, radius: float = 1, *, arc: int | None = None, workers: int | None = None) -> CompletedCodes:
    """Compute one scale of BRINT, which averages the samples along eight arcs before it compares them.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    radius, workers : optional
        As in `lbp`.
    arc : int, optional
        The samples in each arc, the paper's `q` [1]_, up to 32. By default 1 up to a radius of 1, and 3 beyond.

    Returns
    -------
    sign : (M, N) ndarray of uint8
        The rotation class, 0 to 35, of each arc's mean ≥ the centre.
    magnitude : (M, N) ndarray of uint8
        The rotation class of each arc's mean of ``|sample − centre|`` ≥ the mean of the eight.
    center : (M, N) ndarray of uint8
        1 where the pixel is at least the image's mean. The mean leaves out a border of ``ceil(radius)``,
        unless nothing would remain.

    References
    ----------
    .. [1] L. Liu, P. Fieguth, Z. Yang and Y. Wei, "BRINT: A Binary Rotation Invariant And Noise Tolerant
           Texture Descriptor".

    Examples
    --------
    >>> from skimage.data import gravel
    >>> [int(codes.max()) for codes in brint(gravel(), 2)]
    [35, 34, 1]
    """
    return CompletedCodes(*code_maps(BRINT, image, workers, radius=check_radius(radius), arc=arc))
