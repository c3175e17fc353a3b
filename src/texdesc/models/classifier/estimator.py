"""The classifier as users call it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from ..._engine import threads
from ..._engine.libraries import serial_blas
from ..._shared.estimators import ImageEstimator, also_named
from ..._shared.labels import as_labels, sorted_classes
from ..._shared.types import Array, PathLike
from ..._shared.validation import check_flag, check_seed
from ...descriptors import Descriptor, as_descriptor, storage
from ...io.archives import check_shapes, optional, under_prefix, with_prefix, write_archive
from ...io.batches import Batch, map_images
from ...io.depth import CommonDepth
from ...io.picture import Picture
from ...restoration.repair import Keep
from ..samples import repair_all
from . import training
from .copies import RECIPES
from .experts import Panel, Rows, Verdicts, train_expert
from .validation import Validation
from .vectors import Describer, Scaling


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
    augment : bool, optional
        Also learn from noisy, blurred and turned copies. Without them, fitting is over ten times as fast, and only
        images like the training ones are recognised.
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
    cv_accuracy_ : float
        The share of held-out clean training images that were classified rightly, or NaN if none could be held out.
    cv_recalls_ : (n_classes,) ndarray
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

    def __init__(
        self,
        descriptor: Any = None,
        *,
        augment: bool = True,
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
        """
        members = as_descriptor(self.DEFAULT if self.descriptor is None else self.descriptor).members
        seed, items = check_seed(self.random_state), list(Batch(X, masks, channel=self.channel))
        labels = as_labels(y, "labels", len(items))
        groups = None if groups is None else as_labels(groups, "groups", len(items))
        _check_classes(labels)

        with threads.limit(self.workers), serial_blas():
            summarise = functools.partial(training.Summary.of, describer=Describer(members, False, None))
            outcome = map_images(summarise, items)
            good = [position for position, _, _ in items if position not in outcome.errors]
            if len(sorted_classes(labels[good], "labels")[0]) < 2:
                outcome.deliver(None)
            self._fit(members, outcome.results, labels[good], None if groups is None else groups[good], seed)
        return outcome.deliver(self)

    def _fit(
        self, members: list[Descriptor], summaries: list[training.Summary], labels: Array, groups: Any, seed: int
    ) -> None:
        rng, (names, classes) = np.random.default_rng(seed), sorted_classes(labels, "labels")
        folds = training.assign_folds(classes, groups, summaries, rng)
        items, _, depths, has_channels, is_color, thin_things = zip(*summaries, strict=True)
        has_colour = training.is_usual_in_class(is_color, classes)
        textures = [member for member in members if not member.needs_color]
        colours = [member for member in members if member.needs_color and (any(has_colour) or not textures)]
        keeps_channels = any(has_colour) or any(training.is_usual_in_class(has_channels, classes))
        describer = Describer(
            textures + colours, keeps_channels, CommonDepth.of(depths), training.shown_by_a_class(thin_things, classes)
        )
        describer = training.fit_descriptors(describer, items, classes)

        recipes = list(RECIPES.values()) if check_flag(self.augment, "augment") else [[]]
        lessons, lengths = training.describe(items, classes, recipes, describer, seed, self.progress)
        scaling = Scaling.of(lessons[0], describer.members, lengths)
        for rows in (rows for lesson in lessons for rows in lesson):
            scaling.apply(rows.vectors)

        positions = np.array([position for position, _, _ in items])
        panel, validation = _train_panel(lessons, sum(lengths), classes, positions, folds, rng)
        self._panels, self.uses_color_ = {"main": panel}, bool(colours)
        if textures and colours and (groups is not None or all(has_colour)):
            grey, validation_in_grey = _train_panel(
                lessons, sum(lengths[: len(textures)]), classes, positions, folds, rng
            )
            if groups is not None and validation_in_grey.accuracy >= validation.accuracy:
                self._panels, self.uses_color_, validation = {"main": grey}, False, validation_in_grey
            elif all(has_colour):  # Then a grey query says nothing of its class's colour.
                self._panels["grey"] = grey

        self._describer, self._scaling, self.classes_ = describer, scaling, names
        self.cv_accuracy_, self.cv_recalls_, self._mistakes, self.suspects_ = validation

    @property
    def cv_balanced_accuracy_(self) -> float:
        check_is_fitted(self)
        known = self.cv_recalls_[~np.isnan(self.cv_recalls_)]
        return float(known.mean()) if len(known) else np.nan

    @property
    def confusions_(self) -> list[tuple[Any, Any, int]]:
        check_is_fitted(self)
        names = self.classes_.tolist()
        return [(names[true], names[given], count) for true, given, count in self._mistakes.tolist()]

    @also_named(images="X")
    def predict(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image its likeliest class, even if it is of none. `is_known` tells that."""
        return self._answer(X, masks, self._likeliest)

    @also_named(images="X")
    def predict_proba(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image's probability of each of `classes_`, supposing that it is of one of them."""
        return self._answer(X, masks, lambda verdicts: verdicts.probabilities)

    @also_named(images="X")
    def novelty(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Give each image's distance from its nearest class. Of held-out training images, 93% lie within 1."""
        return self._answer(X, masks, lambda verdicts: np.exp(verdicts.log_novelty))

    @also_named(images="X")
    def is_known(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> Array:
        """Tell whether each image's `novelty` is at most 1."""
        return self._answer(X, masks, lambda verdicts: verdicts.log_novelty <= 0)

    @also_named(images="X")
    def report(self, X: Iterable[Any], *, masks: Iterable[Any] | None = None) -> dict[str, Array]:
        """Give all the answers for the price of one, as the columns `label`, `confidence`, `novelty` and `is_known`."""

        def columns(verdicts: Verdicts) -> dict[str, Array]:
            return {
                "label": self._likeliest(verdicts),
                "confidence": verdicts.probabilities.max(axis=1),
                "novelty": np.exp(verdicts.log_novelty),
                "is_known": verdicts.log_novelty <= 0,
            }

        return self._answer(X, masks, columns)

    def score(
        self, X: Iterable[Any], y: Any, sample_weight: Any = None, *, masks: Iterable[Any] | None = None
    ) -> float:
        """Give the share of the images that `predict` gets right."""
        return float(accuracy_score(y, self.predict(X, masks=masks), sample_weight=sample_weight))

    def _likeliest(self, verdicts: Verdicts) -> Array:
        return self.classes_[verdicts.scores.argmax(axis=1)]

    def _answer(self, images: Iterable[Any], masks: Iterable[Any] | None, read: Callable[[Verdicts], Any]) -> Any:
        check_is_fitted(self)
        nothing = Verdicts(np.empty((0, len(self.classes_))), np.empty(0))
        with threads.limit(self.workers), serial_blas():
            outcome = map_images(
                self._describer.read, Batch(images, masks, channel=self.channel), self._judge, progress=self.progress
            )
        return outcome.deliver(read(Verdicts(*map(np.concatenate, zip(nothing, *outcome.results, strict=True)))))

    def _judge(self, samples: list[Picture]) -> list[Verdicts]:
        rows = self._describer.describe(repair_all(samples, self._describer.keep), self._scaling.lengths.tolist())
        self._scaling.apply(rows)
        is_grey = np.array([sample.pixels.ndim == 2 for sample in samples])
        for_grey = is_grey & ("grey" in self._panels)
        verdicts = Verdicts(np.empty((len(rows), len(self.classes_))), np.empty(len(rows)))
        for panel, chosen in (("main", ~for_grey), ("grey", for_grey)):
            if chosen.any():
                verdicts.scores[chosen], verdicts.log_novelty[chosen] = self._panels[panel].judge(rows[chosen])
        return [verdicts]

    def save(self, path: PathLike) -> None:
        """Write the model to one ``.npz`` file, for `load_model`. A failure leaves an old file intact."""
        check_is_fitted(self)
        arrays = {
            "classes": as_labels(self.classes_.tolist(), "classes_"),
            "augment": bool(self.augment),
            "channel": self.channel,
            "random_state": self.random_state,
            "has_channels": self._describer.has_channels,
            "uses_color": self.uses_color_,
            "cv_accuracy": self.cv_accuracy_,
            "cv_recalls": self.cv_recalls_,
            "mistakes": self._mistakes,
            "suspects": self.suspects_,
            "keep": self._describer.keep.value,
        }
        arrays |= storage.members_to_arrays(self._describer.members) | with_prefix("scaling", self._scaling._asdict())
        arrays |= {} if self._describer.depth is None else self._describer.depth.to_arrays()
        for key, panel in self._panels.items():
            arrays |= with_prefix(key, panel.to_arrays())
        write_archive(path, "classifier", arrays)

    @classmethod
    def _from_arrays(cls, stored: Mapping[str, Array], functions: Sequence[Callable[..., Any]] = ()) -> Self:
        members = storage.members_from_arrays(stored, functions)
        model = cls(members, augment=bool(stored["augment"]), random_state=int(stored["random_state"]))
        model.channel = optional(stored, "channel")
        model._describer = Describer(
            members, bool(stored["has_channels"]), CommonDepth.from_arrays(stored), Keep(int(stored.get("keep", 0)))
        )
        model._scaling = Scaling(**under_prefix("scaling", stored))
        kept = ("main", "grey") if under_prefix("grey", stored) else ("main",)
        model._panels = {key: Panel.from_arrays(under_prefix(key, stored)) for key in kept}
        model.classes_, model.uses_color_ = stored["classes"], bool(stored["uses_color"])
        model.cv_accuracy_, model._mistakes = float(stored["cv_accuracy"]), stored["mistakes"]
        lengths, n_classes = model._scaling.lengths, len(model.classes_)
        model.cv_recalls_ = stored.get("cv_recalls", np.full(n_classes, np.nan))
        model.suspects_ = stored.get("suspects", np.empty(0, np.intp))
        check_shapes(stored, {"scaling.centre": (lengths.sum(),), "scaling.gains": (lengths.sum(),)})
        check_shapes(stored, {"scaling.lengths": (len(members),), "classes": (n_classes,), "mistakes": (None, 3)})
        has_lengths = all(
            each.n_features == n for each, n in zip(members, lengths, strict=True) if each.has_fixed_length
        )
        if not has_lengths or not np.isin(model._mistakes[:, :2], range(n_classes)).all():
            raise ValueError("its parts do not fit each other")
        for panel in model._panels.values():
            panel.check(len(model._scaling.gains), len(model.classes_))
        return model


def _check_classes(labels: Array) -> None:
    if (n_classes := len(sorted_classes(labels, "labels")[0])) < 2:
        raise ValueError(
            f"labels must hold at least two classes, not {n_classes}. To learn a single surface, use DefectDetector."
        )


def _train_panel(
    lessons: list[list[Rows]], n_features: int, classes: Array, positions: Array, folds: Array, rng: np.random.Generator
) -> tuple[Panel, Validation]:
    """A panel that sees the first so many features, and how it fared with held-out clean images."""
    lessons = [[Rows(vectors[:, :n_features], images) for vectors, images in lesson] for lesson in lessons]
    # The first expert is calibrated on the images themselves, and not on its views of them.
    courses = list(zip(lessons, [lessons[0][:1], *lessons[1:]], strict=True))
    experts, held_out = zip(*threads.run_all(lambda each: train_expert(*each, classes, folds), courses), strict=True)
    return Panel.of(list(experts), lessons, rng), Validation.of(held_out[0], classes, positions)
