"""The pixel classifier as users call it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._shared.errors import BadImagesError
from ..._shared.estimators import ImageEstimator, also_named
from ..._shared.types import Array, ImageLike, PathLike
from ..._shared.validation import by_position, check_seed
from ...io.archives import optional, write_archive
from ...io.batches import Batch, Outcome, map_images, read_item
from ...io.picture import Picture
from ...io.sources import in_channel, is_encoded, read_label_image, read_picture
from . import exposure
from .model import Examples, ImageFormat, PixelModel, preprocessor_for
from .tiles import overview_of, tiles_of


class PixelClassifier(ImageEstimator):
    """Learn classes from scribbles on a few images, and give every pixel of others its class. See :doc:`/segment`.

    Images are arrays, paths or Pillow images. They may be grey, colour, or of up to 16 channels that come last, and may
    differ in size and exposure.

    Parameters
    ----------
    channel : int, optional
        The one channel to read of each file, from 0. By default, all.
    random_state : int, optional
        The seed of the pixels that it learns from.
    progress : bool, optional
        Show a progress bar on stderr.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray of int
        The labels, in the order of the last axis of `predict_proba`.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> image = np.hstack([brick()[:, :128], grass()[:, :128]])
    >>> strokes = np.zeros((256, 256), int)
    >>> strokes[100, 10:110], strokes[100, 150:250] = 1, 2
    >>> model = PixelClassifier().fit([image[:256]], [strokes])
    >>> model.predict(image[256:])[128, [50, 200]].tolist()
    [1, 2]
    """

    def __init__(
        self, *, channel: int | None = None, random_state: int = 0, progress: bool = False, workers: int | None = None
    ) -> None:
        self.channel = channel
        self.random_state = random_state
        self.progress = progress
        self.workers = workers

    @also_named(images="X", label_images="y")
    def fit(self, X: Iterable[Any], y: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Self:
        """Learn from the marked pixels of some images.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        y : iterable of array_like of int, or of paths
            For each, the label of each marked pixel, and 0 elsewhere. A class may be missing from some.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        self : PixelClassifier

        Raises
        ------
        BadImagesError
            If some images or their labels are bad. Its `result` is the model that the others gave.
        """
        seed, items = check_seed(self.random_state), list(Batch(X, masks, channel=self.channel))
        label_images = _check_label_images(y, len(items))
        errors: dict[int, Exception] = {}

        def of_good_images(function: Callable[[Picture], Any], *, progress: bool = False) -> dict[int, Any]:
            good = [item for item in items if item[0] not in errors]
            outcome = map_images(lambda item: (item[0], function(read_item(item))), good, progress=progress)
            errors.update(outcome.errors)
            if not outcome.results:
                raise BadImagesError(errors, len(items), None)
            return dict(outcome.results)

        def examples_of(picture: Picture) -> Examples:
            marks = read_label_image(label_images[picture.position], picture, "label_images")
            value_range = exposure.range_to_use(ranges[picture.position], usual_range)
            rng = np.random.default_rng([seed, picture.position])
            return Examples.of(picture, marks, preprocessor, value_range, len(items), rng)

        with threads.limit(self.workers), serial_blas():
            preprocessor = preprocessor_for(list(of_good_images(ImageFormat.of).values()))
            ranges = of_good_images(lambda picture: preprocessor.find_range(preprocessor.settled(overview_of(picture))))
            usual_range = exposure.usual_range(list(ranges.values()))
            examples = list(of_good_images(examples_of, progress=self.progress).values())
            self._model = PixelModel.fit(examples, preprocessor, usual_range, np.random.default_rng(seed))
        self.classes_ = self._model.classes
        return Outcome([], errors, len(items)).deliver(self)

    def predict(self, image: ImageLike, *, mask: ImageLike | None = None) -> Any:
        """Give each pixel its likeliest class.

        Parameters
        ----------
        image : array_like, path or PIL.Image.Image
            A Dask, Zarr or HDF5 array may be larger than memory, and gives a lazy Dask array of the same values.
        mask : (M, N) array_like or path, optional
            Classify only where this is not zero. Values outside it have no effect, and may be NaN.

        Returns
        -------
        labels : (M, N) ndarray of int
            They are 0 outside the mask.
        """
        return self._apply(image, mask, gives_labels=True)

    def predict_proba(self, image: ImageLike, *, mask: ImageLike | None = None) -> Any:
        """Give each pixel's probability of each of `classes_`.

        Parameters
        ----------
        image : array_like, path or PIL.Image.Image
            As in `predict`.
        mask : (M, N) array_like or path, optional
            As in `predict`.

        Returns
        -------
        probabilities : (M, N, n_classes) ndarray of float32
            They are 0 outside the mask.
        """
        return self._apply(image, mask, gives_labels=False)

    def _apply(self, image: Any, mask: Any, *, gives_labels: bool) -> Any:
        check_is_fitted(self)
        model = self._model
        with threads.limit(self.workers), serial_blas():
            if not hasattr(image, "chunks"):
                return model.apply(read_picture(in_channel(image, self.channel), mask), gives_labels=gives_labels)

            from ...dask.arrays import as_lazy_picture, find_bounding_box
            from ...dask.tiles import map_tiles

            picture = as_lazy_picture(image, mask, None)
            function = model.tile_function(overview_of(picture, find_bounding_box(picture)), gives_labels=gives_labels)
            shape, dtype = model.shape_of_answer(gives_labels), model.dtype_of_answer(gives_labels)
            return map_tiles(function, picture, tiles_of(picture.pixels.shape), shape, dtype)

    def save(self, path: PathLike) -> None:
        """Write the model to one ``.npz`` file, for `load_model`. A failure leaves an old file intact.

        Parameters
        ----------
        path : path
            The file to write.
        """
        check_is_fitted(self)
        settings = {"channel": self.channel, "random_state": self.random_state}
        write_archive(path, "pixel classifier", self._model.to_arrays() | settings)

    @classmethod
    def _from_arrays(cls, stored: Mapping[str, Array]) -> Self:
        estimator = cls(channel=optional(stored, "channel"), random_state=int(stored["random_state"]))
        estimator._model = PixelModel.from_arrays(stored)
        estimator.classes_ = estimator._model.classes
        return estimator


def _check_label_images(label_images: Any, n_images: int) -> list[Any]:
    is_single = is_encoded(label_images) or (isinstance(label_images, np.ndarray) and label_images.ndim == 2)
    if is_single or not isinstance(label_images, Iterable):
        raise TypeError("label_images must hold a label image for each image. For one, pass [labels].")
    if not n_images:
        raise ValueError("images must hold at least one image.")
    if len(listed := list(by_position(label_images))) != n_images:
        raise ValueError(f"label_images has {len(listed)} items, but must have one for each of the {n_images} images.")
    return listed
