"""What the held-out training images tell a user to mend."""

import math
from typing import NamedTuple

import numpy as np

from ..._shared.types import Array
from .experts import HeldOut

_SUSPICIOUS = math.log(1.5)  # A suspect's squared distance from its own class is this much greater than from another.


class Validation(NamedTuple):
    accuracy: float
    recalls: Array
    mistakes: Array  # Rows of the true class, the given one and how often, commonest first.
    suspects: Array  # The positions of the images that look mislabelled, the likeliest first.

    @classmethod
    def of(cls, held_out: HeldOut, classes: Array, positions: Array) -> "Validation":
        """`classes` and `positions` have an entry for each training image."""
        held_out = HeldOut(*(column[held_out.is_original] for column in held_out))
        truth, given = classes[held_out.images], held_out.log_distances.argmin(axis=1)
        is_right, n_classes = truth == given, classes.max() + 1
        with np.errstate(invalid="ignore"):  # A class may have no image that could be held out.
            recalls = np.bincount(truth, is_right, n_classes) / np.bincount(truth, minlength=n_classes)
        pairs, counts = np.unique(np.column_stack([truth, given])[~is_right], axis=0, return_counts=True)
        mistakes = np.column_stack([pairs, counts])[np.argsort(-counts, kind="stable")]

        each = np.arange(len(truth))
        margins = held_out.log_distances[each, truth] - held_out.log_distances[each, given]
        worst_first = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins > _SUSPICIOUS)]
        accuracy = float(is_right.mean()) if len(truth) else math.nan
        return cls(accuracy, recalls, mistakes, positions[held_out.images[worst_first]])
