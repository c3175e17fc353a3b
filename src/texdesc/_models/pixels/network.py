"""From a pixel's features to its probabilities: a linear model and a small perceptron, whose opinions are added."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..._engine.threads import check_for_stop
from ..._shared.types import Array
from ...io.archives import check_shapes

#: Each class is resampled to one size between these.
LEAST_ROWS_A_CLASS, MOST_ROWS_A_CLASS = 600, 30_000

# These were chosen on the training images of two sets of micrographs.
_INVERSE_PENALTY = 0.005
_HIDDEN_SIZES = (32, 16)
_N_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 10, 512, 0.01
_DECAY = 800  # The perceptron's penalty is this over the root of the number of marked pixels.
_MARKED_PIXELS, _TRUST_IN_PERCEPTRON = (10**3, 10**6), (0.2, 0.8)
_WEIGHT_OF_SHARES = 0.7  # With 1, the most pixels would be right, but small classes would fade.
_ROUNDS_FOR_SHARES = 20
_ALIKE_NEIGHBOURS = 3  # So many marked pixels tell about as much as one.
_LEAST_SPREAD = 1e-3


class Network(NamedTuple):
    """Each matrix has a row for each input, and then one of offsets."""

    linear: Array
    first: Array
    second: Array
    third: Array

    @classmethod
    def fit(cls, rows: Array, classes: Array, n_marked: int, anywhere: Array, rng: np.random.Generator) -> "Network":
        """`rows` are those of some of the marked pixels, and `anywhere` those of random ones."""
        from sklearn.linear_model import LogisticRegression  # scikit-learn is slow to import.
        from sklearn.neural_network import MLPClassifier

        centre, spread = anywhere.mean(axis=0), anywhere.std(axis=0) + np.float32(_LEAST_SPREAD)
        chosen = _balanced(classes, n_marked, rng)
        rows, classes = (rows[chosen] - centre) / spread, classes[chosen]
        # Weights set the penalty, since the name of its parameter depends on scikit-learn's version.
        weights = np.full(len(rows), _INVERSE_PENALTY, np.float32)
        linear = LogisticRegression(tol=1e-3, max_iter=1000).fit(rows, classes, weights)
        perceptron = MLPClassifier(
            _HIDDEN_SIZES,
            alpha=_DECAY / math.sqrt(n_marked),
            batch_size=_BATCH_SIZE,
            learning_rate_init=_LEARNING_RATE,
            random_state=np.random.RandomState(rng.integers(2**32)),
        )
        history = []
        for _ in range(_N_EPOCHS):
            check_for_stop()
            perceptron.partial_fit(rows, classes, classes=linear.classes_)
            history.append([np.vstack(pair) for pair in zip(perceptron.coefs_, perceptron.intercepts_, strict=True)])
        # The weights wander from epoch to epoch, and their mean is steadier than the last.
        first, second, third = (np.mean(each, axis=0) for each in zip(*history[_N_EPOCHS // 2 :], strict=True))

        def of_raw_features(layer: Array) -> Array:
            weights = layer[:-1] / spread[:, None]
            return np.vstack([weights, layer[-1] - centre @ weights])

        def for_each_class(layer: Array) -> Array:
            return np.hstack([-layer, layer]) / 2 if layer.shape[1] == 1 else layer  # Two classes share one output.

        # A few strokes can support only a linear model.
        trust = np.interp(math.log(n_marked), np.log(_MARKED_PIXELS), _TRUST_IN_PERCEPTRON)
        direct = of_raw_features(for_each_class(np.vstack([linear.coef_.T, linear.intercept_])))
        layers = (1 - trust) * direct, of_raw_features(first), second, trust * for_each_class(third)
        network = cls(*(np.array(each, np.float32, order="C") for each in layers))
        network.linear[-1] += _WEIGHT_OF_SHARES * np.log(_estimate_shares(softmax(network.scores(anywhere), axis=1)))
        return network

    def scores(self, rows: Array) -> Array:
        """For each row and class, the logarithm of the probability, but for a constant."""
        hidden = rows
        for layer in (self.first, self.second):
            hidden = _through(hidden, layer)
            np.maximum(hidden, 0, out=hidden)
        return _through(rows, self.linear) + _through(hidden, self.third)

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array], n_features: int, n_classes: int) -> "Network":
        n_first, n_second = stored["first"].shape[-1], stored["second"].shape[-1]
        check_shapes(stored, {"linear": (n_features + 1, n_classes), "first": (n_features + 1, n_first)})
        check_shapes(stored, {"second": (n_first + 1, n_second), "third": (n_second + 1, n_classes)})
        return cls(**stored)


def _through(rows: Array, layer: Array) -> Array:
    out = rows @ layer[:-1]
    out += layer[-1]
    return out


def _balanced(classes: Array, n_marked: int, rng: np.random.Generator) -> Array:
    """Equally many positions of each class. Those of a small one are repeated."""
    count = min(max(n_marked // _ALIKE_NEIGHBOURS // (classes.max() + 1), LEAST_ROWS_A_CLASS), MOST_ROWS_A_CLASS)
    members = (rng.permutation(np.flatnonzero(classes == each)) for each in range(classes.max() + 1))
    return np.concatenate([np.resize(each, count) for each in members])


def _estimate_shares(probabilities: Array) -> Array:
    """Each class's share of these pixels, from probabilities that suppose equal shares (Saerens et al., 2002).

    Strokes tell nothing of that, since people draw as much on a small class as on a large one.
    """
    shares = np.ones(probabilities.shape[1])
    for _ in range(_ROUNDS_FOR_SHARES):
        weighted = probabilities * shares
        shares = np.mean(weighted / weighted.sum(axis=1, keepdims=True), axis=0) + 1 / len(probabilities)
    return shares
