"""Describing a volume: as a whole for the IBSI's families, and by three orthogonal planes for the others."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._engine import threads
from .._engine.masks import Regions, bounding_slices
from .._engine.resampling import Resampler
from .._engine.voxels import NO_STRETCH, Slab, Stretch, check_spacing, stretched_shape
from .._shared.types import Array, ImageLike
from .._shared.validation import check_mask
from ..descriptors import Descriptor
from ..io.depth import Depth
from ..io.sources import Voxels, read_voxels, select_voxels
from .extractor import make_extractor
from .names import name_runs
from .regions import describe_by_member
from .stacks import count_in_stack, describe_stack
from .views import count_shares, join

#: The planes, by the axis that each is across.
PLANES = ("xy", "xz", "yz")
_VOXELS_A_SLAB = 2**19
_LEAST_SLABS = 16  # So that their copies are small beside a small volume too.
_FEW_VOXELS = 2**15
_CACHE_LINE = 64
_NANOSECONDS_A_VOXEL = 5


class Runner(Protocol):
    """Who does the work on a volume: the threads at once, or Dask later."""

    @property
    def values(self) -> Any: ...

    @property
    def mask(self) -> Any: ...

    def thickness(self, axis: int, stretch: Stretch) -> int:
        """How many layers a slab should have."""

    def map(self, function: Callable[..., Any], slabs: Sequence[Slab], *args: Any) -> list[Any]:
        """`function(slab, values, mask, *args)` for each slab, given its `source`."""

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(*args)`, where those may be the results of other work."""


class InMemory(NamedTuple):
    values: Array
    mask: Array | None

    def thickness(self, axis: int, stretch: Stretch) -> int:
        shape = stretched_shape(self.values.shape, stretch)
        n_voxels = min(max(self.values.size // _LEAST_SLABS, _FEW_VOXELS), _VOXELS_A_SLAB)
        # Across x, a thin slab would use only a sliver of each line of the cache that it reads.
        least = min(_CACHE_LINE // self.values.itemsize, shape[2] // _LEAST_SLABS) if axis == 2 else 1
        return max(n_voxels * shape[axis] // math.prod(shape), least, 1)

    def map(self, function: Callable[..., Any], slabs: Sequence[Slab], *args: Any) -> list[Any]:
        def work(slab: Slab) -> Any:
            mask = None if self.mask is None else self.mask[slab.source]
            return function(slab, self.values[slab.source], mask, *args)

        return threads.run_all(work, slabs, _NANOSECONDS_A_VOXEL * self.values.size)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(*args)


def describe_volume(
    volume: ImageLike,
    descriptor: Any = "robust",
    *,
    mask: ImageLike | None = None,
    spacing: Sequence[float] | None = None,
    voxel_size: float | None = None,
    workers: int | None = None,
    **params: Any,
) -> Array:
    """Describe the texture of a volume by a feature vector. See :doc:`/measure`.

    GLCM and the IBSI's other families are truly 3-D. Every other descriptor describes each slice in the xy, xz and
    yz planes. It gives the mean for each plane, weighted by the voxels that count, one after another. For LBP that is
    LBP-TOP.

    Parameters
    ----------
    volume : (Z, Y, X) array_like or path
        Of any integer, float or boolean dtype. A file gives its spacing too, and its declared no-data value is masked.
    descriptor, workers, **params : optional
        As in `describe`.
    mask : (Z, Y, X) array_like or path, optional
        Describe only the region where this is not zero. Values outside it have no effect, and may be NaN. Without a
        mask, a descriptor's border is left out along all three axes.
    spacing : (float, float, float), optional
        The size of a voxel along z, y and x. The coarser axes are interpolated linearly to the finest, so a radius or a
        distance is the same length along each: so many of the finest voxels. Voxels that are cubic to within 5% stay.
    voxel_size : float, optional
        Resample to cubes of this side instead, in the unit of `spacing`, as the IBSI prescribes. **Give it to compare
        scans of different spacings.** The voxels just outside the mask then take part.

    Returns
    -------
    features : (n_features,) ndarray of float64

    Examples
    --------
    >>> volume = np.random.default_rng(0).integers(0, 256, (20, 30, 30))
    >>> describe_volume(volume, "lbp").shape, describe_volume(volume, "glcm", spacing=(2, 1, 1)).shape
    ((768,), (25,))
    """
    extractor = make_extractor(descriptor, params)
    voxels = read_voxels(volume, spacing, "volume", partner=mask)
    with threads.limit(workers):
        return describe_selected(voxels, select_voxels(voxels, mask), extractor.descriptor, voxel_size)


def describe_selected(
    voxels: Voxels, selected: Array | None, descriptor: Descriptor, voxel_size: float | None
) -> Array:
    box = tuple(map(slice, [0] * 3, voxels.values.shape))
    if selected is not None:
        box = bounding_slices(check_mask(selected, voxels.values.shape))
    features = region_describer(voxels, descriptor, voxel_size)(box, None if selected is None else selected[box])
    if features is None:
        raise ValueError(f"mask is too small or too thin to hold any voxel of voxel_size={voxel_size}.")
    return features


def region_describer(
    voxels: Voxels, descriptor: Descriptor, voxel_size: float | None
) -> Callable[[tuple[slice, ...], Array | None], Array | None]:
    """The function from a box of the volume and its mask to the features, or to None if resampling leaves nothing."""
    if voxel_size is None:
        stretch = check_spacing(voxels.spacing)
        return lambda box, mask: describe_by(InMemory(voxels.values[box], mask), descriptor, stretch)
    resampler = Resampler.of(*voxels, voxel_size)

    def describe_resampled(box: tuple[slice, ...], mask: Array | None) -> Array | None:
        values, mask = resampler.region(box, mask)
        if mask is not None:
            if not mask.any():
                return None
            own = bounding_slices(mask)
            values, mask = values[own], mask[own]
        return describe_by(InMemory(values, mask), descriptor, NO_STRETCH)

    return describe_resampled


def describe_by(runner: Runner, descriptor: Descriptor, stretch: Stretch) -> Any:
    runs, divisors, n_shares = [], [], count_shares(descriptor, len(descriptor.members))
    for member in descriptor.members:
        member = member.with_white(Depth.of(runner.values, runner.mask).white) if member.needs_white else member
        if member.spans_volumes:
            own = [(_by_pairs if member.pools else _in_one_piece)(runner, member, stretch)]
        else:
            own = _by_planes(runner, member, stretch)
        runs += own
        divisors += [n_shares * count_shares(member, len(own))] * len(own)
    return runner.call(join, runs, divisors)


def name_volume_runs(descriptor: Descriptor, n_features: int | None = None) -> list[tuple[Descriptor, list[str]]]:
    planes = [f"_{plane}" for plane in PLANES]
    return name_runs(descriptor, lambda member: [""] if member.spans_volumes else planes, n_features)


def volume_feature_names(descriptor: Descriptor, n_features: int | None = None) -> list[str]:
    return [name for _, names in name_volume_runs(descriptor, n_features) for name in names]


def _slabs(runner: Runner, axis: int, stretch: Stretch, border: int = 0) -> list[Slab]:
    stop, step = stretched_shape(runner.values.shape, stretch)[axis] - border, runner.thickness(axis, stretch)
    return [Slab(axis, start, min(start + step, stop), stretch) for start in range(border, stop, step)]


# Three planes


def _by_planes(runner: Runner, descriptor: Descriptor, stretch: Stretch) -> list[Any]:
    border = descriptor.border if runner.mask is None else 0
    if min(stretched_shape(runner.values.shape, stretch)) <= 2 * border:
        raise ValueError(
            f"volume has shape {runner.values.shape}, but {descriptor.name!r} leaves out a border of {border} "
            "along each axis. With a mask, no border is left out."
        )
    planes = []
    for axis, side in enumerate(runner.values.shape):
        within_plane = (*stretch[:axis], 1.0, *stretch[axis + 1 :])
        slabs = _slabs(runner, axis, within_plane, min(math.ceil(border / stretch[axis]), (side - 1) // 2))
        planes.append(runner.call(_weighted_mean, runner.map(_add_up_slab, slabs, descriptor)))
    return planes


def _as_slices(values: Array, axis: int) -> Array:
    """As LBP-TOP has them: z rises upwards in the xz plane, and to the right in the yz plane."""
    return (values, values.transpose(1, 0, 2)[:, ::-1], values.transpose(2, 1, 0))[axis]


def _in_slice_order(values: Array, axis: int) -> Array:
    """The same slab, laid out so that the neighbours within a slice lie side by side in memory."""
    if axis < 2:
        return values
    turned = np.empty(values.shape, values.dtype, order="F")
    step = max(_FEW_VOXELS // values[:, 0].size, 1)
    for start in range(0, values.shape[1], step):
        # Gathered first, a few rows are turned within the cache.
        turned[:, start : start + step] = values[:, start : start + step].copy()
    return turned


def _add_up_slab(slab: Slab, values: Array, mask: Array | None, descriptor: Descriptor) -> tuple[Any, int]:
    """The sum of the slices' features, each times its weight, and the sum of the weights."""
    values, mask = _in_slice_order(values, slab.axis), None if mask is None else _in_slice_order(mask, slab.axis)
    n_slices = values.shape[slab.axis]
    step = count_in_stack((math.prod(stretched_shape(values.shape, slab.stretch)) // n_slices,))
    shares = []
    for start in range(0, n_slices, step):
        threads.check_for_stop()
        part = slab._replace(start=start, stop=min(start + step, n_slices))
        stack = part.read(values[part.source], None if mask is None else mask[part.source])
        shares.append(_add_up_slices(*stack, slab.axis, descriptor))
    sums, weights = zip(*shares, strict=True)
    return sum(sums), sum(weights)


def _add_up_slices(values: Array, mask: Array | None, axis: int, descriptor: Descriptor) -> tuple[Any, int]:
    slices = np.ascontiguousarray(_as_slices(values, axis))
    if mask is None:
        return describe_stack(descriptor, slices).sum(axis=0), len(slices)
    # One below another, the slices are the regions of a single image.
    numbers = np.arange(1, len(slices) + 1, dtype=np.min_scalar_type(len(slices)))
    labels = _as_slices(mask, axis) * numbers[:, None, None]
    if not (weights := np.count_nonzero(labels, axis=(1, 2))).any():
        return 0, 0
    image, label_map = (each.reshape(-1, slices.shape[-1]) for each in (slices, labels))
    features = describe_by_member(descriptor, image, Regions.of(label_map), "Slice")
    return np.einsum("s,sf->f", weights[weights > 0], features), int(weights.sum())


def _weighted_mean(shares: list[tuple[Any, int]]) -> Array:
    sums, weights = zip(*shares, strict=True)
    if not sum(weights):
        raise ValueError("mask is empty: it must select at least one voxel.")
    return np.asarray(sum(sums) / sum(weights))


# The whole volume


def _in_one_piece(runner: Runner, descriptor: Descriptor, stretch: Stretch) -> Any:
    everything = Slab(0, 0, stretched_shape(runner.values.shape, stretch)[0], stretch)
    return runner.map(_apply, [everything], descriptor)[0]


def _apply(slab: Slab, values: Array, mask: Array | None, descriptor: Descriptor) -> Array:
    return descriptor.apply(*slab.read(values, mask))


def _by_pairs(runner: Runner, glcm: Any, stretch: Stretch) -> Any:
    extent = runner.call(_merge_ranges, runner.map(_find_range, _slabs(runner, 0, stretch), glcm))
    depth, reach = stretched_shape(runner.values.shape, stretch)[0], glcm.halo
    # A slab's pairs begin in its own layers, and may end in those that follow.
    slabs = [slab._replace(stop=min(slab.stop + reach, depth)) for slab in _slabs(runner, 0, stretch)]
    counts, thickness = None, runner.thickness(0, stretch)
    for start in range(0, len(slabs), _LEAST_SLABS):  # A few at a time, since each has its own matrices.
        shares = runner.map(_count_pairs, slabs[start : start + _LEAST_SLABS], glcm, extent, thickness)
        counts = runner.call(sum, shares if counts is None else [counts, *shares])
    return runner.call(glcm.features_of_volume, counts, extent)


def _find_range(slab: Slab, values: Array, mask: Array | None, glcm: Any) -> list[float]:
    return list(glcm.extent(*slab.read(values, mask), "volume"))


def _merge_ranges(shares: list[list[float]]) -> tuple[float, float]:
    lows, highs = zip(*shares, strict=True)
    return min(lows), max(highs)


def _count_pairs(slab: Slab, values: Array, mask: Array | None, glcm: Any, extent: Any, n_own: int) -> Array:
    return glcm.count_in_volume(*slab.read(values, mask), n_own, extent)
