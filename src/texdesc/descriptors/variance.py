"""The descriptors that use the variance of a ring's samples, in an image brought to standard deviation 20."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.blocks import Block
from .._engine.fields import Codes, Part, Values
from .._engine.plan import Survey
from .._kernels.tables import count_cuts
from .._shared.alignment import Aligned
from .._shared.types import Array
from .._shared.validation import check_choice, check_integer, check_seed
from .base import name_bins
from .lbp import patterns, variances
from .rings import ManyRings, Scale
from .standardised import STANDARDISING, deviations

_DEVIATION = 20
_MATCHINGS = (None, "exhaustive", "pd2", "reduced_pd2")
_N_UNTURNED = 3  # All zeros, all ones, and the non-uniform codes.
_VALUES_AN_IMAGE = 4000


def _variances(block: Block, scale: Scale) -> Array:
    """Single precision is twice as fast, but only the variances of bytes are sure to fit it."""
    return variances(block, scale, dtype=np.float32 if block.dtype == np.uint8 else np.float64)


def _variance_units(known: dict[str, Any]) -> Array:
    """For each image, the variance that becomes 1."""
    return np.square(deviations(known) / _DEVIATION)


@dataclass
class LBPV(ManyRings):
    """LBP variance (Guo, Zhang and Zhang, Pattern Recognition 43, 2010).

    Each pixel adds the variance of its ring's samples to the bin of its code, and the sums are divided by the number of
    pixels. So the vector does not sum to 1.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`. The default is 24 points at radius 3.
    matching : {None, "exhaustive", "pd2", "reduced_pd2"}, optional
        Global matching, for one ring. The vector then has a row for each length of a run of ones, and a column for
        where it starts. Its `metric` takes the least χ² over every roll of the columns, or over those that align the
        two principal directions. The reduced form is fitted, and keeps only the rarer half of the rows whole.

    Attributes
    ----------
    rows_ : ndarray of bool
        The rows that the reduced form keeps whole.
    """

    matching: str | None = None

    name = "lbpv"
    default_radii = (3.0,)

    def check(self) -> None:
        if check_choice(self.matching, "matching", _MATCHINGS) and (len(self.scales) > 1 or self._n_columns < 4):
            raise ValueError("matching needs a single radius, and at least 4 points.")
        super().check()

    @property
    def learns(self) -> bool:  # type: ignore[override]
        return self.matching == "reduced_pd2"

    @property
    def _n_columns(self) -> int:
        return self.scales[0].n_points

    def learnt_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"rows_": (self._n_columns - 1,)}

    @property
    def _kept_rows(self) -> Array:
        return self.rows_ if self.learnt else np.ones(self._n_columns - 1, bool)

    @property
    def metric(self) -> Any:  # type: ignore[override]
        if self.matching is None:
            return "chi2"
        n_rows = int(self._kept_rows.sum())
        table = (n_rows, self._n_columns, n_rows * (self._n_columns - 1) + len(self._kept_rows) + _N_UNTURNED)
        if self.matching == "exhaustive":
            return Aligned(functools.partial(_every_roll, table), None)
        return Aligned(*[functools.partial(_principal_rolls, table)] * 2)

    def surveys(self) -> tuple[Survey, ...]:
        return STANDARDISING

    def parts(self) -> list[Part]:
        def n_codes(n_points: int) -> int:
            return n_points + 2 if self.matching is None else n_points * (n_points - 1) + _N_UNTURNED

        histograms = [Part(scale.name, {"uniform": n_codes(scale.n_points)}, scale.halo) for scale in self.scales]
        return histograms + [Part("area", {"": 1}, scale.halo) for scale in self.scales]

    def fields(self, block: Block) -> Iterator[Codes | Values]:
        for scale in self.scales:
            codes = patterns(block, scale, "uniform" if self.matching is None else "nri_uniform")
            yield Codes(codes, weights=_variances(block, scale))
        yield from [Values(np.ones_like(block.pixels, np.float32))] * len(self.scales)

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        histograms, areas = np.split(sums, [-len(self.scales)], axis=-1)
        sizes = [part.size for part in self.plan.layout.parts[: len(self.scales)]]
        means = histograms / np.maximum(areas, 1).repeat(sizes, axis=-1) / _variance_units(known)[:, None, None, None]
        if self.matching is None:
            return means
        # The codes count the turns from the end of the ring back to the start of a run.
        table = means[..., 1:-2].reshape(*means.shape[:-1], -1, self._n_columns)[..., -np.arange(self._n_columns)]
        whole_rows, collapsed_rows = table[..., self._kept_rows, :], table[..., ~self._kept_rows, :].sum(axis=-1)
        return np.concatenate(
            [whole_rows.reshape(*means.shape[:-1], -1), collapsed_rows, means[..., [0, -2, -1]]], axis=-1
        )

    def feature_names(self) -> list[str]:
        if self.matching is None:
            return name_bins(self.name, self.parts()[: len(self.scales)])
        lengths = np.arange(1, self._n_columns)
        names = [
            f"ones{length}_start{start}" for length in lengths[self._kept_rows] for start in range(self._n_columns)
        ]
        names += [f"ones{length}" for length in (*lengths[~self._kept_rows], 0, self._n_columns)]
        return [f"lbpv_{name}" for name in (*names, "nonuniform")]

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        total = sum(self.plan.describe(self.source_of(*sample), None)[0, 0, 0] for sample in images)
        row_totals = np.reshape(total, -1)[:-_N_UNTURNED].reshape(-1, self._n_columns).sum(axis=1)
        self.rows_: Array = np.argsort(np.argsort(row_totals, kind="stable")) < self._n_columns // 2 - 1


def _rolled(table: tuple[int, int, int], vectors: Array, first_columns: Any) -> Array:
    """The vectors, with these columns of each channel's table brought to the front."""
    n_rows, n_columns, length = table
    channels = vectors.reshape(-1, length).copy()
    order = (np.reshape(first_columns, (-1, 1, 1)) + np.arange(n_columns)) % n_columns
    rows = channels[:, : n_rows * n_columns].reshape(-1, n_rows, n_columns)
    channels[:, : n_rows * n_columns] = np.take_along_axis(rows, order, axis=-1).reshape(len(channels), -1)
    return channels.reshape(vectors.shape)


def _every_roll(table: tuple[int, int, int], vectors: Array) -> list[Array]:
    return [_rolled(table, vectors, column) for column in range(table[1])]


def _principal_rolls(table: tuple[int, int, int], vectors: Array) -> list[Array]:
    n_rows, n_columns, length = table
    sums = vectors.reshape(-1, length)[:, : n_rows * n_columns].reshape(-1, n_rows, n_columns).sum(axis=1)
    first, second, third = np.argsort(-sums, kind="stable")[:, :3].T
    second = np.where(2 * abs(first - second) == n_columns, third, second)  # Opposite columns are one direction.
    return [_rolled(table, vectors, first), _rolled(table, vectors, second)]


@dataclass
class LBPVar(ManyRings):
    """LBP/VAR (Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24, 2002): the uniform code jointly with the variance.

    It is fitted, without labels.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`. By default the radii are 1 to 3, with 8, 16 and 24 points.
    n_bins : int, optional
        The bins of the variance, which hold equal shares of the training pixels.
    random_state : int, optional
        The seed of the sample of those pixels.

    Attributes
    ----------
    cuts_ : (n_radii, n_bins - 1) ndarray
    """

    n_bins: int = 16
    random_state: int = 0

    name = "lbp_var"
    learns = True
    default_radii = (1.0, 2.0, 3.0)

    def check(self) -> None:
        check_integer(self.n_bins, "n_bins", 2, 256)
        check_seed(self.random_state)
        super().check()

    def surveys(self) -> tuple[Survey, ...]:
        return STANDARDISING

    def parts(self) -> list[Part]:
        return [
            Part(scale.name, {"uniform": scale.n_points + 2, "var": int(self.n_bins)}, scale.halo)
            for scale in self.scales
        ]

    def learnt_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"cuts_": (len(self.scales), int(self.n_bins) - 1)}

    def fields(self, block: Block) -> Iterator[Codes]:
        for scale, cuts in zip(self.scales, self.cuts_, strict=True):
            values, bins = _variances(block, scale).reshape(len(block), -1), block.empty(np.uint8)
            count_cuts(values, np.outer(_variance_units(block.known), cuts), bins.reshape(values.shape))
            yield Codes(patterns(block, scale, "uniform"), bins)

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        def at_each_scale(block: Block) -> Array:
            return np.array([_variances(block, scale).ravel() for scale in self.scales]) / _variance_units(block.known)

        rng = np.random.default_rng(self.random_state)
        values = np.concatenate([self.sample(*each, at_each_scale, _VALUES_AN_IMAGE, rng) for each in images], axis=1)
        self.cuts_: Array = np.quantile(values, np.arange(1, self.n_bins) / self.n_bins, axis=1).T
