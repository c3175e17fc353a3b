"""The classifier as users call it."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._restoration.repair import Keep
from ..._shared.estimators import ImageEstimator, also_named
from ..._shared.labels import as_labels, sorted_classes
from ..._shared.types import Array, PathLike
from ..._shared.validation import check_seed
from ...descriptors import Descriptor, as_descriptor
from ...io.archives import check_shapes, optional, under_prefix, with_prefix, write_archive
from ...io.batches import Batch, map_images
from ...io.depth import CommonDepth
from . import copies, training
from .collisions import leave_out_collisions
from .experts import Ensemble, Predictions, train_ensemble
from .fitted_model import FittedModel
from .validation import Validation
from .vectors import Describer, Scaling

_BLANKS_OF_A_BLANK_CLASS = 0.2  # More than this share, so that one bad frame among five decides nothing.


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Learn classes of texture from clean images, and recognise them in degraded ones. See :doc:`/classify`.

    Images are arrays, paths or Pillow images, grey or colour, and may differ in size. Each is repaired as by
    `restore` before any descriptor sees it, but for the pores, cracks and the like that a class shows.
    If some are bad, a call finishes the others and raises `BadImagesError`.

    Parameters
    ----------
    descriptor : optional
        As in `describe`. By default, `DEFAULT`. To add a function of your own, such as a network's embedding, pass
        ``[*TextureClassifier.DEFAULT, function]``. Beside others, ``"color"`` is used only if the images have colour.
    augment : bool or sequence of str, optional
        Also learn from changed copies of the images: of every kind, of none, or of those named, out of `KINDS`. Without
        any, fitting is over ten times as fast, and only images like the training ones are recognised.
    channel : int, optional
        The one channel to read of each file, from 0. By default, all.
    random_state : int, optional
        The seed of the copies and of the folds.
    progress : bool, optional
        Show a progress bar on stderr.
    workers : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray
        The labels, in the order of the columns of `predict_proba`.
    uses_color_ : bool
    left_out_ : dict of str to list
        For each kind of copy that made one class pass for another, the classes that got no such copies.
    cv_accuracy_ : float
        The share of held-out clean training images that were classified rightly, or NaN if none could be held out.
    recalls_ : (n_classes,) ndarray
        The same for each class.
    cv_balanced_accuracy_ : float
        Their mean, in which a small class counts as much as a large one.
    suspects_ : ndarray of int
        The positions of the training images that look mislabelled, the likeliest first. Each lies far nearer to
        another class than to its own.
    confusions_ : list of (label, label, int)
        The held-out mistakes, commonest first: the true class, the one that it was taken for, and how often.

    Examples
    --------
    >>> from skimage.data import brick, grass, text
    >>> from texdesc.noise import salt_and_pepper
    >>> tiles = [load()[:128, x : x + 128] for load in (brick, grass) for x in (0, 128, 256, 384)]
    >>> model = TextureClassifier().fit(tiles, ["brick"] * 4 + ["grass"] * 4)
    >>> model.predict([salt_and_pepper(grass()[-128:, :128], 0.7, rng=0)]).tolist()
    ['grass']
    >>> model.is_known([brick()[128:256, 128:256], text()]).tolist()
    [True, False]
    """

    #: The descriptors that it joins by default.
    DEFAULT = ("robust", ("clbp", {"radii": (1, 2)}), "letrist", "color")
    #: The kinds of copy that `augment` can name.
    KINDS = copies.KINDS

    def __init__(
        self,
        descriptor: Any = None,
        *,
        augment: bool | Sequence[str] = True,
        channel: int | None = None,
        random_state: int = 0,
        progress: bool = False,
        workers: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.augment = augment
        self.channel = channel
        self.random_state = random_state
        self.progress = progress
        self.workers = workers

    @also_named(images="X", labels="y")
    def fit(self, X: Iterable[Any], y: Any, groups: Any = None, *, masks: Iterable[Any] | None = None) -> Self:
        """Learn the classes, from one image of each or more.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        y : sequence
            The class of each.
        groups : sequence, optional
            The physical sample or photograph that each comes from. Calibration then holds out whole groups, and colour
            is kept only if it helps on those.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        self : TextureClassifier
        """
        members = as_descriptor(self.DEFAULT if self.descriptor is None else self.descriptor).members
        seed, items = check_seed(self.random_state), list(Batch(X, masks, channel=self.channel))
        labels = as_labels(y, "labels", len(items))
        groups = None if groups is None else as_labels(groups, "groups", len(items))
        _check_classes(labels)
        self._kinds = copies.check_augment(self.augment)

        with threads.limit(self.workers), serial_blas():
            inspect = functools.partial(training.TrainingImage.of, describer=Describer(members, False, None))
            outcome = map_images(inspect, items)
            good = [position for position, _, _ in items if position not in outcome.errors]
            if len(sorted_classes(labels[good], "labels")[0]) < 2:
                outcome.deliver(None)
            self._fit(members, outcome.results, labels[good], None if groups is None else groups[good], seed)
        return outcome.deliver(self)

    def _fit(
        self,
        members: list[Descriptor],
        training_images: list[training.TrainingImage],
        labels: Array,
        groups: Any,
        seed: int,
    ) -> None:
        rng, (names, classes) = np.random.default_rng(seed), sorted_classes(labels, "labels")
        folds = training.assign_folds(classes, groups, training_images, rng)
        items, _, depths, has_channels, is_color, is_blank, thin_things = zip(*training_images, strict=True)
        has_color = training.is_usual_in_class(is_color, classes)
        textures = [member for member in members if not member.needs_color]
        colors = [member for member in members if member.needs_color and (any(has_color) or not textures)]
        keeps_channels = any(has_color) or any(training.is_usual_in_class(has_channels, classes))
        describer = Describer(
            textures + colors, keeps_channels, CommonDepth.of(depths), training.shown_by_a_class(thin_things, classes)
        )
        describer = training.fit_descriptors(describer, items, classes)

        augmentations = copies.choose_augmentations(self._kinds, bool(colors))
        training_sets, lengths = training.describe(items, classes, augmentations, describer, seed, self.progress)
        scaling = Scaling.of(training_sets[0], describer.members, lengths)
        for rows in itertools.chain(*training_sets):
            scaling.apply(rows.vectors)
        self._collisions = leave_out_collisions(training_sets, augmentations, classes, folds)

        def train(n_features: int) -> tuple[Ensemble, Validation]:
            ensemble, held_out = train_ensemble(training_sets, n_features, classes, folds, rng)
            return ensemble, Validation.of(held_out, classes, np.array([position for position, _, _ in items]))

        main, validation = train(sum(lengths))
        ensembles, self.uses_color_ = {"main": main}, bool(colors)
        if textures and colors and (groups is not None or all(has_color)):
            grey, validation_in_grey = train(sum(lengths[: len(textures)]))
            if groups is not None and validation_in_grey.accuracy >= validation.accuracy:
                ensembles, self.uses_color_, validation = {"main": grey}, False, validation_in_grey
            elif all(has_color):  # Then a grey query says nothing of its class's colour.
                ensembles["grey"] = grey

        differs_by_scale = self._collisions.get("scale", np.zeros(len(names), bool))
        may_be_nearer = ~differs_by_scale & ("scale" in self._kinds)
        may_be_blank = np.bincount(classes, is_blank) > _BLANKS_OF_A_BLANK_CLASS * np.bincount(classes)
        self._fitted = FittedModel(describer, scaling, ensembles, may_be_nearer, may_be_blank)
        self.classes_ = names
        self.cv_accuracy_, self.recalls_, self._mistakes, self.suspects_ = validation

    @property
    def cv_balanced_accuracy_(self) -> float:
        check_is_fitted(self)
        known = self.recalls_[~np.isnan(self.recalls_)]
        return float(known.mean()) if len(known) else np.nan

    @property
    def left_out_(self) -> dict[str, list[Any]]:
        check_is_fitted(self)
        return {kind: self.classes_[collides].tolist() for kind, collides in self._collisions.items()}

    @property
    def confusions_(self) -> list[tuple[Any, Any, int]]:
        check_is_fitted(self)
        names = self.classes_.tolist()
        return [(names[true], names[given], count) for true, given, count in self._mistakes.tolist()]

    @also_named(images="X")
    def predict(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image its likeliest class, even if it is of none. `is_known` tells that.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        labels : (n_images,) ndarray
        """
        return self._answer(X, masks, self._likeliest)

    @also_named(images="X")
    def predict_proba(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image's probability of each of `classes_`, supposing that it is of one of them.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        probabilities : (n_images, n_classes) ndarray of float64
        """
        return self._answer(X, masks, lambda predictions: predictions.probabilities)

    @also_named(images="X")
    def novelty(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image's distance from its nearest class. Of held-out training images, at least 93% lie within 1.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        novelty : (n_images,) ndarray of float64
        """
        return self._answer(X, masks, lambda predictions: np.exp(predictions.log_novelty))

    @also_named(images="X")
    def is_known(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Tell whether each image's `novelty` is at most 1.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        is_known : (n_images,) ndarray of bool
        """
        return self._answer(X, masks, lambda predictions: predictions.log_novelty <= 0)

    @also_named(images="X")
    def report(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> dict[str, Array]:
        """Give all the answers, in the time that one of them takes.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        table : dict of ndarray
            The columns ``label``, ``confidence``, ``novelty`` and ``is_known``, with a row for each image.
        """

        def columns(predictions: Predictions) -> dict[str, Array]:
            return {
                "label": self._likeliest(predictions),
                "confidence": predictions.probabilities.max(axis=1),
                "novelty": np.exp(predictions.log_novelty),
                "is_known": predictions.log_novelty <= 0,
            }

        return self._answer(X, masks, columns)

    def score(
        self, X: Iterable[Any], y: Any, sample_weight: Any = None, *, masks: Iterable[Any] | None = None
    ) -> float:
        """Give the share of the images that `predict` gets right.

        Parameters
        ----------
        X : iterable of array_like, path or PIL.Image.Image
            The images.
        y : sequence
            The true class of each.
        sample_weight : array_like, optional
            The weight of each.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.

        Returns
        -------
        accuracy : float
            From 0 to 1.
        """
        return float(accuracy_score(y, self.predict(X, masks=masks), sample_weight=sample_weight))

    def _likeliest(self, predictions: Predictions) -> Array:
        return self.classes_[predictions.likeliest]

    def _answer(self, images: Iterable[Any], masks: Iterable[Any] | None, read: Callable[[Predictions], Any]) -> Any:
        check_is_fitted(self)
        nothing = Predictions(np.empty((0, len(self.classes_))), np.empty(0))
        with threads.limit(self.workers), serial_blas():
            outcome = map_images(
                self._fitted.describer.read,
                Batch(images, masks, channel=self.channel),
                lambda samples: [self._fitted.predict(samples)],
                progress=self.progress,
            )
        return outcome.deliver(read(Predictions(*map(np.concatenate, zip(nothing, *outcome.results, strict=True)))))

    def save(self, path: PathLike) -> None:
        """Write the model to one ``.npz`` file, for `load_model`. A failure leaves an old file intact.

        Parameters
        ----------
        path : path
            The file to write.
        """
        check_is_fitted(self)
        arrays = {
            "classes": as_labels(self.classes_.tolist(), "classes_"),
            "augment": np.array(self._kinds, str) if np.iterable(self.augment) else self.augment,
            "channel": self.channel,
            "random_state": self.random_state,
            "uses_color": self.uses_color_,
            "cv_accuracy": self.cv_accuracy_,
            "recalls": self.recalls_,
            "mistakes": self._mistakes,
            "suspects": self.suspects_,
        }
        arrays |= with_prefix("collisions", self._collisions) | self._fitted.to_arrays()
        write_archive(path, "classifier", arrays)

    @classmethod
    def _from_arrays(cls, stored: dict[str, Array], functions: Sequence[Callable[..., Any]] = ()) -> Self:
        n_classes = len(stored["classes"])
        if stored["format_version"] == 1:
            stored = _added_in_format_2(n_classes) | stored
        fitted = FittedModel.from_arrays(stored, n_classes, functions)
        model = cls(fitted.describer.members, augment=stored["augment"].tolist())
        model.channel, model.random_state = optional(stored, "channel"), int(stored["random_state"])
        model._fitted, model._collisions = fitted, under_prefix("collisions", stored)
        model._kinds = copies.check_augment(model.augment)
        model.classes_, model.uses_color_ = stored["classes"], bool(stored["uses_color"])
        model.cv_accuracy_, model.recalls_ = float(stored["cv_accuracy"]), stored["recalls"]
        model._mistakes, model.suspects_ = stored["mistakes"], stored["suspects"]
        check_shapes(stored, {"classes": (n_classes,), "recalls": (n_classes,), "mistakes": (None, 3)})
        check_shapes(model._collisions, dict.fromkeys(model._collisions, (n_classes,)))
        if not np.isin(model._mistakes[:, :2], range(n_classes)).all():
            raise ValueError("its parts do not fit each other")
        return model


def _added_in_format_2(n_classes: int) -> dict[str, Array]:
    """With the values that leave a model's answers as they were."""
    return {
        "keep": np.array(Keep.NOTHING.value),
        "may_be_nearer": np.zeros(n_classes, bool),
        "may_be_blank": np.ones(n_classes, bool),
        "recalls": np.full(n_classes, np.nan),
        "suspects": np.empty(0, np.intp),
    }


def _check_classes(labels: Array) -> None:
    if (n_classes := len(sorted_classes(labels, "labels")[0])) < 2:
        raise ValueError(
            f"labels must hold at least two classes, not {n_classes}. To learn a single surface, use DefectDetector."
        )
