"""The defect detector as users call it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import ndimage
from sklearn.exceptions import NotFittedError

from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._engine.masks import bounding_box
from ..._engine.pixels import digest_of
from ..._shared.errors import MissingPartError, blaming
from ..._shared.estimators import ImageEstimator, also_named
from ..._shared.labels import as_labels
from ..._shared.types import Array, ImageLike, PathLike
from ..._shared.validation import check_mask, check_number, check_numbers
from ...io.archives import optional, write_archive
from ...io.batches import Batch, Item, map_images, read_item
from ...io.depth import CommonDepth, Depth
from ...io.picture import Picture
from ...io.sources import in_channel, read_if_mask_file, read_picture, source_name
from ..cells import to_pixels
from ..samples import as_sample, cropped
from .anomaly_maps import AnomalyMaps
from .calibration import Calibration
from .features import SQUARE
from .gaussians import Gaussians
from .tolerances import Surface, ZoneMaxima
from .zones import count_bands

_LEAST_SIDE = 4 * SQUARE  # The fewest squares that have a middle and a rim.
_LEAST_FALSE_ALARMS = 1e-9  # With 0, the threshold would be infinite.
_TOUCHING = np.ones((3, 3), bool)


class _ImageFacts(NamedTuple):
    """What is known of a training image before it is measured."""

    item: Item
    digest: str
    shape: tuple[int, ...]
    is_color: bool
    depth: tuple[np.dtype, Depth]


class DefectDetector(ImageEstimator):
    """Learn a surface from good images, and find what departs from it in others. See :doc:`/defects`.

    Images are arrays, paths or Pillow images, grey or colour, of at least 32×32 pixels. They may differ in size and
    somewhat in exposure, but not in magnification or orientation. If some cannot be read, a call finishes the others
    and raises `BadImagesError`.

    Parameters
    ----------
    false_alarms : float, optional
        The share of good images that it may call defective.
    min_area : int, optional
        The least `area` of a defect, in pixels. Smaller ones score no more than `threshold_`.
    region : (M, N) array_like or path, optional
        One mask for all images. It is saved with the detector.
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
    set_aside_ : ndarray of int
        The positions of the "good" training images that it did not believe, and so did not learn from.
    recall_ : float
        The share of the known defective images that it finds, or NaN if it was given none. They also set the threshold,
        so expect somewhat less of new ones.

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

    def __init__(
        self,
        *,
        false_alarms: float = 0.05,
        min_area: int = 0,
        region: ImageLike | None = None,
        channel: int | None = None,
        progress: bool = False,
        workers: int | None = None,
    ) -> None:
        self.false_alarms = false_alarms
        self.min_area = min_area
        self.region = region
        self.channel = channel
        self.progress = progress
        self.workers = workers

    # Fitting

    @also_named(images="X", good_images="X", defective="y")
    def fit(self, X: Iterable[Any], y: Any = None, *, masks: Iterable[Any] | None = None) -> Self:
        """Learn from the good images, and set the threshold by holding each out in turn. Give ten or more.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images. It may be passed as `images`.
        y : sequence of bool, optional
            True for each image that is known to be defective. It may be passed as `defective`.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        self : DefectDetector
        """
        false_alarms = check_number(self.false_alarms, "false_alarms", _LEAST_FALSE_ALARMS, 0.5)
        check_number(self.min_area, "min_area", 0)
        items = list(Batch(X, masks, channel=self.channel))
        is_defective = _check_marks(y, len(items))
        if is_defective.all():
            raise ValueError("images is empty, or all of them are defective, so there is nothing to learn from.")
        self._region = None if self.region is None else _check_region(self.region)

        with threads.limit(self.workers), serial_blas():
            outcome = map_images(self._find_facts, items)
            good = [each for each in outcome.results if not is_defective[each.item[0]]]
            if not good:
                outcome.deliver(None)
            self._fit(good, [each for each in outcome.results if is_defective[each.item[0]]], false_alarms)
        return outcome.deliver(self)

    def _find_facts(self, item: Item) -> _ImageFacts:
        pixels, mask, *_ = sample = as_sample(self._in_region(read_item(item)))
        return _ImageFacts(
            item, digest_of(pixels, mask), pixels.shape[:2], pixels.ndim == 3, (pixels.dtype, sample.depth)
        )

    def _fit(self, good: list[_ImageFacts], defective: list[_ImageFacts], false_alarms: float) -> None:
        is_color = 2 * sum(each.is_color for each in good) > len(good)
        # A twin of a held-out image would make it look too familiar.
        distinct = list({each.digest: each for each in good if each.is_color or not is_color}.values())
        depth = CommonDepth.of([each.depth for each in distinct])
        low, high = depth.value_range
        black = low if low >= 0 else 2 * low - high  # Signed values are taken to begin one range above black.
        height, width = np.ceil(np.median([each.shape for each in distinct], axis=0) / SQUARE).astype(int).tolist()

        def summarise(item: Item) -> ZoneMaxima:
            anomalies = AnomalyMaps.of(_as_learnt(self._in_region(read_item(item)), depth, is_color), black)
            return ZoneMaxima.of(anomalies, (count_bands(height), count_bands(width)))

        summaries = map_images(
            summarise, [each.item for each in distinct + defective], progress=self.progress
        ).all_results()
        calibration = Calibration.of(summaries[: len(distinct)])
        of_defective = map(calibration.tolerances.judge, summaries[len(distinct) :])
        threshold = calibration.threshold(
            false_alarms, np.array([excess for excess, drift in of_defective if drift <= 1])
        )

        believed = {
            each.digest for each, is_believed in zip(distinct, calibration.is_believed, strict=True) if is_believed
        }
        self.set_aside_ = np.array([each.item[0] for each in good if each.digest not in believed], np.intp)
        self._surface: Surface | Gaussians = Surface(calibration.tolerances, threshold, black, is_color)
        self._depth, self.threshold_, self.recall_ = depth, 1.0, np.nan
        if defective:
            verdicts = map_images(
                lambda item: self._score(read_item(item)).max() > 1, [each.item for each in defective]
            )
            self.recall_ = float(np.mean(verdicts.all_results()))

    # Inspecting

    def score_map(self, image: ImageLike, *, mask: ImageLike | None = None) -> Array:
        """Score each pixel of one image.

        Parameters
        ----------
        image : array_like, path or PIL.Image.Image
        mask : (M, N) array_like or path, optional
            The region that counts.

        Returns
        -------
        scores : (M, N) ndarray of float32
            They exceed `threshold_` in a defect, and are 0 outside `mask` and `region`.
        """
        self._check_fitted()
        with threads.limit(self.workers), serial_blas(), blaming(source_name(image, 0).replace("images[0]", "image")):
            return self._score(read_picture(in_channel(image, self.channel), mask))

    def find_defects(self, image: ImageLike, *, mask: ImageLike | None = None) -> dict[str, Array]:
        """List the defects of one image, which are the connected areas that score above `threshold_`.

        Parameters
        ----------
        image : array_like, path or PIL.Image.Image
        mask : (M, N) array_like or path, optional
            The region that counts.

        Returns
        -------
        table : dict of ndarray
            A row for each defect, the worst first. The columns are ``area``, ``centroid-0``, ``centroid-1`` and
            ``bbox-0`` to ``bbox-3``, as in `skimage.measure.regionprops_table`, and the greatest ``score``.
        """
        return list_defects(self.score_map(image, mask=mask), self.threshold_)

    @also_named(images="X")
    def score_images(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image its score.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        scores : (n_images,) ndarray of float32
            The greatest in each `score_map`.
        """
        return self._answer(X, masks, lambda scores: scores)

    @also_named(images="X")
    def is_defective(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Tell whether each image has a defect.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        verdicts : (n_images,) ndarray of bool
        """
        return self._answer(X, masks, lambda scores: scores > self.threshold_)

    def predict(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give what `is_defective` gives, under scikit-learn's name.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        verdicts : (n_images,) ndarray of bool
        """
        return self.is_defective(X, masks=masks)

    def score(self, X: Iterable[Any], y: Any = None, *, masks: Iterable[Any] | None = None) -> float:
        """Give the share of the verdicts that are right. Without `y`, all the images are good.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        y : sequence of bool, optional
            True for each image that is defective.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        accuracy : float
            From 0 to 1.
        """
        verdicts = self.is_defective(X, masks=masks)
        return float(np.mean(verdicts == _check_marks(y, len(verdicts))))

    def _answer(self, images: Iterable[Any], masks: Iterable[Any] | None, read: Callable[[Array], Array]) -> Array:
        self._check_fitted()
        with threads.limit(self.workers), serial_blas():
            batch = Batch(images, masks, channel=self.channel)
            outcome = map_images(lambda item: self._score(read_item(item)).max(), batch, progress=self.progress)
        return outcome.deliver(read(np.array(outcome.results, np.float32)))

    def _in_region(self, picture: Picture) -> Picture:
        if self._region is not None:
            with blaming("region"):
                picture = read_picture(picture, self._region)
        if min(shape := cropped(picture).pixels.shape[:2]) < _LEAST_SIDE:
            raise ValueError(
                f"it, or its mask, is {shape[0]}×{shape[1]}, but must be at least {_LEAST_SIDE}×{_LEAST_SIDE}."
            )
        return picture

    def _score(self, picture: Picture) -> Array:
        picture, surface = self._in_region(picture), self._surface
        if surface.is_color and picture.pixels.ndim == 2:
            raise ValueError("it is grey, but the detector learnt from colour images.")
        scores, box = np.zeros(picture.pixels.shape[:2], np.float32), np.s_[:, :]
        if isinstance(surface, Gaussians) and picture.mask is not None:  # They know the edges of a mask's box.
            box = bounding_box(picture.mask).slices
        part = picture._replace(pixels=picture.pixels[box], mask=None if picture.mask is None else picture.mask[box])
        height, width = part.pixels.shape[:2]
        squares = surface.score_squares(_as_learnt(part, self._depth, surface.is_color))
        scores[box] = to_pixels(squares, slice(0, height), width, SQUARE)
        scores = scores if picture.mask is None else scores * picture.mask
        if self.min_area and scores.max() > self.threshold_:
            defects = ndimage.label(scores > self.threshold_, _TOUCHING)[0]
            is_small = np.bincount(defects.ravel()) < self.min_area
            np.minimum(scores, np.float32(self.threshold_), out=scores, where=is_small[defects])
        return scores

    def _check_fitted(self) -> None:
        if not hasattr(self, "threshold_"):
            raise NotFittedError("This DefectDetector has learnt nothing yet. Call fit with good images first.")

    # Saving

    def save(self, path: PathLike) -> None:
        """Write the detector to one ``.npz`` file, for `load_model`. A failure leaves an old file intact.

        Parameters
        ----------
        path : path
            The file to write.
        """
        self._check_fitted()
        arrays = {key: getattr(self, key) for key in ("false_alarms", "min_area", "channel", "revision")}
        arrays |= {"threshold": self.threshold_, "set_aside": self.set_aside_, "region": self._region}
        arrays["recall"] = None if np.isnan(self.recall_) else self.recall_
        write_archive(path, "detector", arrays | self._surface.to_arrays() | self._depth.to_arrays())

    @classmethod
    def _from_arrays(cls, stored: Mapping[str, Array]) -> Self:
        if (revision := int(stored["revision"])) != cls.revision:
            raise MissingPartError(f"it is of revision {revision}, and this texdesc has {cls.revision}. Fit it again.")
        params = {key: optional(stored, key) for key in ("false_alarms", "min_area", "channel") if key in stored}
        detector = cls(**params, region=stored.get("region"))
        detector._surface = surface = (Gaussians if "surface.means" in stored else Surface).from_arrays(stored)
        detector._depth, detector.threshold_ = CommonDepth.from_arrays(stored), float(stored["threshold"])
        detector._region = None if detector.region is None else _check_region(detector.region)
        detector.set_aside_ = stored.get("set_aside", np.empty(0, np.intp))
        detector.recall_ = float(stored.get("recall", np.nan))
        blank = Picture(np.zeros((_LEAST_SIDE, _LEAST_SIDE), np.uint8))
        surface.score_squares(blank.with_channels() if surface.is_color else blank)  # This fails unless its parts fit.
        return detector


def _as_learnt(picture: Picture, depth: CommonDepth, is_color: bool) -> Picture:
    """In the units of the training images, and in colour only if they were."""
    sample = as_sample(picture).with_depth(depth).in_units(depth)
    return sample.with_channels() if is_color else sample.as_rgb().in_grey()


def _check_region(region: Any) -> Array:
    given = check_numbers(read_if_mask_file(region), "region")
    if given.ndim != 2:
        raise ValueError(f"region must be one 2-D mask, but has shape {given.shape}.")
    return check_mask(given, given.shape, "region")


def _check_marks(marks: Sequence[Any] | None, n_images: int) -> Array:
    if marks is None:
        return np.zeros(n_images, bool)
    if not set((given := as_labels(marks, "defective", n_images)).tolist()) <= {0, 1}:
        raise ValueError("defective must hold True or False for each image.")
    return given.astype(bool)


def list_defects(scores: Array, threshold: float) -> dict[str, Array]:
    from skimage.measure import regionprops_table

    defects = ndimage.label(scores > threshold, _TOUCHING)[0]
    table = regionprops_table(defects, scores, properties=("area", "centroid", "bbox", "intensity_max"))
    table["area"], table["score"] = table["area"].astype(np.intp), table.pop("intensity_max")
    return {key: column[np.argsort(-table["score"], kind="stable")] for key, column in table.items()}
