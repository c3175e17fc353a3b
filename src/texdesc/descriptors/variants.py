"""The variants of LBP that learn nothing. Each changes the threshold, the coding or the histogram."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.pixels import Contents, Pixels, as_pixels
from .._engine.plan import Survey
from .._kernels import encode, ring_patterns, ring_variants
from .._kernels.median import full_network
from .._shared.types import Array
from .._shared.validation import check_number
from .clbp import signs_and_magnitudes, survey_means
from .lbp import patterns
from .rings import ManyRings, RingDescriptor, Scale

_MAX_TOLERANT_POINTS = 100


def _recoded(block: Block, scale: Scale, encoding: int) -> Codes:
    codes = block.empty(np.uint8)
    ring_patterns.lbp(*scale.around(block), encoding, block.tie, codes)
    return Codes(codes)


@dataclass
class ILBP(ManyRings):
    """Improved LBP (Jin, Liu, Lu and Tong, ICIG 2004): the ring and its centre, against the mean of them all.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`. By default the radii are 1 to 9, with 8, 16 and then 24 points.
    """

    name = "ilbp"
    uses_median = False

    def parts(self) -> list[Part]:
        return [Part(scale.name, {"center": 2, "uniform": scale.n_points + 2}, scale.halo) for scale in self.scales]

    def fields(self, block: Block) -> Iterator[Codes]:
        for scale in self.scales:
            n_values, codes = scale.n_points + 1, block.empty(np.uint8, 2)
            network = full_network(n_values) if self.uses_median else None
            ring_variants.against_average(*scale.around(block, n_terms=n_values), network, block.tie, codes)
            yield Codes(*codes)


class MedianRings(ILBP):
    """What `MBP` computes when it is given rings."""

    name = "mbp"
    uses_median = True


@dataclass
class MDLBP(RingDescriptor):
    """Multi-dimensional LBP (Schaefer and Doshi, ICPR 2012): one joint histogram of the uniform codes of all rings.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`. By default the radii are 1, 3 and 5.
    """

    name = "mdlbp"
    default_radii = (1.0, 3.0, 5.0)

    def parts(self) -> list[Part]:
        return [Part("", {f"ring{i}code": scale.n_points + 2 for i, scale in enumerate(self.scales)}, self.halo)]

    def fields(self, block: Block) -> Iterator[Codes]:
        yield Codes(*(patterns(block, scale, "uniform") for scale in self.scales))


@dataclass
class RLBP(ManyRings):
    """Robust LBP (Chen, Kellokumpu, Zhao and Pietikäinen, BMVC 2013): a bit unlike both its neighbours is flipped.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `ILBP`.
    """

    name = "rlbp"

    def parts(self) -> list[Part]:
        return [Part(scale.name, {"uniform": scale.n_points + 2}, scale.halo) for scale in self.scales]

    def fields(self, block: Block) -> Iterator[Codes]:
        return (_recoded(block, scale, encode.SMOOTHED_UNIFORM) for scale in self.scales)


@dataclass
class NTLBP(ManyRings):
    """Noise tolerant LBP (Fathi and Naghsh-Nilchi, Pattern Recognition Letters 33, 2012).

    It smooths the bits as `RLBP` does, and has codes for patterns with two runs of ones, and with more.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `ILBP`, but the radii end at 8, and the points must be even, from 4 to 100.
    """

    name = "ntlbp"
    default_radii = tuple(range(1, 9))

    def check(self) -> None:
        if any(scale.n_points % 2 or not 4 <= scale.n_points <= _MAX_TOLERANT_POINTS for scale in self.scales):
            raise ValueError(f"n_points must be even, from 4 to {_MAX_TOLERANT_POINTS}, not {self.n_points}.")

    def parts(self) -> list[Part]:
        return [Part(scale.name, {"code": 5 * scale.n_points // 2 - 4}, scale.halo) for scale in self.scales]

    def fields(self, block: Block) -> Iterator[Codes]:
        return (_recoded(block, scale, encode.NOISE_TOLERANT) for scale in self.scales)


@dataclass
class CLBC(ManyRings):
    """Completed local binary count (Zhao, Huang and Jia, IEEE TIP 21, 2012): `CLBP`, coded by the number of ones.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`. The default is 24 points at radius 3.
    """

    name = "clbc"
    default_radii = (3.0,)

    def parts(self) -> list[Part]:
        return [
            Part(scale.name, {"sign": scale.n_points + 1, "magnitude": scale.n_points + 1, "center": 2}, scale.halo)
            for scale in self.scales
        ]

    def surveys(self) -> list[Survey]:
        return [lambda block: survey_means(block, self.scales)]

    def fields(self, block: Block) -> Iterator[Codes]:
        center = block.at_least(block.known["mean"])
        return (Codes(*signs_and_magnitudes(block, scale, encode.ONES), center) for scale in self.scales)


@dataclass
class LTP(ManyRings):
    """Local ternary pattern (Tan and Triggs, IEEE TIP 19, 2010): the samples well above the centre, and well below.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `ILBP`.
    threshold : float, optional
        How far that is, in 255ths of white. So contrast matters.
    white : float, optional
        By default, :ref:`that of the image <depth>`. Give it for deep images, so that dark ones are measured alike.
    """

    threshold: float = 5
    white: float | None = None

    name = "ltp"

    def check(self) -> None:
        check_number(self.threshold, "threshold", 0, 255)
        if self.white is not None:
            check_number(self.white, "white", 0)
        super().check()

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        return as_pixels(image, rescale=False, shift=False, whole=whole)

    def parts(self) -> list[Part]:
        return [
            Part(f"{scale.name}_{side}", {"uniform": scale.n_points + 2}, scale.halo)
            for scale in self.scales
            for side in ("upper", "lower")
        ]

    @property
    def needs_white(self) -> bool:
        return self.white is None

    def fields(self, block: Block) -> Iterator[Codes]:
        levels = self.threshold * (np.full(len(block), self.white) / 255)
        for scale in self.scales:
            padded, ring = scale.around(block)
            # Whole weights need a whole margin, and any beyond the range of a byte is as good as infinite.
            margins = np.ceil(np.minimum(levels, 256) * ring.unit) if block.dtype == np.uint8 else levels * ring.unit
            codes = block.empty(np.uint8, 2)
            ring_variants.ltp(padded, ring, margins, block.tie, codes)
            yield from map(Codes, codes)
