"""The defect detector as users call it."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from scipy import ndimage, special

from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._engine.masks import bounding_box
from ..._engine.pixels import digest_of
from ..._shared.errors import MissingPartError
from ..._shared.estimators import ImageEstimator, also_named
from ..._shared.types import Array, PathLike
from ...io.archives import optional, under_prefix, with_prefix, write_archive
from ...io.batches import Batch, Item, map_images, read_item
from ...io.depth import CommonDepth
from ...io.picture import Picture
from ...io.sources import in_channel
from ..cells import to_pixels
from ..samples import as_sample, cropped
from ..thresholds import conformal_quantile
from .features import SQUARE, Measured, Ruler, Squares
from .surface import Surface

_FALSE_ALARMS = 0.05
_CAUTION = 5  # A Gaussian is held to a share this much smaller, since maxima have a longer tail.
_N_FOLDS = 5
_MOST_SQUARES = 200_000  # That the surface is learnt from.
_LEAST_SCATTER = 0.05  # Of the logarithms of good images' scores.
_LEAST_THRESHOLD = 1.0  # Which the training squares themselves reach.
_SCORE_SIGMA = 0.5  # In squares.
_LEAST_SIDE = 32


class DefectDetector(ImageEstimator):
    """Learn a surface from good images, and find what departs from it in others. See :doc:`/defects`.

    Images are arrays, grey or with the channels last, or paths, of at least 32×32 pixels. They may differ in size and
    exposure, but not in magnification or orientation. If some are bad, a call finishes the others and raises
    `BadImagesError`.

    Parameters
    ----------
    channel : int, optional
        The one channel to read of each file, from 0. By default, all.
    progress : bool, optional
        Show a progress bar on stderr.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    threshold_ : float
        An image with a greater score is defective. `fit` scales the scores to make this 1, and you may change it.

    Examples
    --------
    >>> from skimage.data import grass
    >>> *good, new = (grass()[y : y + 128, x : x + 128] for y in range(0, 512, 128) for x in (0, 128, 256))
    >>> scratched = new.copy()
    >>> scratched[60:63, 30:90] = 0
    >>> DefectDetector().fit(good).is_defective([new, scratched]).tolist()
    [False, True]
    """

    #: It goes up whenever a release changes the features.
    revision = 1

    def __init__(self, *, channel: int | None = None, progress: bool = False, workers: int | None = None) -> None:
        self.channel = channel
        self.progress = progress
        self.workers = workers

    @also_named(images="X", good_images="X")
    def fit(self, X: Iterable[Any], y: Any = None, *, masks: Iterable[Any] | None = None) -> Self:
        """Learn from images without defects, and set the threshold by those that it holds out in turn.

        The threshold aims at 5% false alarms or fewer. With few images it must be cautious, so give ten or more.
        """
        if not (items := list(Batch(X, masks, channel=self.channel))):
            raise ValueError("good_images is empty, so there is nothing to learn from.")
        with threads.limit(self.workers), serial_blas():
            outcome = map_images(_survey, items, progress=self.progress)
            if not outcome.runs:
                outcome.deliver(None)
            good, digests, depths, colours = zip(*outcome.results, strict=True)
            self._depth, self._is_color = CommonDepth.of(depths), 2 * sum(colours) > len(colours)
            low, high = self._depth.value_range
            # A twin of a held-out image would make it look too familiar.
            distinct = list(dict(zip(digests, good, strict=True)).values())
            self._fit(distinct, Ruler(low if low >= 0 else 2 * low - high, self._is_color, fades_margins=True))
        return outcome.deliver(self)

    def _read(self, item: Item) -> Picture:
        picture = cropped(read_item(item))
        if self._is_color and picture.pixels.ndim == 2:
            raise ValueError("it is grey, but the detector learnt from colour images.")
        _check_size(picture)
        return as_sample(picture).with_depth(self._depth).in_units(self._depth)

    def _fit(self, items: list[Item], ruler: Ruler) -> None:
        # One or two images give too few scores, so each quarter gives one. A lone image's are also held out apart.
        n_parts = 1 if len(items) > 2 else 4
        most_squares = _MOST_SQUARES // len(items) // n_parts + 1

        def take_sample(sample: Picture) -> tuple[list[Squares], bool]:
            measured = ruler.measure(sample)
            rng, parts = np.random.default_rng(0), _divide(measured.weights > 0, n_parts)
            chosen = (np.sort(rng.permutation(part)[:most_squares]) for part in parts)
            return [_select(measured.squares, each) for each in chosen], measured.has_margin

        parts, margins = zip(*map_images(lambda item: take_sample(self._read(item)), items).all_results(), strict=True)
        units = [part for own in parts for part in own]
        self._ruler = ruler._replace(fades_margins=any(margins))
        folds = np.arange(len(units)) // (n_parts if len(items) > 1 else 1) % _N_FOLDS
        lessons = [[units[i] for i in np.flatnonzero(folds != fold)] for fold in range(folds.max() + 2)]
        *others, surface = threads.run_all(lambda lesson: Surface.fit(lesson, ruler.n_tones), lessons)

        def score_held_out(number: int) -> list[float]:
            measured = self._ruler.measure(self._read(items[number]))
            parts = enumerate(_divide(measured.weights > 0, n_parts), number * n_parts)
            maps = ((self._score_squares(measured, others[folds[i]]), part) for i, part in parts)
            return [float((scores if n_parts == 1 else scores.take(part)).max()) for scores, part in maps]

        scores = np.concatenate(threads.run_all(score_held_out, range(len(items))))
        limit = _upper_limit(scores, _FALSE_ALARMS / n_parts, max(len(items), n_parts))
        self._surface, self.threshold_ = surface._replace(limits=surface.limits * np.float32(limit)), 1.0

    def score_map(self, image: Any, *, mask: Any = None) -> Array:
        """Give a float32 score for each pixel of one image, or 0 outside `mask`. The greatest is the image's."""
        self._check_fitted()
        with threads.limit(self.workers), serial_blas():
            picture = read_item((0, in_channel(image, self.channel), mask))
            scores = self._score_pixels(self._read((0, picture, None)))
        if picture.mask is None:
            return scores
        whole = np.zeros(picture.mask.shape, np.float32)
        whole[bounding_box(picture.mask).slices] = scores
        return whole

    @also_named(images="X")
    def score_images(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image its score, which is the greatest in its `score_map`."""
        return self._answer(X, masks, lambda scores: scores)

    @also_named(images="X")
    def is_defective(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Tell whether each image's score exceeds `threshold_`."""
        return self._answer(X, masks, lambda scores: scores > self.threshold_)

    def _answer(self, images: Iterable[Any], masks: Iterable[Any] | None, read: Callable[[Array], Array]) -> Array:
        self._check_fitted()
        with threads.limit(self.workers), serial_blas():
            batch = Batch(images, masks, channel=self.channel)
            outcome = map_images(lambda item: self._score_pixels(self._read(item)).max(), batch, progress=self.progress)
        return outcome.deliver(read(np.array(outcome.results, np.float32)))

    def _score_squares(self, measured: Measured, surface: Surface) -> Array:
        counted, scores = np.flatnonzero(measured.weights), np.zeros(measured.weights.shape, np.float32)
        squares = measured.squares if len(counted) == scores.size else _select(measured.squares, counted)
        scores.flat[counted] = surface.scores(squares, self._ruler.n_tones)
        return ndimage.gaussian_filter(scores * measured.weights, _SCORE_SIGMA)

    def _score_pixels(self, sample: Picture) -> Array:
        height, width = sample.pixels.shape[:2]
        squares = self._score_squares(self._ruler.measure(sample), self._surface)
        scores = to_pixels(squares, slice(0, height), width, SQUARE)
        return scores if sample.mask is None else scores * sample.mask

    def _check_fitted(self) -> None:
        if not hasattr(self, "threshold_"):
            raise ValueError("This DefectDetector has learnt nothing yet. Call fit with good images first.")

    def save(self, path: PathLike) -> None:
        """Write the detector to one ``.npz`` file, for `load_model`. A failure leaves an old file intact."""
        self._check_fitted()
        arrays = with_prefix("ruler", self._ruler._asdict()) | with_prefix("surface", self._surface._asdict())
        write_archive(
            path,
            "detector",
            arrays
            | self._depth.to_arrays()
            | {"channel": self.channel, "threshold": self.threshold_, "revision": self.revision},
        )

    @classmethod
    def _from_arrays(cls, stored: Mapping[str, Array]) -> Self:
        if (revision := int(stored["revision"])) != cls.revision:
            raise MissingPartError(f"it is of revision {revision}, and this texdesc has {cls.revision}. Fit it again.")
        detector = cls(channel=optional(stored, "channel"))
        detector._depth = CommonDepth.from_arrays(stored)
        detector._ruler = Ruler(**{key: value.item() for key, value in under_prefix("ruler", stored).items()})
        detector._surface, detector.threshold_ = Surface(**under_prefix("surface", stored)), float(stored["threshold"])
        detector._is_color = detector._ruler.has_colour
        shape = (_LEAST_SIDE, _LEAST_SIDE, 3)
        if not all(np.isfinite(each).all() for each in (*detector._surface, detector.threshold_)):
            raise ValueError("it holds NaN or infinity")
        detector._score_pixels(
            Picture(np.zeros(shape, np.uint8), is_rgb=True)
        )  # This fails unless its parts fit each other.
        return detector


def _check_size(sample: Picture) -> None:
    if min(shape := sample.pixels.shape[:2]) < _LEAST_SIDE:
        raise ValueError(
            f"image, or its mask, is {shape[0]}×{shape[1]}, but must be at least {_LEAST_SIDE}×{_LEAST_SIDE}."
        )


def _survey(item: Item) -> tuple[Item, str, Any, bool]:
    _check_size(sample := as_sample(cropped(read_item(item))))
    return item, digest_of(sample.pixels, sample.mask), (sample.pixels.dtype, sample.depth), sample.pixels.ndim == 3


def _select(squares: Squares, indices: Array) -> Squares:
    return Squares(*(each[indices] for each in squares))


def _divide(is_counted: Array, n_parts: int) -> list[Array]:
    """The flat indices of the squares that count, in equal bands across the longer side."""
    indices = np.arange(is_counted.size).reshape(is_counted.shape)
    is_wide = is_counted.shape[1] > is_counted.shape[0]
    in_order = indices.T[is_counted.T] if is_wide else indices[is_counted]
    return np.array_split(np.resize(in_order, max(len(in_order), n_parts)), n_parts)


def _upper_limit(scores: Array, share: float, n_independent: int) -> float:
    """A score that a further good image exceeds with at most this probability.

    It is the greater of the scores' own quantile and Student's prediction limit for their logarithms.
    """
    count, logarithms = len(scores), np.log(np.maximum(scores, _LEAST_THRESHOLD / 2))
    scatter = max(logarithms.std(ddof=1), _LEAST_SCATTER) * math.sqrt(1 + 1 / count)
    predicted = math.exp(logarithms.mean() + special.stdtrit(n_independent - 1, 1 - share / _CAUTION) * scatter)
    return max(conformal_quantile(scores, 1 - share), predicted, _LEAST_THRESHOLD)
