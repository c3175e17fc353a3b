"""All that a fitted classifier needs to answer, and its way from samples to verdicts."""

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
from .experts import Ensemble, Verdicts
from .vectors import Describer, Scaling

# A query must suit a class this much better at half its size, since a second chance also helps a stranger.
_DOUBT_OF_NEARNESS = 0.15
_LOG_NOVELTY_OF_BLANKS = math.log(2)


class Recogniser(NamedTuple):
    describer: Describer
    scaling: Scaling
    ensembles: dict[str, Ensemble]  # "main", and perhaps "grey" for grey queries to a model with colour.
    may_be_nearer: Array  # For each class, whether it is recognised in a shrunk query too.
    may_be_blank: Array  # For each class, whether its own images are flat or pure noise.

    def judge(self, samples: list[Picture]) -> Verdicts:
        repaired = repair_all(samples, self.describer.keep)
        verdicts = self._judge_as_they_are(repaired)
        if self.may_be_nearer.any():
            shrunk = self._judge_as_they_are(list(map(self._from_afar, repaired)))
            shrunk = shrunk._replace(log_novelty=shrunk.log_novelty + _DOUBT_OF_NEARNESS)
            is_nearer = self.may_be_nearer[shrunk.likeliest] & (shrunk.log_novelty < verdicts.log_novelty)
            verdicts.scores[is_nearer] = shrunk.scores[is_nearer]
            verdicts.log_novelty[is_nearer] = shrunk.log_novelty[is_nearer]
        for i in np.flatnonzero(~self.may_be_blank[verdicts.likeliest]):
            if is_blank(samples[i]):
                verdicts.log_novelty[i] = max(verdicts.log_novelty[i], _LOG_NOVELTY_OF_BLANKS)
        return verdicts

    def _from_afar(self, sample: Picture) -> Picture:
        return views.usable(views.shrunk(mirrored(sample), FARTHEST), sample, self.describer.can_describe)

    def _judge_as_they_are(self, samples: list[Picture]) -> Verdicts:
        rows = self.describer.describe(samples, self.scaling.lengths.tolist())
        self.scaling.apply(rows)
        for_grey = np.array([sample.pixels.ndim == 2 and "grey" in self.ensembles for sample in samples])
        verdicts = Verdicts(np.empty((len(rows), len(self.may_be_nearer))), np.empty(len(rows)))
        for key, chosen in (("main", ~for_grey), ("grey", for_grey)):
            if chosen.any():
                verdicts.scores[chosen], verdicts.log_novelty[chosen] = self.ensembles[key].judge(rows[chosen])
        return verdicts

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
    ) -> "Recogniser":
        members, scaling = storage.members_from_arrays(stored, functions), Scaling(**under_prefix("scaling", stored))
        keys = ("main", "grey") if under_prefix("grey", stored) else ("main",)
        recogniser = cls(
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
        for ensemble in recogniser.ensembles.values():
            ensemble.check(n_features, n_classes)
        return recogniser
