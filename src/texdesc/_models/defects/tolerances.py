"""How strong each map gets in each zone of a good image, from estimates that a few images cannot move."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._shared.types import Array
from ...io.archives import check_shapes
from ...io.picture import Picture
from . import zones
from .anomaly_maps import AnomalyMaps, MapKinds
from .features import SQUARE

# These were chosen on the surfaces that docs/defects.md names.
_USUAL_QUANTILES = (0.5, 0.75, 0.9)  # Of the good images' maxima. The second is usual, and the others give the spread.
# This share of a map's usual maximum is added before the logarithm, so that weak values cannot scatter wildly.
_OFFSET = 0.25
# A few images tell little of one map's variance in one zone. These weigh it, that zone's, and that map's.
_VARIANCE_WEIGHTS = (0.1, 0.5, 0.4)
_LEAST_VARIANCE, _VARIANCE_OF_ONE_IMAGE = 0.018, 0.08
_EDGE_LEEWAY = 2.5  # Rims vary more than a few images show. The outermost zones get this much more spread.
_DRIFT_SPREADS = 3
SPREAD_FOR_MEDIAN_DEVIATION = 1.4826  # Of a Gaussian.
_GREATEST_DRIFT = 1e6
_FAINTEST = -30  # In spreads below the threshold.


class ZoneMaxima(NamedTuple):
    """What is kept of a training image."""

    maxima: Array  # Of each map in each zone.
    overall: Array
    kinds: MapKinds

    @classmethod
    def of(cls, anomalies: AnomalyMaps, n_bands: tuple[int, int]) -> "ZoneMaxima":
        return cls(zones.zone_maxima(anomalies.maps, n_bands), anomalies.overall, anomalies.kinds)


class Tolerances(NamedTuple):
    """`usual` and `spreads` are of the logarithm of a map plus its offset, with axes (map, band, band)."""

    offsets: Array
    usual: Array
    spreads: Array
    overall: Array
    drifts: Array  # How far the overall numbers may lie from those.

    @classmethod
    def fit(cls, summaries: Sequence[ZoneMaxima]) -> "Tolerances":
        kinds = summaries[0].kinds
        maxima = np.maximum(zones.pooled(np.array([each.maxima for each in summaries])), kinds.least[:, None, None])
        offsets = _OFFSET * np.median(zones.middle_of(maxima), axis=0)
        middling, usual, high = _quantiles(np.log(maxima + offsets), _USUAL_QUANTILES)
        variances = np.square(high - middling)
        of_zone = np.empty_like(variances)
        for family in np.unique(kinds.families):
            of_zone[kinds.families == family] = variances[kinds.families == family].mean(axis=0)
        estimates = variances, of_zone, variances.mean(axis=(1, 2), keepdims=True)
        variances = sum(weight * each for weight, each in zip(_VARIANCE_WEIGHTS, estimates, strict=True))
        spreads = np.sqrt(variances + _LEAST_VARIANCE + _VARIANCE_OF_ONE_IMAGE / len(summaries))
        spreads *= 1 + _EDGE_LEEWAY / (1 + zones.depths_of_zones((usual.shape[1] // 2, usual.shape[2] // 2))) ** 1.5

        every_overall = np.array([each.overall for each in summaries])
        overall = np.median(every_overall, axis=0)
        scatter = SPREAD_FOR_MEDIAN_DEVIATION * np.median(np.abs(every_overall - overall), axis=0)
        return cls(offsets, usual, spreads, overall, kinds.drifts + _DRIFT_SPREADS * scatter)

    def excess(self, values: Array, usual: Array, spreads: Array) -> Array:
        """By how many spreads the worst map exceeds what is usual, in each zone or square."""
        excesses = np.maximum(values, 0) + self.offsets
        np.log(excesses, out=excesses)
        excesses -= usual
        excesses /= spreads
        return np.asarray(excesses.max(axis=0))

    def drift(self, overall: Array) -> float:
        """More than 1 if the image as a whole is unlike the good ones."""
        return float(np.square((overall - self.overall) / self.drifts).max())

    def judge(self, summary: ZoneMaxima) -> tuple[float, float]:
        """An image's greatest excess, and its drift."""
        return float(self.excess(summary.maxima, self.usual, self.spreads).max()), self.drift(summary.overall)


def _quantiles(values: Array, shares: Sequence[float]) -> list[Array]:
    """As `np.quantile` along the first axis, which is slow for many short columns."""
    ranked, results = np.sort(values, axis=0), []
    for share in shares:
        below, fraction = divmod(share * (len(ranked) - 1), 1)
        lower, upper = ranked[int(below)], ranked[min(int(below) + 1, len(ranked) - 1)]
        results.append(lower + np.float32(fraction) * (upper - lower))
    return results


class Surface(NamedTuple):
    """A learnt surface, which scores the squares of an image."""

    tolerances: Tolerances
    threshold: float  # The excess that scores 1.
    black: float
    is_color: bool

    def score_squares(self, sample: Picture) -> Array:
        """Far below the threshold a score fades to 0, and above it, it rises by about 1 for each spread."""
        own = self.tolerances
        anomalies = AnomalyMaps.of(sample, self.black, own.overall)
        usual, spreads = (zones.at_squares(each, anomalies.maps.shape[1:]) for each in (own.usual, own.spreads))
        beyond = np.maximum(own.excess(anomalies.maps, usual, spreads) - np.float32(self.threshold), _FAINTEST)
        scores = np.logaddexp(0, beyond + np.float32(math.log(math.e - 1)))
        # An image that is wrong as a whole is defective everywhere, and its worst places still stand out.
        drift = min(own.drift(anomalies.overall), _GREATEST_DRIFT)
        return np.asarray(scores + np.float32(drift if drift > 1 else 0))

    def to_arrays(self) -> dict[str, Any]:
        settings = {"excess_at_threshold": self.threshold, "black": self.black, "is_color": self.is_color}
        return self.tolerances._asdict() | settings

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> "Surface":
        blank = Picture(np.zeros((SQUARE, SQUARE), np.uint8))
        is_color = bool(stored["is_color"])
        kinds = AnomalyMaps.of(blank.with_channels() if is_color else blank, 0).kinds
        by_zone = (len(kinds.least), *(count // 2 * 2 for count in stored["usual"].shape[1:]))
        check_shapes(stored, {"offsets": (len(kinds.least), 1, 1), "usual": by_zone, "spreads": by_zone})
        check_shapes(stored, {"overall": kinds.drifts.shape, "drifts": kinds.drifts.shape})
        tolerances = Tolerances(*(stored[key] for key in Tolerances._fields))
        return cls(tolerances, float(stored["excess_at_threshold"]), float(stored["black"]), is_color)
