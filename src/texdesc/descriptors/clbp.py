"""CLBP, the completed local binary pattern."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.plan import Survey
from .._engine.statistics import Statistic
from .._kernels import encode, ring_patterns
from .._shared.types import Array
from .._shared.validation import check_choice
from .mappings import code_dtype, count_rotation_classes, rotation_classes
from .maps import code_maps
from .rings import RingDescriptor, Scale, check_radius

_MAX_RI_POINTS = 20
# A threshold is this much less than the mean, so that rounding in the sum cannot break a tie with it.
_JUST_BELOW = 1 - 1e-13


class CompletedCodes(NamedTuple):
    """The three code maps of `clbp` and `brint`."""

    sign: Array
    magnitude: Array
    center: Array


@dataclass
class CLBP(RingDescriptor):
    """Joint histograms of the completed local binary pattern, `texdesc.clbp`.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`.
    mapping : {"riu2", "ri"}, optional
        As in `texdesc.clbp`.
    joint : {"SMC", "CS_CM"}, optional
        One histogram of sign, magnitude and centre, or one of centre and sign followed by one of centre and magnitude.
    """

    mapping: str = "riu2"
    joint: str = "SMC"

    name = "clbp"

    def check(self) -> None:
        check_choice(self.joint, "joint", ("SMC", "CS_CM"))
        if check_choice(self.mapping, "mapping", ("riu2", "ri")) == "ri" and max(self.scales).n_points > _MAX_RI_POINTS:
            raise ValueError(
                f'n_points must be at most {_MAX_RI_POINTS} for mapping="ri". Use the uniform mapping, "riu2".'
            )
        super().check()

    def count_codes(self, n_points: int) -> int:
        return n_points + 2 if self.mapping == "riu2" else count_rotation_classes(n_points)

    def parts(self) -> list[Part]:
        parts = []
        for scale in self.scales:
            n_codes = self.count_codes(scale.n_points)
            if self.joint == "SMC":
                parts.append(Part(scale.name, {"sign": n_codes, "magnitude": n_codes, "center": 2}, scale.halo))
            else:
                parts += centre_with_each(scale.name, n_codes, scale.halo)
        return parts

    def surveys(self) -> list[Survey]:
        return [lambda block: survey_means(block, self.scales)]

    def codes(self, block: Block, scale: Scale) -> CompletedCodes:
        if self.mapping == "riu2":
            sign, magnitude = signs_and_magnitudes(block, scale, encode.UNIFORM)
        else:
            patterns = signs_and_magnitudes(block, scale, encode.PATTERN)
            sign, magnitude = rotation_classes(patterns, scale.n_points)
        return CompletedCodes(sign, magnitude, block.at_least(block.known["mean"]).astype(sign.dtype, copy=False))

    def fields(self, block: Block) -> Iterator[Codes]:
        for scale in self.scales:
            sign, magnitude, center = self.codes(block, scale)
            if self.joint == "SMC":
                yield Codes(sign, magnitude, center)
            else:
                yield from (Codes(center, sign), Codes(center, magnitude))


def centre_with_each(name: str, n_codes: int, border: int) -> list[Part]:
    """The histogram of centre and sign, and that of centre and magnitude."""
    return [Part(f"{name}_{axis}", {"center": 2, "code": n_codes}, border) for axis in ("sign", "magnitude")]


def survey_means(block: Block, scales: list[Scale], tag: str = "") -> dict[str, Statistic]:
    """The mean pixel, and for each ring the mean sum of |sample − centre| in its units. Their names end in `tag`."""
    means: dict[str, Statistic] = {f"mean{tag}": block.mean(block.pixels)}
    sums = block.empty(np.float64)
    for scale in scales:
        ring_patterns.ring_magnitudes(*scale.around(block), sums)
        means[f"{scale}{tag}"] = block.mean(sums, scale.halo)
    return means


def signs_and_magnitudes(block: Block, scale: Scale, encoding: int, tag: str = "") -> Array:
    thresholds = block.known[f"{scale}{tag}"] / scale.n_points * _JUST_BELOW
    thresholds = np.ceil(thresholds) if block.dtype == np.uint8 else thresholds
    dtypes = {encode.PATTERN: code_dtype(2 ** min(scale.n_points, 32)), encode.LEAST_ROTATION: np.dtype(np.uint32)}
    codes = block.empty(dtypes.get(encoding, np.uint8), 2)
    ring_patterns.clbp(*scale.around(block), thresholds, encoding, block.tie, codes)
    return codes


class CLBPMaps(CLBP):
    """One ring, for its code maps alone, which may have more codes than a histogram could."""

    def parts(self) -> list[Part]:
        check_radius(self.radius)
        return [Part("", {})]

    def code_maps(self, block: Block) -> CompletedCodes:
        return self.codes(block, self.scales[0])


def clbp(
    image: ArrayLike, n_points: int = 8, radius: float = 1, *, mapping: str = "riu2", workers: int | None = None
) -> CompletedCodes:
    """Compute the completed local binary pattern of each pixel.

    It adds the magnitudes of the differences, and the centre itself, to LBP's signs [1]_.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    n_points, radius, workers : optional
        As in `lbp`.
    mapping : {"riu2", "ri"}, optional
        ``"riu2"`` gives the ``n_points + 2`` uniform codes. ``"ri"`` numbers every rotation class (36 for
        8 points), and takes up to 20 points.

    Returns
    -------
    sign : (M, N) ndarray
        The mapped pattern of sample ≥ centre.
    magnitude : (M, N) ndarray
        The mapped pattern of ``|sample − centre|`` ≥ the mean of those. The mean leaves out a border of
        ``ceil(radius)``, unless nothing would remain.
    center : (M, N) ndarray
        1 where the pixel is at least the image's mean.

    References
    ----------
    .. [1] Z. Guo, L. Zhang and D. Zhang, "A completed modeling of local binary pattern operator for texture
           classification", IEEE TIP 19(6), 2010.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> [int(codes.max()) for codes in clbp(gravel())]
    [9, 9, 1]
    """
    return CompletedCodes(*code_maps(CLBPMaps, image, workers, n_points=n_points, radius=radius, mapping=mapping))
