"""All that a fitted classifier needs to answer, and its way from samples to predictions."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._restoration.repair import Keep
from ..._shared.types import Array
from ...descriptors import storage
from ...io.archives import check_shapes, under_prefix, with_prefix
from ...io.depth import CommonDepth
from ...io.picture import Picture
from ..samples import mirrored, repair_all
from . import views
from .blanks import is_blank
from .copies import FARTHEST
from .experts import Ensemble, Predictions
from .vectors import Describer, Scaling

# These were chosen on the even-numbered classes of TC10 and USPTex, and on NEU and KTH-TIPS.
# A query must suit a class this much better at half its size, since a second chance helps unknown classes too.
_NOVELTY_PENALTY_FOR_SHRINKING = 0.15
_LOG_NOVELTY_OF_BLANKS = math.log(2)  # Any novelty above 1 is unknown.


class FittedModel(NamedTuple):
    describer: Describer
    scaling: Scaling
    ensembles: dict[str, Ensemble]  # "main", and perhaps "grey" for grey queries to a model with colour.
    may_be_nearer: Array  # For each class, whether it is recognised in a shrunk query too.
    may_be_blank: Array  # For each class, whether its own images are flat or pure noise.

    def predict(self, samples: list[Picture]) -> Predictions:
        repaired = repair_all(samples, self.describer.keep)
        predictions = self._predict_at_own_size(repaired)
        if self.may_be_nearer.any():
            shrunk = self._predict_at_own_size(list(map(self._shrunk, repaired)))
            shrunk = shrunk._replace(log_novelty=shrunk.log_novelty + _NOVELTY_PENALTY_FOR_SHRINKING)
            is_nearer = self.may_be_nearer[shrunk.likeliest] & (shrunk.log_novelty < predictions.log_novelty)
            predictions.scores[is_nearer] = shrunk.scores[is_nearer]
            predictions.log_novelty[is_nearer] = shrunk.log_novelty[is_nearer]
        for i in np.flatnonzero(~self.may_be_blank[predictions.likeliest]):
            if is_blank(samples[i]):
                predictions.log_novelty[i] = max(predictions.log_novelty[i], _LOG_NOVELTY_OF_BLANKS)
        return predictions

    def _shrunk(self, sample: Picture) -> Picture:
        return views.usable(views.shrunk(mirrored(sample), FARTHEST), sample, self.describer.can_describe)

    def _predict_at_own_size(self, samples: list[Picture]) -> Predictions:
        rows = self.describer.describe(samples, self.scaling.lengths.tolist())
        self.scaling.apply(rows)
        for_grey = np.array([sample.pixels.ndim == 2 and "grey" in self.ensembles for sample in samples])
        predictions = Predictions(np.empty((len(rows), len(self.may_be_nearer))), np.empty(len(rows)))
        for key, chosen in (("main", ~for_grey), ("grey", for_grey)):
            if chosen.any():
                predictions.scores[chosen], predictions.log_novelty[chosen] = self.ensembles[key].predict(rows[chosen])
        return predictions

    def to_arrays(self) -> dict[str, Any]:
        describer = self.describer
        arrays = {
            "has_channels": describer.has_channels,
            "keep": describer.keep.value,
            "may_be_nearer": self.may_be_nearer,
            "may_be_blank": self.may_be_blank,
        }
        arrays |= storage.members_to_arrays(describer.members) | with_prefix("scaling", self.scaling._asdict())
        arrays |= {} if describer.depth is None else describer.depth.to_arrays()
        for key, ensemble in self.ensembles.items():
            arrays |= with_prefix(key, ensemble.to_arrays())
        return arrays

    @classmethod
    def from_arrays(
        cls, stored: Mapping[str, Array], n_classes: int, functions: Sequence[Callable[..., Any]]
    ) -> "FittedModel":
        members, scaling = storage.members_from_arrays(stored, functions), Scaling(**under_prefix("scaling", stored))
        keys = ("main", "grey") if under_prefix("grey", stored) else ("main",)
        fitted = cls(
            Describer(
                members, bool(stored["has_channels"]), CommonDepth.from_arrays(stored), Keep(int(stored["keep"]))
            ),
            scaling,
            {key: Ensemble.from_arrays(under_prefix(key, stored)) for key in keys},
            stored["may_be_nearer"],
            stored["may_be_blank"],
        )
        n_features = scaling.lengths.sum()
        check_shapes(stored, {"scaling.centre": (n_features,), "scaling.gains": (n_features,)})
        check_shapes(stored, {"scaling.lengths": (len(members),)})
        check_shapes(stored, {"may_be_nearer": (n_classes,), "may_be_blank": (n_classes,)})
        if any(
            each.has_fixed_length and each.n_features != n for each, n in zip(members, scaling.lengths, strict=True)
        ):
            raise ValueError("its parts do not fit each other")
        for ensemble in fitted.ensembles.values():
            ensemble.check(n_features, n_classes)
        return fitted
