"""A model of a good surface: a Gaussian for each kind of place on it."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._shared.types import Array
from ..clusters import k_means
from .features import FINE_DETAIL, Squares

_N_DIVISIONS = 3  # Each into places, from its own random start. Their scores are averaged.
_MOST_PLACES, _SQUARES_A_PLACE = 24, 400
_SQUARES_FOR_PLACES = 8000
_SHRINKAGE = 0.3
_BORROWED_SQUARES = 50  # A rare place takes this much of its covariance from the whole surface.
_USUAL = 0.9999  # The quantile of a place's distances that scores 1.
_LEEWAY_FOR_DETAIL = 1.3  # A single feature has a longer tail than a distance in many.
_LEAST_SPREAD = 0.003  # The features are logarithms, so this is a share of the brightness.
_MOST_DRIFT = 6  # In spreads. Beyond this, a change of the whole image counts as a defect.
_SPREAD_FOR_MEDIAN_DEVIATION = 1.48  # Of a Gaussian.


class Scaling(NamedTuple):
    """The usual value of each feature, and its spread within an image."""

    centre: Array
    spreads: Array

    @classmethod
    def of(cls, features: list[Array]) -> "Scaling":
        centres = [np.median(each, axis=0) for each in features]
        deviations = np.concatenate([np.abs(each - centre) for each, centre in zip(features, centres, strict=True)])
        spreads = _SPREAD_FOR_MEDIAN_DEVIATION * np.median(deviations[:: len(deviations) // 20_000 + 1], axis=0)
        return cls(np.median(centres, axis=0), np.maximum(spreads, _LEAST_SPREAD))

    def apply(self, features: Array) -> Array:
        """One image's features in spreads, less as much of its own drift as lighting and focus may explain."""
        scaled = (features - self.centre) / self.spreads
        scaled -= np.median(scaled[:: len(scaled) // 1000 + 1], axis=0).clip(-_MOST_DRIFT, _MOST_DRIFT)
        return scaled


class Surface(NamedTuple):
    """All but the scaling have the axes (division, place, ...), with the commonest place first."""

    centre: Array
    spreads: Array
    contexts: Array
    means: Array
    whitenings: Array  # Triangular, so that the tones by themselves are whitened too.
    limits: Array  # The usual greatest of each of the three distances.

    @classmethod
    def fit(cls, images: list[Squares], n_tones: int) -> "Surface":
        scaling = Scaling.of([image.features for image in images])
        features = np.concatenate([scaling.apply(image.features) for image in images])
        contexts = np.concatenate([image.contexts for image in images])
        n_places = int(np.clip(len(features) // _SQUARES_A_PLACE, 1, _MOST_PLACES))
        overall = _scatter(features - features.mean(axis=0)) / len(features)

        divisions = []
        for seed in range(_N_DIVISIONS):
            chosen = np.random.default_rng(seed).permutation(len(contexts))[:_SQUARES_FOR_PLACES]
            centres = k_means(contexts[chosen], n_places).astype(np.float32)
            centres = centres[np.argsort(-np.bincount(_nearest(contexts, centres), minlength=n_places), kind="stable")]
            places = _nearest(contexts, centres)
            members = (features[places == place] for place in range(n_places))
            means, whitenings, limits = zip(*(_fit_place(each, overall, n_tones) for each in members), strict=True)
            # No place is held to a stricter limit than the usual one, or a blank one would be all alarms.
            divisions.append((centres, means, whitenings, np.maximum(limits, np.median(np.take(limits, places, 0), 0))))
        return cls(*scaling, *(np.array(each, np.float32) for each in zip(*divisions, strict=True)))

    def scores(self, image: Squares, n_tones: int) -> Array:
        """Each square's distance from the good ones in places like its own. About 1 is the greatest among those."""
        features = Scaling(self.centre, self.spreads).apply(image.features)

        def ratios(rows: Array, *at: int) -> Array:
            return (_distances(rows, self.means[at], self.whitenings[at], n_tones) / self.limits[at]).max(axis=1)

        total, in_own_place = np.zeros((2, len(features)), np.float32)
        for division, centres in enumerate(self.contexts):
            places = _nearest(image.contexts, centres)
            for place in np.unique(places):
                members = np.flatnonzero(places == place)
                in_own_place[members] = ratios(features[members], division, place)
            # What looks like the commonest place is no defect anywhere.
            total += np.minimum(in_own_place, ratios(features, division, 0))
        return total / len(self.contexts)


def _nearest(contexts: Array, centres: Array) -> Array:
    return (contexts @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)


def _scatter(residuals: Array) -> Array:
    return (residuals.T @ residuals).astype(np.float64)


def _fit_place(features: Array, overall: Array, n_tones: int) -> tuple[Array, Array, Array]:
    mean = features.sum(axis=0) / max(len(features), 1)
    covariance = (_scatter(features - mean) + _BORROWED_SQUARES * overall) / (len(features) + _BORROWED_SQUARES)
    covariance += _SHRINKAGE * np.diag(np.diag(covariance) + 1)
    whitening = linalg.cholesky(linalg.inv(covariance), lower=True).astype(np.float32)
    # A Gaussian's own distances stand in where the squares are few or all alike.
    of_gaussian = np.sqrt([len(mean), n_tones, 0]) + 3
    usual = np.quantile(_distances(features, mean, whitening, n_tones), _USUAL, axis=0) if len(features) else 0
    return mean, whitening, np.maximum(usual, of_gaussian) * (1, 1, _LEEWAY_FOR_DETAIL)


def _distances(features: Array, mean: Array, whitening: Array, n_tones: int) -> Array:
    """The Mahalanobis distance in all the features, and two that it would drown: a stain's, and a smear's."""
    whitened = (residuals := features - mean) @ whitening
    lengths = [np.sqrt(np.einsum("ij,ij->i", each, each)) for each in (whitened, whitened[:, -n_tones:])]
    return np.column_stack([*lengths, -residuals[:, FINE_DETAIL].mean(axis=1)])
