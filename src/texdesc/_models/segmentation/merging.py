"""From too many regions to the right ones."""

import math

import numpy as np
from scipy import ndimage

from ..._shared.types import Array
from .grid import CellGrid
from .partition import Partition, Seeds, first_regions

# These were chosen on the mosaics that docs/segment.md names.
_FIRST_COUNT, _FIRST_FOR_EACH_REGION = 22, 3
_SHARE_AT_ONCE, _SHARE_WITH_MARKERS = 0.25, 0.5  # Of the merges that are still to come.
_FINAL_ROUNDS = 2
# The usual step within a texture is 1 in each dimension. To count as one more texture, a region needs a clearer one.
_CLEAR_STEP, _CLEAR_STEP_TO_COUNT = 5, 50
# Where the number is not given, merging stops at this cost, divided by a power of the number of regions, since
# many regions are small ones. Both were chosen on the mosaics of even-numbered textures.
_STOPPING_COST, _POWER_OF_COUNT = 290_000, 1.25
_NEARLY = 0.38  # Of that cost. Mosaics of like textures give 0.4 or more, and pictures of smaller things mostly less.

_LEAST_SHARE_OF_A_MARKER = 0.15  # A smaller part of it in another region is taken for a stray.
_SEED_SIDE = 5  # In cells.


def find_regions(grid: CellGrid, count: int | None, seeds: Seeds) -> Partition:
    """`count` regions, or those of the seeds' owners if there are any, or else as many as are distinct."""
    least = count or max(len(np.unique(seeds.owners)), 1)
    regions = first_regions(grid, max(_FIRST_COUNT, _FIRST_FOR_EACH_REGION * least))
    no_seeds = Seeds(seeds.cells[:0], seeds.owners[:0])
    partition = _refined(Partition(grid, no_seeds, regions, np.zeros(regions.max() + 1, np.intp)), least)
    if len(seeds.cells):
        partition = _refined(_seeded(partition, seeds), least)
    if count is None and not len(seeds.cells):
        partition = _merged_while_alike(partition)
    else:
        while (len(partition) > count) if count else (0 in partition.owners):
            partition = _merged(partition, partition.merging_costs(_CLEAR_STEP), least)
    return _refined(partition, least)


def sharpen(partition: Partition, features: Array, inside: Array, seeds: Seeds) -> Partition:
    """The same regions on the cells that the features were measured in, with their borders refined there."""
    grid = partition.grid
    regions = np.where(inside, partition.regions.repeat(grid.zoom, axis=0).repeat(grid.zoom, axis=1), -1)
    if grid.zoom > 1:
        # A cell of each region is among the samples, so that none is dropped.
        numbers, firsts = np.unique(regions, return_index=True)
        grid = CellGrid(features, inside, np.append(seeds.some_of_each(), firsts[numbers >= 0]))
    sharp = Partition(grid, seeds, regions, partition.owners)
    for _ in range(_FINAL_ROUNDS):
        sharp = _refined(sharp, len(np.unique(partition.owners)) if len(seeds.cells) else len(partition))
    return sharp


def _refined(partition: Partition, least: int) -> Partition:
    """Refinement can absorb a region, and is skipped if that would leave too few."""
    refined = partition.refined()
    return refined if len(refined) >= least else partition


def _seeded(partition: Partition, seeds: Seeds) -> Partition:
    """With a small new region around each marker, or one for each texture that it crosses."""
    crossed = partition.regions.take(seeds.cells).clip(0)
    counts = np.zeros((seeds.owners.max() + 1, len(partition)), np.intp)
    np.add.at(counts, (seeds.owners, crossed), 1)
    is_stray = counts[seeds.owners, crossed] < _LEAST_SHARE_OF_A_MARKER * counts.sum(axis=1)[seeds.owners]
    crossed = np.where(is_stray, counts.argmax(axis=1)[seeds.owners], crossed)
    keys, numbers = np.unique(seeds.owners * len(partition) + crossed, return_inverse=True)

    planted = np.zeros_like(partition.regions)
    planted.flat[seeds.cells] = len(partition) + numbers
    grown = np.where(planted > 0, planted, ndimage.maximum_filter(planted, partition.grid.length(_SEED_SIDE)))
    regions = np.where((grown > 0) & partition.grid.inside, grown, partition.regions)
    return Partition(partition.grid, seeds, regions, np.append(partition.owners, keys // len(partition)))


def _merged(partition: Partition, costs: Array, least: int) -> Partition:
    """After a few of the cheapest merges. Regions of different owners stay apart."""
    owners = partition.owners
    costs[(np.outer(owners, owners) > 0) & (owners[:, None] != owners)] = np.inf
    n_at_once = _SHARE_WITH_MARKERS * np.sum(owners == 0) if owners.any() else _SHARE_AT_ONCE * (len(partition) - least)
    return _refined(partition.merged(_cheapest_pairs(costs, max(int(n_at_once), 1))), least)


def _merged_while_alike(partition: Partition) -> Partition:
    while True:
        costs = partition.merging_costs(_CLEAR_STEP_TO_COUNT)
        if _in_stopping_costs(costs.min(), partition) >= 1:
            return partition
        partition = _merged(partition, costs, 1)


def has_distinct_regions(partition: Partition) -> bool:
    """Whether the typical region differs from its nearest rival nearly as textures do. Those of one marker are none."""
    costs, owners = partition.merging_costs(_CLEAR_STEP_TO_COUNT), partition.owners
    costs[(owners[:, None] == owners) & (owners > 0)] = np.inf
    to_nearest = np.minimum(costs.min(axis=0), costs.min(axis=1))
    return _in_stopping_costs(np.median(to_nearest), partition) >= _NEARLY


def _in_stopping_costs(cost: float, partition: Partition) -> float:
    """A small image has less evidence to offer, and needs less."""
    evidence = math.sqrt(partition.grid.share_of_full_weight)
    return float(cost * len(partition) ** _POWER_OF_COUNT / (_STOPPING_COST * evidence))


def _cheapest_pairs(costs: Array, count: int) -> list[tuple[int, int]]:
    """Of so many of the cheapest pairs, those that share no region with a cheaper one."""
    pairs: list[tuple[int, int]] = []
    for index in np.argsort(costs, axis=None, kind="stable")[:count].tolist():
        pair = divmod(index, len(costs))
        if np.isfinite(costs[pair]) and not any(set(pair) & set(other) for other in pairs):
            pairs.append(pair)
    return pairs
