"""Describing each region of a label image."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine import threads
from .._engine.boxes import Box
from .._engine.masks import Regions, cut_regions
from .._shared.types import Array
from .._shared.validation import check_labels
from ..descriptors import Descriptor
from ..io.sources import blaming, picture_in_memory
from .extractor import STACK_PIXELS, Extractor, as_sources, make_extractor, stacked

_SIZE_STEP = 8
_MOST_IN_A_STACK = 64  # Each has its sums, which may be far larger than it is.


def describe_regions(
    image: ArrayLike,
    label_image: ArrayLike,
    descriptor: Any = "robust",
    *,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> tuple[Array, Array]:
    """Describe each region of a label image, as `describe` does with a mask.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image, or a 3-D one with `channel_axis`.
    label_image : (M, N) array_like of int
        The region of each pixel. 0 is the background, which is not described.
    descriptor, channel_axis, workers, **params : optional
        As in `describe`.

    Returns
    -------
    labels : (n_regions,) ndarray
        The labels that occur, in rising order.
    features : (n_regions, n_features) ndarray of float64

    Examples
    --------
    >>> from skimage.data import gravel
    >>> label_image = np.zeros((512, 512), int)
    >>> label_image[:100, :100], label_image[200:, 300:] = 7, 3
    >>> labels, features = describe_regions(gravel(), label_image, "rambp")
    >>> labels.tolist(), features.shape
    ([3, 7], (2, 256))
    """
    extractor = make_extractor(descriptor, params, None, channel_axis)
    pixels = extractor.pixels_of(picture_in_memory(image, None, channel_axis))
    label_map = check_labels(label_image, pixels.shape[:2], "label_image")
    with threads.limit(workers):
        regions, features = describe_labelled(extractor, pixels, label_map)
    return regions.labels, features


def describe_labelled(
    extractor: Extractor, pixels: Array, label_map: Array, noun: str = "Region"
) -> tuple[Regions, Array]:
    """The regions and a row of features for each. An error calls the one at fault by this noun."""
    regions = Regions.of(label_map)
    if not len(regions.labels):
        n_channels = 1 if extractor.channel_axis is None else pixels.shape[-1]
        lengths = (len(each.feature_names()) * (1 if each.sees_colour else n_channels) for each in extractor.members)
        return regions, np.empty((0, sum(lengths)))
    parts = [
        _describe_member(member, extractor.as_seen_by(member, pixels[None])[0], regions, noun)
        for member in extractor.members
    ]
    return regions, extractor.join(parts, extractor.descriptor)


def _describe_member(descriptor: Descriptor, image: Array, found: Regions, noun: str) -> Array:
    labels, _, numbers, regions = found
    descriptor.check_fitted()
    extractor = Extractor(descriptor)

    def describe_alone(i: int) -> Array:
        box = Box(*regions[i, 1:]).slices
        with blaming(f"{noun} {labels[i]}"):
            return extractor.of_stack(image[box][None], [numbers[box] == regions[i, 0]])[0]

    areas = regions[:, 3] * regions[:, 4]
    if descriptor.isolates_cells or not descriptor.mirrors_edges:
        # Small regions are mostly Python, which threads cannot share.
        vectors = threads.run_all(describe_alone, range(len(regions)), descriptor.nanoseconds_a_pixel * areas.mean())
        return stacked(vectors, descriptor.name)
    if image.ndim == 3:
        channels = [np.ascontiguousarray(image[..., k]) for k in range(image.shape[-1])]
        return extractor.join([_describe_member(descriptor, each, found, noun) for each in channels], descriptor)
    image = np.ascontiguousarray(image)

    def describe_together(group: tuple[Array, tuple[int, ...]]) -> Array:
        members, shape = group
        try:
            sources = as_sources(descriptor, *cut_regions(image, numbers, regions[members], shape, descriptor.halo))
            return np.concatenate([descriptor.plan.describe(source, None)[:, 0, 0] for source in sources])
        except ValueError:  # Alone, the region at fault is named.
            return np.array([describe_alone(i) for i in members])

    groups = list(_group_by_size(regions[:, 3:], descriptor.halo))
    vectors = threads.run_all(describe_together, groups, descriptor.nanoseconds_a_pixel * areas.sum())
    features = np.empty((len(regions), vectors[0].shape[1]))
    for (members, _), own in zip(groups, vectors, strict=True):
        features[members] = own
    return features


def _group_by_size(sizes: Array, halo: int) -> Iterator[tuple[Array, tuple[int, ...]]]:
    """The regions that can share a stack, and its shape. One that does not fill it needs room for its halo."""
    shapes = np.where(sizes % _SIZE_STEP == 0, sizes, -(-(sizes + halo) // _SIZE_STEP) * _SIZE_STEP)
    keys = shapes[:, 0] * (shapes[:, 1].max() + 1) + shapes[:, 1]
    order = np.argsort(keys, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        height, width = shapes[members[0]].tolist()
        a_stack = max(min(STACK_PIXELS // (height * width), _MOST_IN_A_STACK), 1)
        for start in range(0, len(members), a_stack):
            yield members[start : start + a_stack], (height, width)
