"""A division of the cells into regions: its first guess, its refinement, and what merging two regions would cost."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._engine.threads import check_for_stop, run_all
from ..._shared.types import Array
from ..clusters import k_means
from .grid import CellGrid

# These were chosen on the mosaics that docs/segment.md names.
# Lengths are in the cells that the features were measured in.
_SHARE_CALM = 0.6  # The windows that change least from cell to cell lie away from borders.
_PULL_OF_PLACE = 20  # What the image's side counts for beside the features, so that first regions are compact.
_DEPTH_SIGMA, _DEPTH_POWER = 2, 4

_SHRINKAGE = 0.05
_EVIDENCE_SIGMA = 0.7
_MOST_EVIDENCE, _EVIDENCE_SCALE = 3, 3  # No single cell can outvote all of its neighbours.
_SMOOTHNESS = 8
_SMOOTHING_SIGMAS = (4, 3, 2, 2, 1.5)
_RULED_OUT = -100

_SHARED_COVARIANCE = 0.2
_WEIGHT_OF_SHAPES = 15  # Of the covariances, beside the means.
_LEAST_CONTACT, _MOST_CONTACT = 0.5, 0.5  # Regions that don't touch can still be of one texture.
_ACROSS = 6  # The distance between two windows that are compared across a border.
_MOST_SEEDS_A_MARKER = 100  # Among the samples.
_BAND_CELLS = 2**14
_TINY = 1e-6


def first_regions(grid: CellGrid, count: int) -> Array:
    """Too many regions, by k-means on the windows."""
    places = np.indices(grid.inside.shape, np.float32) * np.float32(_PULL_OF_PLACE / max(grid.inside.shape))
    change = sum(np.square(slope) for plane in grid.windows for slope in np.gradient(plane))
    calmest = np.argsort(np.take(change, grid.samples), kind="stable")
    calm = calmest[: max(math.ceil(_SHARE_CALM * len(calmest)), count)]
    points = np.hstack([grid.sampled_windows[calm], places.reshape(2, -1)[:, grid.samples[calm]].T])
    centres = k_means(points, min(count, len(points))).astype(np.float32)
    closeness = np.tensordot(centres[:, :-2], grid.windows, 1)
    closeness += np.tensordot(centres[:, -2:], places, 1)
    closeness -= np.square(centres).sum(axis=1)[:, None, None] / 2
    return np.where(grid.inside, closeness.argmax(axis=0), -1)


class Seeds(NamedTuple):
    """The cells that a user has marked."""

    cells: Array  # Flat indices.
    owners: Array  # The marker of each, from 1.

    def some_of_each(self) -> Array:
        """Cells of every marker, for a grid to take among its samples."""
        own_cells = (self.cells[self.owners == owner] for owner in np.unique(self.owners))
        return np.concatenate([self.cells[:0], *(each[:: len(each) // _MOST_SEEDS_A_MARKER + 1] for each in own_cells)])


class Partition:
    """The region of each cell, from 0, or -1 outside. Each region has an owner: a marker, or 0 for none."""

    def __init__(
        self, grid: CellGrid, seeds: Seeds, regions: Array, owners: Array, scores: Array | None = None
    ) -> None:
        """Regions without a sample are dropped. `scores` says how well each cell suits each region."""
        self.grid, self.seeds = grid, seeds
        kept = np.unique(regions.take(grid.samples))
        kept = kept[kept >= 0]
        numbers = np.full(len(owners) + 1, -1, np.int16)
        numbers[kept] = range(len(kept))
        self.regions, self.owners = numbers[regions], owners[kept]
        self.scores = scores if scores is None or len(kept) == len(scores) else scores[kept]

    def __len__(self) -> int:
        return len(self.owners)

    def indicators(self) -> Array:
        return (self.regions == np.arange(len(self), dtype=np.int16)[:, None, None]).astype(np.float32)

    @functools.cached_property
    def _weights(self) -> Array:
        """With axes (region, sample). Cells near a border weigh little, since their windows mix two textures."""
        depths = self.grid.smooth(self.indicators(), _DEPTH_SIGMA).reshape(len(self), -1)
        members = self.regions.take(self.grid.samples)
        weights = np.zeros((len(self), len(members)), np.float32)
        weights[members, np.arange(len(members))] = depths[members, self.grid.samples] ** _DEPTH_POWER
        return weights

    def _means_and_residuals(self, values: Array) -> tuple[Array, Array]:
        """For values at the samples. Each residual is times the root of its weight."""
        means = self._weights @ values / self._weights.sum(axis=1, keepdims=True)
        residuals = values - means[self.regions.take(self.grid.samples)]
        return means, residuals * np.sqrt(self._weights.sum(axis=0))[:, None]

    def _evidence(self) -> Array:
        """How well each cell suits each region, by linear discriminant analysis. The best has 0."""
        means, residuals = self._means_and_residuals(self.grid.local)
        covariance = (residuals.T @ residuals).astype(np.float64) / self._weights.sum()
        covariance += np.diag(_SHRINKAGE * np.diag(covariance) + _TINY)
        axes = linalg.cho_solve(linalg.cho_factor(covariance), means.T) / _EVIDENCE_SCALE
        evidence = self.grid.smooth(self.grid.project(axes), _EVIDENCE_SIGMA)
        evidence -= (np.einsum("rf,fr->r", means, axes) / 2).astype(np.float32)[:, None, None]
        evidence -= evidence.max(axis=0)
        return np.maximum(evidence, -_MOST_EVIDENCE, out=evidence)

    def refined(self) -> "Partition":
        """Move the borders to where the evidence is, and keep them smooth: the mean field of a Potts model."""
        evidence, beliefs, (cells, owners) = self._evidence(), self.indicators(), self.seeds
        evidence.reshape(len(self), -1)[:, cells] += np.where(self.owners[:, None] == owners, 0, _RULED_OUT)
        for i, sigma in enumerate(_SMOOTHING_SIGMAS):
            check_for_stop()
            beliefs = self.grid.smooth(beliefs, sigma)
            beliefs *= _SMOOTHNESS
            beliefs += evidence
            if i + 1 < len(_SMOOTHING_SIGMAS):
                _normalise_exponentials(beliefs, self.grid.inside)
        regions = np.where(self.grid.inside, beliefs.argmax(axis=0), -1)
        return Partition(self.grid, self.seeds, regions, self.owners, beliefs)

    def merged(self, pairs: list[tuple[int, int]]) -> "Partition":
        targets, owners = np.append(np.arange(len(self)), -1), self.owners.copy()
        for first, second in pairs:
            targets[second], owners[first] = first, max(owners[first], owners[second])
        return Partition(self.grid, self.seeds, targets[self.regions], owners)

    def merging_costs(self, clear_step: float) -> Array:
        """For each pair of regions, above the diagonal.

        It is a Bhattacharyya distance, weighted as by Ward so that small regions merge first, and less along a long
        or a faint common border. `clear_step` is the square of the step across a border that halves it.
        """
        means, residuals = self._means_and_residuals(self.grid.sampled_windows)
        members, sizes = self.regions.take(self.grid.samples), self._weights.sum(axis=1)
        by_region = (residuals[members == i] for i in range(len(self)))
        own = np.array([rows.T @ rows / size for rows, size in zip(by_region, sizes, strict=True)], np.float64)
        shared = np.average(own, axis=0, weights=sizes)
        own += _SHARED_COVARIANCE * (shared - own) + (_SHRINKAGE * np.diag(shared).mean() + _TINY) * np.eye(len(shared))

        first, second = np.triu_indices(len(self), 1)
        gaps, pooled, log_volumes = means[first] - means[second], (own[first] + own[second]) / 2, _log_determinants(own)
        of_means = np.sum(gaps * np.linalg.solve(pooled, gaps[..., None])[..., 0], axis=1)
        of_shapes = _log_determinants(pooled) - (log_volumes[first] + log_volumes[second]) / 2
        weights = self.grid.sample_weight / (1 / sizes[first] + 1 / sizes[second])
        costs = np.full((len(self), len(self)), np.inf)
        costs[first, second] = (of_means + _WEIGHT_OF_SHAPES * of_shapes) * weights
        return costs * self._sharpness(clear_step) / (_LEAST_CONTACT + np.minimum(self._contacts(), _MOST_CONTACT))

    def _sharpness(self, clear_step: float) -> Array:
        """For each pair of regions, near 0 if one only fades into the other, and near 1 if they meet in a step."""
        regions, windows, count = self.regions, self.grid.windows, len(self)
        steps, n_pairs = np.zeros((count * count, len(windows))), np.zeros(count * count)
        apart = self.grid.length(_ACROSS)
        for here, there in ((np.s_[:-apart, :], np.s_[apart:, :]), (np.s_[:, :-apart], np.s_[:, apart:])):
            crosses = (regions[here] != regions[there]) & (regions[here] >= 0) & (regions[there] >= 0)
            pairs = regions[here][crosses].astype(np.intp) * count + regions[there][crosses]
            for own, gaps in zip(steps.T, (windows[:, *here] - windows[:, *there])[:, crosses], strict=True):
                own += np.bincount(pairs, gaps, count * count)
            n_pairs += np.bincount(pairs, minlength=count * count)
        one_way, counts = steps.reshape(count, count, -1), n_pairs.reshape(count, count)
        mean_steps = (one_way - one_way.swapaxes(0, 1)) / np.maximum(counts + counts.T, 1)[..., None]
        sizes = np.square(mean_steps).sum(axis=-1)
        return np.where(counts + counts.T > 0, sizes / (sizes + clear_step) + _TINY, 0.5)

    def _contacts(self) -> Array:
        """The length of the border between each two regions, in sides of the smaller one."""
        numbers, count = self.regions.astype(np.intp) + 1, len(self) + 1
        pairs = (numbers[1:] * count + numbers[:-1], numbers[:, 1:] * count + numbers[:, :-1])
        down, across = (np.bincount(each.ravel(), minlength=count**2) for each in pairs)
        lengths = (down + across).reshape(count, count)[1:, 1:]
        areas = np.bincount(numbers.ravel(), minlength=count)[1:]
        return (lengths + lengths.T) / 2 / np.sqrt(np.minimum.outer(areas, areas))


def _log_determinants(matrices: Array) -> Array:
    return np.linalg.slogdet(matrices)[1]


def _normalise_exponentials(scores: Array, inside: Array) -> None:
    """The softmax over the first axis, in place, and 0 outside. The scores are small enough not to overflow."""
    flat, weights = scores.reshape(len(scores), -1), inside.ravel()

    def normalise(start: int) -> None:
        part = flat[:, start : start + _BAND_CELLS]
        np.exp(np.maximum(part, _RULED_OUT / 2, out=part), out=part)
        part *= weights[start : start + _BAND_CELLS] / part.sum(axis=0)

    run_all(normalise, range(0, flat.shape[1], _BAND_CELLS), scores.size)
