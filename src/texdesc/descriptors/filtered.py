"""The descriptors that code the responses of a few linear filters."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._engine.blocks import Block
from .._engine.fields import Codes, Part
from .._engine.plan import Survey
from .._engine.statistics import Statistic
from .._kernels import filter_codes
from .._kernels.padding import EDGE
from .._shared.types import Array
from .._shared.validation import check_window
from .base import Descriptor
from .standardised import centred, half_ranges, survey_mean

_SIGMAS = (1, 2, 4)
_STRONG = 2  # A response is strong above this many times its mean.
_MOST_PIXELS_WITH_RESPONSES = 2**22  # A larger image is filtered again for its second pass, to save memory.

_CORRELATION = 0.9  # Between neighbouring pixels, in the model by which LPQ decorrelates its filters.


@functools.cache
def _derivative_taps(sigma: int) -> Array:
    """A Gaussian and its first two derivatives, from the centre outwards. As in the paper, none is renormalised."""
    t = np.arange(3 * sigma + 1) / sigma
    gaussian = np.exp(-(t**2) / 2) / (sigma * math.sqrt(2 * math.pi))
    return np.array([gaussian, -t * gaussian, (t**2 - 1) * gaussian], np.float32)


@dataclass
class LETRIST(Descriptor):
    """Locally encoded transform features (Song, Li, Meng, Wu and Cai, IEEE TCSVT 28, 2018).

    Joint histograms, across three scales, of the strength and shape of an image's Gaussian derivatives.
    """

    name = "letrist"
    mirrors_edges = False
    nanoseconds_a_pixel = 15.0

    @property
    def halo(self) -> int:
        return 3 * _SIGMAS[-1]

    def parts(self) -> list[Part]:
        pairs = [
            Part(
                f"scales{a}and{b}",
                {f"{axis}{sigma}is": size for axis, size in (("g", 2), ("d", 2), ("s", 3)) for sigma in (a, b)},
            )
            for a, b in itertools.pairwise(_SIGMAS)
        ]
        return [*pairs, Part("", {f"r{sigma}is": 5 for sigma in _SIGMAS})]

    def surveys(self) -> list[Survey]:
        # Every code is free of the image's gain, so its mean is all that must be known first.
        return [survey_mean, self._survey_strengths]

    def _responses(self, block: Block) -> tuple[Array, Array]:
        """The two strengths and the two levels, with axes (scale, which, image, row, column)."""

        def respond() -> tuple[Array, Array]:
            values = centred(block, block.padded(self.halo, EDGE), half_ranges(block.known))
            strengths, levels = block.empty(np.float32, len(_SIGMAS), 2), block.empty(np.uint8, len(_SIGMAS), 2)
            lines = np.empty((3, values.shape[2]), np.float32)
            for i, sigma in enumerate(_SIGMAS):
                filter_codes.letrist(values, self.halo, _derivative_taps(sigma), lines, strengths[i], levels[i])
            return strengths, levels

        is_small = math.prod(block.source.shape) <= _MOST_PIXELS_WITH_RESPONSES
        return block.remember("responses", respond, lasting=is_small)

    def _survey_strengths(self, block: Block) -> dict[str, Statistic]:
        strengths, _ = self._responses(block)
        return {f"strength{index}": block.mean(strengths[index]) for index in np.ndindex(strengths.shape[:2])}

    def fields(self, block: Block) -> Iterator[Codes]:
        strengths, levels = self._responses(block)
        means = np.array([block.known[f"strength{index}"] for index in np.ndindex(strengths.shape[:2])], np.float32)
        is_strong = (strengths > _STRONG * means.reshape(*strengths.shape[:3], 1, 1)).view(np.uint8)
        (gradient, anisotropy), (shape, ratio) = is_strong.swapaxes(0, 1), levels.swapaxes(0, 1)
        for pair in (slice(0, 2), slice(1, 3)):
            yield Codes(*gradient[pair], *anisotropy[pair], *shape[pair])
        yield Codes(*ratio)


@dataclass
class LPQ(Descriptor):
    """Local phase quantisation (Ojansivu and Heikkilä, ICISP 2008). It tolerates blur, but not rotation.

    Parameters
    ----------
    window : int, optional
        The side of the window whose four lowest frequencies are coded. Odd, from 3 to 21.
    """

    window: int = 3

    name = "lpq"

    def check(self) -> None:
        check_window(self.window, "window", 21)

    @property
    def halo(self) -> int:
        return int(self.window) // 2

    def parts(self) -> list[Part]:
        return [Part("", {"code": 256}, self.halo)]

    @functools.cached_property
    def filters(self) -> Array:
        """The decorrelated filters, with axes (row, column, bit)."""
        side = 2 * self.halo + 1
        y, x = np.indices((side, side)).reshape(2, -1) - self.halo
        waves = np.exp(2j * np.pi * np.array([x, y, x + y, y - x]) / side)
        responses = np.stack([waves.real, waves.imag], axis=1).reshape(8, -1)
        covariance = responses @ _CORRELATION ** np.hypot(y - y[:, None], x - x[:, None]) @ responses.T
        nudges = 1 + 1e-6 * np.arange(7, -1, -1)  # They separate equal eigenvalues.
        axes = np.linalg.eigh(covariance * np.outer(nudges, nudges))[1][:, ::-1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(8)])
        return np.ascontiguousarray(responses.T @ axes).reshape(side, side, 8)

    def fields(self, block: Block) -> Iterator[Codes]:
        codes = block.empty(np.uint8)
        filter_codes.lpq(block.padded(self.halo), self.filters, block.tie, codes)
        yield Codes(codes)
