"""Which "good" images to believe, and where to put the threshold, by holding each out in turn."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._engine.threads import run_all
from ..._shared.types import Array
from ..thresholds import conformal_quantile
from .tolerances import SPREAD_FOR_MEDIAN_DEVIATION, Tolerances, ZoneMaxima

_MOST_FOLDS = 20  # Up to so many images are held out one at a time. It bounds the time.
# These were chosen on the surfaces that docs/defects.md names.
# The held-out excesses of a few images are drawn towards those of other surfaces, which weigh as so many images.
_USUAL_EXCESS, _IMAGES_FOR_EXCESS = 1.0, 2
_USUAL_SCATTER, _IMAGES_FOR_SCATTER = 0.33, 20
_GUMBEL_SCATTER = 1.137  # The scatter of a standard Gumbel distribution, by its median deviation.
_LONGER_TAIL = 1.2  # Real maxima reach this much further than Gumbel's.
_CAUTION = 3  # The variance grows by this over the number of images, for the error of these estimates.

_UNBELIEVABLE = 0.03  # An image is set aside if a good one would score so high with less than this probability.
_LEAST_TO_DOUBT, _MOST_SET_ASIDE, _ROUNDS = 3, 1 / 3, 3


class Calibration(NamedTuple):
    tolerances: Tolerances
    is_believed: Array  # For each good image.
    excesses: Array  # Of the believed ones, when they were held out.

    @classmethod
    def of(cls, summaries: Sequence[ZoneMaxima]) -> "Calibration":
        is_believed = np.ones(len(summaries), bool)
        excesses, drifts = _hold_out(summaries, is_believed)
        for _ in range(_ROUNDS if len(summaries) >= _LEAST_TO_DOUBT else 0):
            doubts = np.maximum(excesses / gumbel_limit(excesses[is_believed], _UNBELIEVABLE), drifts)
            is_doubted = doubts > 1
            is_doubted[np.argsort(-doubts)[int(_MOST_SET_ASIDE * len(doubts)) :]] = False
            if np.array_equal(~is_doubted, is_believed):
                break
            is_believed = ~is_doubted
            excesses, drifts = _hold_out(summaries, is_believed)
        believed = list(itertools.compress(summaries, is_believed))
        return cls(Tolerances.fit(believed), is_believed, excesses[is_believed] if len(believed) > 1 else np.empty(0))

    def threshold(self, false_alarms: float, excesses_of_defects: Array) -> float:
        """The excess that good images pass at most at this rate. Known defects move it into the gap below them."""
        if len(excesses_of_defects) and len(self.excesses):
            good = max(conformal_quantile(self.excesses, 1 - false_alarms), 0)
            if len(above := excesses_of_defects[excesses_of_defects > good]):
                return math.sqrt((1 + good) * (1 + above.min())) - 1
        limit = gumbel_limit(self.excesses, false_alarms)
        # Enough images show a long tail for themselves.
        are_enough = len(self.excesses) * false_alarms >= 2
        return max(limit, conformal_quantile(self.excesses, 1 - false_alarms)) if are_enough else limit


def _hold_out(summaries: Sequence[ZoneMaxima], is_believed: Array) -> Array:
    """Each image's excess and drift, by the believed images of the other folds."""
    folds, verdicts = np.arange(len(summaries)) % _MOST_FOLDS, np.zeros((2, len(summaries)))

    def judge(fold: int) -> None:
        if others := list(itertools.compress(summaries, is_believed & (folds != fold))):
            tolerances = Tolerances.fit(others)
            for i in np.flatnonzero(folds == fold).tolist():
                verdicts[:, i] = tolerances.judge(summaries[i])

    run_all(judge, range(folds.max() + 1))
    return verdicts


def gumbel_limit(excesses: Array, share: float) -> float:
    """What a further good image exceeds with about this probability, by the median and the median deviation."""
    count, median = len(excesses), float(np.median(excesses)) if len(excesses) else 0.0
    scatter = SPREAD_FOR_MEDIAN_DEVIATION * float(np.median(np.abs(excesses - median))) if count else 0.0
    usual = np.average([median, _USUAL_EXCESS], weights=[count, _IMAGES_FOR_EXCESS])
    variance = np.average([scatter**2, _USUAL_SCATTER**2], weights=[count, _IMAGES_FOR_SCATTER])
    beyond_median = math.log(math.log(2) / -math.log(1 - share))
    return float(
        usual + _LONGER_TAIL * beyond_median / _GUMBEL_SCATTER * math.sqrt(variance * (1 + _CAUTION / (count + 1)))
    )
