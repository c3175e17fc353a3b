"""An expert for each kind of degradation, calibrated on images that it has not seen, and the choice among them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ..._engine import threads
from ..._shared.types import Array
from ...io.archives import under_prefix, with_prefix
from .discriminant import Discriminant

# These were chosen on the even-numbered classes of TC10 and USPTex, and on NEU and KTH-TIPS.
# The shares of held-out rows that are known. More of real queries are, since most copies are smaller than their
# image, and the final model has learnt from more than a fold.
_SHARE_OF_IMAGES, _SHARE_OF_COPIES = 0.93, 0.75
_ENOUGH_HELD_OUT = 2000
_IMAGES_OF_PRIOR = 2  # What all classes together weigh in one class's threshold.
_SHARPNESSES = (0.1, 100)
_LABEL_SMOOTHING = 0.25  # Among the held-out images, so that a faultless few do not make it certain.
# With one image a class, nothing can be held out, and these stand in.
_USUAL_SHARPNESS = 6.0
_USUAL_REACH = 0.75  # Of the usual distance from an image to another class.

_ROUTER_ROWS = 150  # Of each kind of copy.
_ROUTER_TEMPERATURE = 4  # Twice a Gaussian's, so that experts share a doubtful image.
_LEAST_WEIGHT = 0.01


class Rows(NamedTuple):
    """The vectors of one kind of copy, or of the images themselves."""

    vectors: Array
    images: Array  # The training image of each.

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


class Predictions(NamedTuple):
    scores: Array  # For each class, the logarithm of its probability, but for a constant.
    log_novelty: Array

    @property
    def likeliest(self) -> Array:
        return self.scores.argmax(axis=1)

    @property
    def probabilities(self) -> Array:
        return softmax(self.scores, axis=1)


class Expert(NamedTuple):
    discriminant: Discriminant
    sharpness: float  # A class's probability falls as this power of its squared distance.
    thresholds: Array  # For each class, the greatest nonconformity of a member.

    def predict(self, rows: Array) -> Predictions:
        distances = self.discriminant.squared_distances(rows)
        log_novelty = self.discriminant.nonconformity(rows, distances) - self.thresholds[distances.argmin(axis=1)]
        return Predictions(-self.sharpness * np.log(distances), log_novelty)


class HeldOut(NamedTuple):
    """How rows fared with discriminants that saw neither them, nor their image, nor any copy of it."""

    images: Array
    is_original: Array  # Whether the row is of the image itself.
    log_distances: Array  # To each class. It is infinite to one that the fold lacked.
    nonconformity: Array


def train_expert(kinds: Sequence[Rows], classes: Array, folds: Array, *, has_originals: bool) -> tuple[Expert, HeldOut]:
    """Learn from some kinds of rows, of which the first may be the images themselves, and calibrate on them.

    `classes` and `folds` have an entry for each image.
    """
    rows = Rows.joined(kinds)
    n_originals = len(kinds[0].images) if has_originals else 0
    is_original = np.arange(len(rows.images)) < n_originals
    discriminant = Discriminant.fit(rows.vectors, classes[rows.images])
    held_out = hold_out(rows, is_original, classes, folds)
    if not len(held_out.images):
        return Expert(discriminant, _USUAL_SHARPNESS, _guess_thresholds(discriminant, rows, classes)), held_out
    sharpness = _fit_sharpness(held_out.log_distances, classes[held_out.images])
    return Expert(discriminant, sharpness, _fit_thresholds(held_out)), held_out


def hold_out(rows: Rows, is_original: Array, classes: Array, folds: Array) -> HeldOut:
    parts = [HeldOut(np.empty(0, np.intp), np.empty(0, bool), np.empty((0, classes.max() + 1)), np.empty(0))]
    n_tested = 0
    for fold in np.unique(folds):
        is_training = folds[rows.images] != fold
        trained_classes, numbers = np.unique(classes[rows.images[is_training]], return_inverse=True)
        tested = np.flatnonzero(~is_training & np.isin(classes[rows.images], trained_classes))
        # Each image itself is held out once, for the report on training.
        if len(trained_classes) < 2 or not len(tested) or (n_tested >= _ENOUGH_HELD_OUT and not is_original.any()):
            continue
        n_tested += len(tested)
        discriminant = Discriminant.fit(rows.vectors[is_training], numbers)
        vectors = rows.vectors[tested]
        distances = discriminant.squared_distances(vectors)
        log_distances = np.full((len(tested), classes.max() + 1), np.inf)
        log_distances[:, trained_classes] = np.log(distances)
        nonconformity = discriminant.nonconformity(vectors, distances)
        parts.append(HeldOut(rows.images[tested], is_original[tested], log_distances, nonconformity))
    return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_sharpness(log_distances: Array, truth: Array) -> float:
    """The likeliest, if each image may also have been of its runner-up."""
    others = log_distances.copy()
    others[np.arange(len(truth)), truth] = np.inf
    runners_up, smoothing = others.argmin(axis=1), _LABEL_SMOOTHING / (len(truth) + 1)

    def negative_log_likelihood(sharpness: float) -> float:
        scores, each = log_softmax(-sharpness * log_distances, axis=1), np.arange(len(truth))
        return -float(np.sum((1 - smoothing) * scores[each, truth] + smoothing * scores[each, runners_up]))

    return float(minimize_scalar(negative_log_likelihood, bounds=_SHARPNESSES).x)


def _fit_thresholds(held_out: HeldOut) -> Array:
    """Each class's usual nonconformity, drawn towards that of all, plus one margin that lets most images in."""
    nearest, n_classes = held_out.log_distances.argmin(axis=1), held_out.log_distances.shape[1]
    overall = held_out.nonconformity.mean()
    excess = held_out.nonconformity - overall
    totals, counts = np.bincount(nearest, excess, n_classes), np.bincount(nearest, minlength=n_classes)
    # Each image is measured against the others of its class.
    residuals = excess - (totals[nearest] - excess) / (counts[nearest] - 1 + _IMAGES_OF_PRIOR)
    margin = max(
        _quantile_short_of_all(residuals[held_out.is_original], _SHARE_OF_IMAGES),
        _quantile_short_of_all(residuals[~held_out.is_original], _SHARE_OF_COPIES),
    )
    return overall + totals / (counts + _IMAGES_OF_PRIOR) + margin


def _quantile_short_of_all(values: Array, share: float) -> float:
    """The greatest value never counts, since it may be that of a bad image."""
    return float(np.sort(values)[min(int(share * len(values)), len(values) - 2)]) if len(values) else -math.inf


def _guess_thresholds(discriminant: Discriminant, test: Rows, classes: Array) -> Array:
    distances = discriminant.squared_distances(test.vectors)
    distances[np.arange(len(distances)), classes[test.images]] = np.inf
    to_others = np.median(discriminant.nonconformity(test.vectors, distances))
    return np.full(classes.max() + 1, to_others + math.log(_USUAL_REACH))


class Ensemble(NamedTuple):
    """The experts, and a router that tells which kind of copy an image is like."""

    experts: list[Expert]
    router: Discriminant | None
    owners: Array  # The expert of each kind of copy.

    @classmethod
    def of(cls, experts: list[Expert], training_sets: Sequence[Sequence[Rows]], rng: np.random.Generator) -> "Ensemble":
        owners = np.repeat(np.arange(len(training_sets)), list(map(len, training_sets)))
        if len(experts) == 1:
            return cls(experts, None, owners)
        kinds = [rows.vectors for kinds in training_sets for rows in kinds]
        chosen = [each[rng.permutation(len(each))[:_ROUTER_ROWS]] for each in kinds]
        numbers = np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
        router = Discriminant.fit(np.concatenate(chosen), numbers, pull=1)
        one_each = router._replace(examples=router.examples[router.first_examples], first_examples=np.unique(numbers))
        return cls(experts, one_each, owners)

    def weights(self, rows: Array) -> Array:
        """Each expert's say about each row."""
        if self.router is None:
            return np.ones((len(rows), 1))
        kinds = softmax(-self.router.squared_distances(rows) / _ROUTER_TEMPERATURE, axis=1)
        weights = kinds @ (self.owners[:, None] == np.arange(len(self.experts)))
        weights = np.maximum(weights - _LEAST_WEIGHT, 0)
        return weights / weights.sum(axis=1, keepdims=True)

    def predict(self, rows: Array) -> Predictions:
        discriminant = self.experts[0].discriminant
        rows = np.ascontiguousarray(rows[:, : len(discriminant.axes)])  # Colour comes last, and may be unwanted.
        total = Predictions(np.zeros((len(rows), len(discriminant.means))), np.zeros(len(rows)))
        for expert, weights in zip(self.experts, self.weights(rows).T, strict=True):
            if len(asked := np.flatnonzero(weights)):
                scores, log_novelty = expert.predict(rows[asked])
                total.scores[asked] += weights[asked, None] * scores
                total.log_novelty[asked] += weights[asked] * log_novelty
        return total

    def check(self, n_features: int, n_classes: int) -> None:
        """Raise an error unless the parts of a loaded ensemble fit each other."""
        row = np.zeros((1, len(self.experts[0].discriminant.axes)), np.float32)
        for expert in self.experts:
            expert.discriminant.check(row.size, n_classes)
        if self.router is not None:
            self.router.check(row.size, len(self.owners))
        answers = [self.weights(row), *(each for expert in self.experts for each in expert.predict(row))]
        has_classes = all(expert.thresholds.shape == (n_classes,) for expert in self.experts)
        lacks_router = self.router is None and len(self.experts) > 1
        if (
            row.size > n_features
            or lacks_router
            or not has_classes
            or not all(np.isfinite(each).all() for each in answers)
        ):
            raise ValueError("its parts do not fit each other")

    def to_arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"owners": self.owners}
        if self.router is not None:
            arrays |= with_prefix("router", self.router._asdict())
        for i, (discriminant, sharpness, thresholds) in enumerate(self.experts):
            own = discriminant._asdict() | {"sharpness": sharpness, "thresholds": thresholds}
            arrays |= with_prefix(f"expert{i}", own)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Ensemble":
        experts = []
        for i in np.unique(arrays["owners"]):
            own = under_prefix(f"expert{i}", arrays)
            sharpness, thresholds = float(own.pop("sharpness")), own.pop("thresholds")
            experts.append(Expert(Discriminant(**own), sharpness, thresholds))
        router = Discriminant(**under_prefix("router", arrays)) if "router.axes" in arrays else None
        return cls(experts, router, arrays["owners"])


def train_ensemble(
    training_sets: list[list[Rows]], n_features: int, classes: Array, folds: Array, rng: np.random.Generator
) -> tuple[Ensemble, HeldOut]:
    """An ensemble that sees the first so many features, and how its first expert fared with held-out rows."""
    seen = [[Rows(vectors[:, :n_features], images) for vectors, images in kinds] for kinds in training_sets]
    trained = threads.run_all(lambda kinds: train_expert(kinds, classes, folds, has_originals=kinds is seen[0]), seen)
    return Ensemble.of([expert for expert, _ in trained], seen, rng), trained[0][1]
