"""The descriptors that learn which rotation-invariant patterns are worth counting."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.blocks import Block
from .._engine.boxes import Box
from .._engine.fields import Codes, Part
from .._engine.plan import Survey, merge
from .._engine.statistics import Statistic
from .._engine.threads import run_all
from .._kernels import encode, ring_patterns
from .._kernels.padding import EDGE
from .._shared.labels import label_codes
from .._shared.types import Array
from .._shared.validation import MAX_BINS, check_integer, check_number
from .clbp import signs_and_magnitudes, survey_means
from .rings import ManyRings
from .sparse import Counts, CountsOfImages, Numbering

_MAX_POINTS = 30  # With the centre's bit, a pattern fits 32 bits.
_IMAGES_AT_ONCE = 16

_N_LEVELS = 4
_LEVEL_SIGMA, _LEVEL_REACH = 2**0.25, 4


@dataclass
class _Dominant(ManyRings):
    """A descriptor with some *channels* of patterns, for each of which it keeps a list. A pattern is a least rotation.

    `patterns_` holds the lists one after another, and `sizes_` their lengths.
    """

    learns = True
    n_copies = 1  # The maps that each channel has.

    def channels(self) -> list[tuple[str, int]]:
        """Each channel's name and border."""
        raise NotImplementedError

    def pattern_maps(self, block: Block) -> Iterator[Array]:
        """The uint32 patterns of each channel, and then of each further copy of the channels."""
        raise NotImplementedError

    def check(self) -> None:
        if max(self.scales).n_points > _MAX_POINTS:
            raise ValueError(f"n_points must be at most {_MAX_POINTS} for {self.name!r}, not {self.n_points}.")

    @property
    def _lists(self) -> list[Array]:
        if not self.learnt:
            return [np.empty(0, np.uint32)] * len(self.channels())
        return np.split(self.patterns_, np.cumsum(self.sizes_)[:-1])

    def learnt_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"sizes_": (len(self.channels()),), "patterns_": (self.sizes_.sum(),)}

    def keep(self, lists: Sequence[Array]) -> None:
        self.sizes_: Array = np.array([len(each) for each in lists])
        self.patterns_: Array = np.concatenate(lists)

    @functools.cached_property
    def _numberings(self) -> list[Numbering]:
        return list(map(Numbering, self._lists))

    def parts(self) -> list[Part]:
        channels = zip(self.channels(), self._lists, strict=True)
        return [Part(name, {"": len(kept) + 1}, border) for (name, border), kept in channels] * self.n_copies

    def fields(self, block: Block) -> Iterator[Codes]:
        for codes, number in zip(self.pattern_maps(block), itertools.cycle(self._numberings)):
            yield Codes(number(codes))

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        """Each kept pattern's share of all the pixels, in the copy where that is greatest."""
        counts = np.split(sums, self.plan.layout.starts[1:], axis=-1)
        shares = np.concatenate(
            [each[..., :-1] / np.maximum(each.sum(axis=-1, keepdims=True), 1) for each in counts], axis=-1
        )
        return shares.reshape(*sums.shape[:-1], self.n_copies, -1).max(axis=-2)

    def feature_names(self) -> list[str]:
        channels = zip(self.channels(), self._lists, strict=True)
        return [f"{self.name}_{name}_pattern{pattern}" for (name, _), kept in channels for pattern in kept]

    def survey_patterns(self, block: Block) -> dict[str, Statistic]:
        counted = {border: block.counted(border) for _, border in self.channels()}
        maps = zip(self.pattern_maps(block), itertools.cycle(self.channels()))
        return {
            f"patterns{i}": CountsOfImages(
                [Counts.of(own[marks]) for own, marks in zip(codes, counted[border], strict=True)]
            )
            for i, (codes, (_, border)) in enumerate(maps)
        }

    def scores(self, images: Iterator[tuple[Array, Array | None]]) -> Iterator[list[Counts]]:
        """For each image and channel, each pattern's share of the pixels, in the copy where that is greatest."""

        def score(sample: tuple[Array, Array | None]) -> list[Counts]:
            blocks = self.plan.surveyed_blocks(self.source_of(*sample))
            found = merge(self.plan.survey(blocks, self.survey_patterns))
            shares = [counts.as_shares() for (counts,) in found.values()]
            n_channels = len(self.channels())
            return [Counts.combined(shares[i::n_channels], np.maximum) for i in range(n_channels)]

        while some := list(itertools.islice(images, _IMAGES_AT_ONCE)):
            yield from run_all(score, some)


def _totals(scores: Iterator[list[Counts]]) -> list[Counts]:
    """Each channel's scores, added over the images."""
    totals = next(scores)
    while some := list(itertools.islice(scores, 4 * _IMAGES_AT_ONCE)):
        totals = run_all(Counts.combined, list(zip(totals, *some, strict=True)))
    return totals


@dataclass
class DLBP(_Dominant):
    """Dominant LBP (Liao, Law and Chung, IEEE TIP 18, 2009). It is fitted, without labels.

    The features are an image's greatest frequencies in falling order, whichever patterns they belong to. There are as
    many as the training images need, on average, to hold `share` of their pixels.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`, with at most 30 points. By default the radii are 1 to 3, with 8, 16 and 24 points.
    share : float, optional
    by_pattern : bool, optional
        Count the patterns that hold that share of all training pixels, each in a bin of its own.
    """

    share: float = 0.8
    by_pattern: bool = False

    name = "dlbp"
    default_radii = (1.0, 2.0, 3.0)

    @property
    def pools(self) -> bool:  # type: ignore[override]
        return self.by_pattern  # Ranks do not add up.

    @property
    def isolates_cells(self) -> bool:  # type: ignore[override]
        return not self.pools

    def check(self) -> None:
        check_number(self.share, "share", 0, 1)
        super().check()

    def channels(self) -> list[tuple[str, int]]:
        return [(scale.name, scale.halo) for scale in self.scales]

    def pattern_maps(self, block: Block) -> Iterator[Array]:
        for scale in self.scales:
            codes = block.empty(np.uint32)
            ring_patterns.lbp(*scale.around(block), encode.LEAST_ROTATION, block.tie, codes)
            yield codes

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        if self.by_pattern:
            self.keep([total.dominant(self.share) for total in _totals(self.scores(images))])
        else:
            sizes = [[len(counts.dominant(self.share)) for counts in image] for image in self.scores(images)]
            self.keep([np.arange(math.ceil(mean)) for mean in np.mean(sizes, axis=0)])

    # By rank, the whole histogram is a survey, and no field is left to pool.

    def surveys(self) -> list[Survey]:
        return [self.survey_patterns] if self.learnt and not self.by_pattern else []

    def parts(self) -> list[Part]:
        return super().parts() if self.by_pattern else [Part("", {"": 1}, self.halo)]

    def fields(self, block: Block) -> Iterator[Codes]:
        return super().fields(block) if self.by_pattern else iter([Codes(np.zeros_like(block.pixels, np.uint8))])

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        if self.by_pattern:
            return super().features(sums, known)
        ranked = [np.zeros((len(sums), size)) for size in self.sizes_]
        for i, rows in enumerate(ranked):
            for row, counts in zip(rows, known[f"patterns{i}"], strict=True):
                greatest = np.sort(counts.as_shares().amounts)[::-1][: len(row)]
                row[: len(greatest)] = greatest
        return np.concatenate(ranked, axis=1)[:, None, None]

    def feature_names(self) -> list[str]:
        return [name if self.by_pattern else name.replace("_pattern", "_rank") for name in super().feature_names()]


@dataclass
class Dis(_Dominant):
    """dis(S+M) (Guo, Zhao and Pietikäinen, Pattern Recognition 45, 2012). It is fitted, with labels.

    Of CLBP's sign and magnitude patterns, it counts those that are dominant in every training image of some class.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`, with at most 30 points. The default is 24 points at radius 3.
    share : float, optional
        The share of an image's pixels that its dominant patterns hold.
    """

    share: float = 0.9

    name = "dis"
    default_radii = (3.0,)

    def check(self) -> None:
        check_number(self.share, "share", 0, 1)
        super().check()

    def channels(self) -> list[tuple[str, int]]:
        return [(f"{scale.name}_{which}", scale.halo) for scale in self.scales for which in ("sign", "magnitude")]

    def surveys(self) -> list[Survey]:
        return [lambda block: survey_means(block, self.scales)]

    def pattern_maps(self, block: Block) -> Iterator[Array]:
        for scale in self.scales:
            yield from signs_and_magnitudes(block, scale, encode.LEAST_ROTATION)

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        if labels is None:
            raise ValueError("labels are needed to fit 'dis', which keeps what the images of a class have in common.")
        shared: dict[int, list[Array]] = {}
        for label, scores in zip(label_codes(labels), self.scores(images), strict=True):
            dominant = [counts.dominant(self.share) for counts in scores]
            shared[label] = list(map(np.intersect1d, dominant, shared.get(label, dominant)))
        lists = [np.unique(np.concatenate(channel)) for channel in zip(*shared.values(), strict=True)]
        if not any(map(len, lists)):
            raise ValueError("images have no dominant pattern in common within any class. Raise share.")
        self.keep(lists)


@dataclass
class SSLBP(_Dominant):
    """Scale selective LBP (Guo, Wang, Zhou and You, IEEE TIP 25, 2016). It is fitted, without labels.

    It takes CLBP's patterns on four ever smoother copies of the image, and scores each by its greatest frequency.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`, with at most 30 points. The default is 24 points at radii 3 and 9.
    n_patterns : int, optional
        The patterns to keep for the sign and for the magnitude of each ring.
    """

    n_patterns: int = 600

    name = "sslbp"
    default_radii = (3.0, 9.0)
    n_copies = _N_LEVELS
    mirrors_edges = False

    def check(self) -> None:
        check_integer(self.n_patterns, "n_patterns", 1, MAX_BINS)
        super().check()

    @property
    def halo(self) -> int:
        return super().halo + (_N_LEVELS - 1) * _LEVEL_REACH

    @property
    def nanoseconds_a_pixel(self) -> float:  # type: ignore[override]
        return 200.0

    def channels(self) -> list[tuple[str, int]]:
        return [(f"{scale.name}_{which}", scale.halo) for which in ("sign", "magnitude") for scale in self.scales]

    def _levels(self, block: Block) -> list[Block]:
        def smooth() -> list[Block]:
            levels = [block]
            for n_steps in range(1, _N_LEVELS):
                levels.append(levels[-1].filtered(_smoothed, self.halo - n_steps * _LEVEL_REACH))
            return levels

        return block.remember("levels", smooth)

    def surveys(self) -> list[Survey]:
        return [self._survey_means]

    def _survey_means(self, block: Block) -> dict[str, Statistic]:
        surveys = (survey_means(level, self.scales, str(i)) for i, level in enumerate(self._levels(block)))
        return {name: share for survey in surveys for name, share in survey.items()}

    def pattern_maps(self, block: Block) -> Iterator[Array]:
        for i, level in enumerate(self._levels(block)):
            center = level.at_least(block.known[f"mean{i}"]).astype(np.uint32)
            rings = [signs_and_magnitudes(level, scale, encode.LEAST_ROTATION, str(i)) for scale in self.scales]
            for signs_or_magnitudes in zip(*rings, strict=True):
                for patterns, scale in zip(signs_or_magnitudes, self.scales, strict=True):
                    yield patterns | center << np.uint32(scale.n_points)

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        self.keep([total.commonest(int(self.n_patterns)) for total in _totals(self.scores(images))])


def _smoothed(block: Block) -> Array:
    from scipy.ndimage import gaussian_filter

    padded = block.padded(_LEVEL_REACH, EDGE)
    smooth = gaussian_filter(padded, _LEVEL_SIGMA, output=np.float64, radius=_LEVEL_REACH, axes=(1, 2))
    return Box(_LEVEL_REACH, _LEVEL_REACH, *block.box[2:]).crop(smooth)
