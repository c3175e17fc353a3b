"""From samples to the vectors that the experts compare."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._shared.errors import BAD_INPUT
from ..._shared.types import Array
from ...descriptors import Descriptor, Function, Robust
from ...features.batches import describe_each
from ...features.extractor import Extractor
from ...io.picture import Picture, as_rgb, to_grey
from ...restoration.repair import Repaired
from ..samples import Sample
from .experts import Rows

_ROWS_FOR_SCALING = 2000
_HISTOGRAM_METRICS = ("chi2", "hellinger")


@dataclasses.dataclass
class _RobustOfRepaired(Robust):
    """The classifier repairs an image once, for all of its descriptors."""

    def repair(self, blank: Array | None, image: Array, inside: Array) -> Repaired:
        return Repaired(image)


class Described(NamedTuple):
    rows: Array  # One for each good image.
    lengths: list[int]  # Of each descriptor's part of a row.
    errors: dict[int, Exception]


class Describer:
    """The classifier's descriptors, each of which gets a repaired sample in the form that it needs."""

    def __init__(self, members: Sequence[Descriptor], *, has_channels: bool) -> None:
        self.members, self.has_channels = list(members), has_channels
        self._extractors = [
            Extractor(
                _RobustOfRepaired() if type(member) is Robust else member,
                channel_axis=-1 if member.sees_colour and has_channels else None,
            )
            for member in members
        ]

    def picture(self, sample: Sample, *, in_colour: bool) -> Picture:
        if in_colour:
            return Picture(sample.pixels if sample.pixels.ndim == 3 else np.dstack([sample.pixels] * 3), sample.mask)
        return Picture(sample.pixels if sample.pixels.ndim == 2 else to_grey(as_rgb(sample.pixels)), sample.mask)

    def check(self, sample: Sample) -> None:
        for extractor in self._extractors:
            extractor.check_size(Picture(*sample))

    def can_describe(self, view: Sample, whole: Sample) -> bool:
        """Whether a view of a sample is large enough. A user's function may need the whole sample's shape."""
        if any(isinstance(member, Function) for member in self.members):
            return view.pixels.shape == whole.pixels.shape
        try:
            self.check(view)
        except BAD_INPUT:
            return False
        return True

    def describe(
        self, samples: Mapping[int, Sample], name: Callable[[int], str], lengths: list[int] | None
    ) -> Described:
        """Describe samples, which are keyed by their positions. Their parts must have these `lengths`, if given."""
        parts: dict[int, list[Array]] = {position: [] for position in samples}
        errors: dict[int, Exception] = {}
        forms = {extractor.channel_axis is not None for extractor in self._extractors}
        pictures = {form: {i: self.picture(each, in_colour=form) for i, each in samples.items()} for form in forms}
        for k, (member, extractor) in enumerate(zip(self.members, self._extractors, strict=True)):
            outcome = describe_each(
                extractor, list(parts), pictures[extractor.channel_axis is not None].__getitem__, name
            )
            errors |= outcome.errors
            # The square roots of histograms make Euclidean distances behave as χ² does.
            runs = (np.sqrt(np.maximum(run, 0)) if _is_histogram(member) else run for _, run in outcome.features)
            for position, vector in zip([i for i in parts if i not in errors], itertools.chain(*runs), strict=True):
                parts[position].append(vector)
                if lengths and len(vector) != lengths[k]:
                    errors[position] = ValueError(
                        f"{name(position)}: {member.name} gives {len(vector)} features, and {lengths[k]} elsewhere."
                    )
            parts = {position: vectors for position, vectors in parts.items() if position not in errors}
        lengths = lengths or [len(vector) for vector in next(iter(parts.values()), [])]
        rows = np.array([np.concatenate(vectors) for vectors in parts.values()], np.float32)
        return Described(rows.reshape(len(parts), sum(lengths)), lengths, errors)


def _is_histogram(member: Descriptor) -> bool:
    return member.metric in _HISTOGRAM_METRICS


class Scaling(NamedTuple):
    """What centres the rows, and gives each descriptor the same total variance."""

    centre: Array
    gains: Array
    lengths: Array  # Of each descriptor's part of a row.

    @classmethod
    def of(cls, kinds: Sequence[Rows], members: Sequence[Descriptor], lengths: Sequence[int]) -> "Scaling":
        rows = np.concatenate([each[:: len(each) // _ROWS_FOR_SCALING + 1] for each, _ in kinds], dtype=np.float64)
        spreads, gains = rows.std(axis=0), []
        spreads[spreads <= 1e-6 * np.abs(rows).max(axis=0)] = 0  # Constant, but for rounding.
        for member, own in zip(members, np.split(spreads, np.cumsum(lengths)[:-1]), strict=True):
            has_common_unit = _is_histogram(member) or member.metric == "euclidean"
            units = np.ones_like(own) if has_common_unit else np.where(own > 0, own, np.inf)
            gains.append(1 / units / (np.linalg.norm(own / units) or 1))
        return cls(rows.mean(axis=0).astype(np.float32), np.concatenate(gains, dtype=np.float32), np.array(lengths))

    def apply(self, rows: Array) -> None:
        """Scale the rows in place."""
        rows -= self.centre
        rows *= self.gains
