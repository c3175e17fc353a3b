"""Describing each region of a label image."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._engine import threads
from .._engine.boxes import Box
from .._engine.masks import Regions, cut_regions
from .._shared.errors import blaming
from .._shared.types import Array, ImageLike
from ..descriptors import Descriptor
from ..io.picture import Picture
from ..io.sources import read_label_image, read_picture
from .extractor import Extractor, make_extractor
from .stacks import as_sources, count_in_stack, describe_stack, stacked
from .views import join

_SIZE_STEP = 8


def describe_regions(
    image: ImageLike,
    label_image: ImageLike,
    descriptor: Any = "robust",
    *,
    channel_axis: int | None = None,
    workers: int | None = None,
    **params: Any,
) -> tuple[Array, Array]:
    """Describe each region of a label image, as `describe` does with a mask.

    Parameters
    ----------
    image : array_like, path or PIL.Image.Image
        As in `describe`.
    label_image : (M, N) array_like of int, or path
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
    picture = read_picture(image, None, channel_axis)
    with threads.limit(workers):
        regions, features = describe_labelled(extractor, picture, label_image)
    return regions.labels, features


def describe_labelled(extractor: Extractor, picture: Picture, label_image: ImageLike) -> tuple[Regions, Array]:
    """The regions, and a row of features for each."""
    regions = Regions.of(read_label_image(label_image, picture, "label_image"))
    if len(regions.labels) and (picture.pixels.ndim == 3 or extractor.needs_white):
        picture = picture._replace(mask=regions.numbers > 0).with_depth()  # What lies outside has no say in that.
    if not len(regions.labels):
        views = extractor.views(picture._replace(pixels=np.zeros_like(picture.pixels[:1, :1]), mask=None))
        return regions, np.empty((0, sum(view.member.n_features for view in views)))
    if picture.pixels.ndim == 3 and not extractor.by_channel and any(member.repairs for member in extractor.members):
        # A repair of the whole picture's colours would let in what lies outside a region.
        def describe_crop(pixels: Array, mask: Array) -> Array:
            return extractor.describe(picture._replace(pixels=pixels, mask=mask))

        everyone = range(len(regions.labels))
        return regions, _describe_apart(
            describe_crop, extractor.members[0], picture.pixels, regions, everyone, "Region"
        )
    views = extractor.views(picture)
    runs = [describe_by_member(view.member, view.pixels, regions) for view in views]
    return regions, join(runs, [view.divisor for view in views])


def _describe_apart(
    describe_crop: Callable[[Array, Array], Array],
    descriptor: Descriptor,
    image: Array,
    found: Regions,
    chosen: Sequence[int],
    noun: str,
) -> Array:
    def describe_one(i: int) -> Array:
        number, box = found.boxes[i, 0], Box(*found.boxes[i, 1:]).slices
        with blaming(f"{noun} {found.labels[i]}"):
            return describe_crop(image[box], found.numbers[box] == number)

    # Small regions are mostly Python, which threads cannot share.
    vectors = threads.run_all(describe_one, chosen, descriptor.nanoseconds_a_pixel * found.box_areas.mean())
    return stacked(vectors, descriptor.name)


def describe_by_member(descriptor: Descriptor, image: Array, found: Regions, noun: str = "Region") -> Array:
    """A row for each region of an image that is as the member sees it. An error calls a region by this noun."""
    _, _, numbers, regions = found

    def describe_crop(pixels: Array, mask: Array) -> Array:
        return describe_stack(descriptor, pixels[None], [mask])[0]

    if descriptor.isolates_cells or not descriptor.mirrors_edges:
        return _describe_apart(describe_crop, descriptor, image, found, range(len(regions)), noun)
    image = np.ascontiguousarray(image)

    def describe_together(group: tuple[Array, tuple[int, ...]]) -> Array:
        members, shape = group
        try:
            sources = as_sources(descriptor, *cut_regions(image, numbers, regions[members], shape, descriptor.halo))
            return np.concatenate([descriptor.plan.describe(source, None)[:, 0, 0] for source in sources])
        except ValueError:  # Alone, the region at fault is named.
            return _describe_apart(describe_crop, descriptor, image, found, members.tolist(), noun)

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
