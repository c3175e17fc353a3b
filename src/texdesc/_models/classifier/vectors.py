"""From samples to the vectors that the experts compare."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._features.extractor import Extractor
from ..._restoration.repair import Keep
from ..._shared.errors import BAD_INPUT
from ..._shared.types import Array
from ...descriptors import Descriptor
from ...io.batches import Item
from ...io.depth import EIGHT_BITS, CommonDepth
from ...io.picture import Picture
from ..samples import read_sample
from .experts import Rows

_ROWS_FOR_SCALING = 2000  # Enough to estimate a spread to about 2%.
_HISTOGRAM_METRICS = ("chi2", "hellinger")


class Describer:
    """The classifier's descriptors, each of which gets a repaired sample in the form that it needs."""

    def __init__(
        self, members: Sequence[Descriptor], has_channels: bool, depth: CommonDepth | None, keep: Keep = Keep.NOTHING
    ) -> None:
        self.members, self.has_channels, self.depth, self.keep = list(members), has_channels, depth, keep
        self._extractors = []
        for member in map(copy.copy, members):
            member.repairs = False  # The classifier repairs an image once, for all of its descriptors.
            self._extractors.append(Extractor(member, by_channel=member.sees_color and has_channels))

    def read(self, item: Item) -> Picture:
        """The checked sample. A copy of an 8-bit picture becomes that again, to be repaired and degraded alike."""
        sample = read_sample(item)
        self.check(sample)
        if self.depth is None:
            return sample
        must_know = any(each.needs_white and (sample.pixels.ndim == 3 or not each.needs_color) for each in self.members)
        sample = sample.with_depth(self.depth, must_know=must_know)
        return sample.in_units(EIGHT_BITS) if sample.depth.has_8_bits and self.depth.dtype else sample

    def in_training_units(self, sample: Picture) -> Picture:
        """As a user's function expects it, and any descriptor with a parameter in grey levels."""
        return sample if self.depth is None else sample.in_units(self.depth)

    def check(self, sample: Picture) -> None:
        for extractor in self._extractors:
            extractor.check_size(sample)

    def can_describe(self, view: Picture, whole: Picture) -> bool:
        """Whether a view of a sample is large enough. A user's function may need the whole sample's shape."""
        if not all(member.has_fixed_length for member in self.members):
            return view.pixels.shape == whole.pixels.shape
        try:
            self.check(view)
        except BAD_INPUT:
            return False
        return True

    def describe_parts(self, samples: Sequence[Picture]) -> list[Array]:
        """For each descriptor, a row for each sample."""
        samples = list(map(self.in_training_units, samples))
        greys, parts = [sample.as_rgb().in_grey() for sample in samples], []
        for member, extractor in zip(self.members, self._extractors, strict=True):
            part = extractor.describe_together(samples if extractor.by_channel else greys)
            # The square roots of histograms make Euclidean distances behave as χ² does.
            parts.append(np.sqrt(np.maximum(part, 0)) if _is_histogram(member) else part)
        return parts

    def describe(self, samples: Sequence[Picture], lengths: Sequence[int]) -> Array:
        """A row for each sample, whose parts must have these lengths."""
        if not samples:
            return np.empty((0, sum(lengths)), np.float32)
        parts = self.describe_parts(samples)
        for member, part, length in zip(self.members, parts, lengths, strict=True):
            if part.shape[1] != length:
                raise ValueError(f"{member.name} gives {part.shape[1]} features, and {length} elsewhere.")
        return np.concatenate(parts, axis=1, dtype=np.float32)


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
