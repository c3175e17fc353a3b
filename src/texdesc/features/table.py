"""A table with a row for each object of a label image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine import threads
from .._engine.masks import number_regions
from .._engine.voxels import Stretch, check_spacing
from .._shared.errors import blaming
from .._shared.types import Array, ImageLike
from .._shared.validation import check_labels
from ..descriptors import Descriptor
from ..io.picture import Picture
from ..io.sources import read_if_label_file, read_picture, read_voxels
from .extractor import Extractor, make_extractor
from .regions import describe_labelled
from .volumes import InMemory, describe_by, name_volume_runs, volume_feature_names


def regions_table(
    image: ImageLike,
    label_image: ImageLike,
    descriptor: Any = "robust",
    *,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    workers: int | None = None,
    **params: Any,
) -> dict[str, Array]:
    """Measure the texture of each object of a 2-D or 3-D label image. See :doc:`/measure`.

    A row is what `describe` or `describe_volume` gives with that object as the mask. An object of even one pixel has a
    histogram, though a poor one. One that holds no pair of pixels has NaN for GLCM's features.

    Parameters
    ----------
    image : array_like, path or PIL.Image.Image
        An image as in `describe`, or a volume as in `describe_volume`.
    label_image : (M, N) or (Z, Y, X) array_like of int, or path
        The object of each pixel. 0 is the background.
    descriptor, channel_axis, workers, **params : optional
        As in `describe`.
    spacing : (float, float, float), optional
        For a volume, as in `describe_volume`.

    Returns
    -------
    table : dict of ndarray
        The columns, ready for `pandas.DataFrame`: ``label``, ``area`` (the number of pixels or voxels), and one for
        each feature.

    Examples
    --------
    >>> from skimage.data import gravel
    >>> label_image = np.zeros((512, 512), int)
    >>> label_image[:10, :10], label_image[20:50, 30:70] = 7, 3
    >>> table = regions_table(gravel(), label_image, "glcm")
    >>> list(table)[:3], table["area"].tolist()
    (['label', 'area', 'glcm_joint_max'], [1200, 100])
    """
    extractor = make_extractor(descriptor, params, None, channel_axis)
    is_volume = np.ndim(label_image := read_if_label_file(label_image)) == 3
    if is_volume and channel_axis is not None:
        raise ValueError("A volume cannot have a channel_axis. Choose one channel of it.")
    if not is_volume and spacing is not None:
        raise ValueError("spacing is for volumes, and label_image is not 3-D.")
    with threads.limit(workers):
        if not is_volume:
            return table_of_picture(extractor, read_picture(image, None, channel_axis), label_image)
        values, has_data, spacing = read_voxels(image, None, spacing, "image")
        label_map = check_labels(label_image, values.shape, "label_image")
        label_map = label_map if has_data is None else label_map * has_data
        labels, areas, features = _of_volume(extractor.descriptor, values, label_map, check_spacing(spacing))
    return _as_table(labels, areas, features, name_volume_runs(extractor.descriptor, features.shape[1]))


def table_of_picture(extractor: Extractor, picture: Picture, label_image: ImageLike) -> dict[str, Array]:
    found, features = describe_labelled(extractor, picture, label_image)
    n_channels = picture.pixels.shape[2] if picture.pixels.ndim == 3 else 3
    return _as_table(found.labels, found.areas, features, extractor.name_runs(features.shape[1], n_channels))


def _of_volume(descriptor: Descriptor, values: Array, label_map: Array, stretch: Stretch) -> tuple[Array, Array, Array]:
    from scipy.ndimage import find_objects

    labels, numbers = number_regions(label_map)
    boxes = {number: box for number, box in enumerate(find_objects(numbers), 1) if box is not None}

    def describe_object(number: int) -> tuple[int, Array]:
        mask = numbers[boxes[number]] == number
        with blaming(f"Region {labels[number]}"):
            return int(np.count_nonzero(mask)), describe_by(InMemory(values[boxes[number]], mask), descriptor, stretch)

    if not boxes:
        return labels[:0], np.empty(0, np.intp), np.empty((0, len(volume_feature_names(descriptor))))
    # Small objects are mostly Python, which threads cannot share.
    mean_size = np.mean([numbers[box].size for box in boxes.values()])
    areas, vectors = zip(*threads.run_all(describe_object, list(boxes), 10 * float(mean_size)), strict=True)
    return labels[list(boxes)], np.array(areas), np.array(vectors)


def _as_table(
    labels: Array, areas: Array, features: Array, runs: list[tuple[Descriptor, list[str]]]
) -> dict[str, Array]:
    table, start = {"label": labels, "area": areas}, 0
    for member, names in runs:
        member.mark_undefined(own := features[:, start : start + len(names)])
        table |= zip(names, own.T, strict=True)
        start += len(names)
    return table
