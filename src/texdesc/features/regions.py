"""Describing each region of a label image."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._engine import threads
from .._engine.boxes import Box
from .._engine.masks import Regions, cut_regions
from .._shared.types import Array
from .._shared.validation import check_labels
from ..descriptors import Descriptor
from ..io.picture import Picture
from ..io.sources import blaming, picture_in_memory
from .extractor import Extractor, as_sources, count_in_stack, make_extractor, stacked

_SIZE_STEP = 8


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
    picture = picture_in_memory(image, None, channel_axis)
    with threads.limit(workers):
        regions, features = describe_labelled(extractor, picture, label_image)
    return regions.labels, features


def describe_labelled(
    extractor: Extractor, picture: Picture, label_image: ArrayLike, noun: str = "Region"
) -> tuple[Regions, Array]:
    """The regions and a row of features for each. An error calls the one at fault by this noun."""
    extractor.descriptor.check_fitted()
    # A repair of the whole picture would let in what lies outside a region.
    is_repaired = extractor.repairs_colour_of(picture)
    pixels = picture.pixels if is_repaired else extractor.pixels_of(picture)
    regions = Regions.of(check_labels(label_image, pixels.shape[:2], "label_image"))
    if not len(regions.labels):
        n_channels = 1 if extractor.channel_axis is None else pixels.shape[-1]
        lengths = (len(each.feature_names()) * (1 if each.sees_colour else n_channels) for each in extractor.members)
        return regions, np.empty((0, sum(lengths)))
    if is_repaired:
        return regions, _describe_apart(extractor, picture, regions, range(len(regions.labels)), noun)
    parts = [
        _describe_member(member, extractor.as_seen_by(member, pixels[None])[0], regions, noun)
        for member in extractor.members
    ]
    return regions, extractor.join(parts, extractor.descriptor)


def _describe_apart(extractor: Extractor, picture: Picture, found: Regions, chosen: Sequence[int], noun: str) -> Array:
    def describe_one(i: int) -> Array:
        number, box = found.boxes[i, 0], Box(*found.boxes[i, 1:]).slices
        with blaming(f"{noun} {found.labels[i]}"):
            return extractor.of_picture(picture._replace(pixels=picture.pixels[box], mask=found.numbers[box] == number))

    # Small regions are mostly Python, which threads cannot share.
    vectors = threads.run_all(describe_one, chosen, extractor.nanoseconds_a_pixel * found.box_areas.mean())
    return stacked(vectors, extractor.descriptor.name)


def _describe_member(descriptor: Descriptor, image: Array, found: Regions, noun: str) -> Array:
    _, _, numbers, regions = found
    extractor = Extractor(descriptor, None, -1 if image.ndim == 3 else None)
    if descriptor.isolates_cells or not descriptor.mirrors_edges:
        return _describe_apart(extractor, Picture(image), found, range(len(regions)), noun)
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
            return _describe_apart(extractor, Picture(image), found, members.tolist(), noun)

    groups = list(_group_by_size(regions[:, 3:], descriptor.halo))
    vectors = threads.run_all(describe_together, groups, descriptor.nanoseconds_a_pixel * found.box_areas.sum())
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
        a_stack = count_in_stack((height, width))
        for start in range(0, len(members), a_stack):
            yield members[start : start + a_stack], (height, width)
