"""A table with a row for each object of a label image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine import threads
from .._engine.masks import number_regions
from .._shared.errors import blaming
from .._shared.types import Array, ImageLike
from .._shared.validation import check_labels
from ..descriptors import Descriptor
from ..io.picture import Picture
from ..io.sources import Voxels, read_if_label_file, read_picture, read_voxels
from .extractor import Extractor, make_extractor
from .names import as_columns
from .regions import describe_labelled
from .volumes import name_volume_runs, region_describer, volume_feature_names


def regions_table(
    image: ImageLike,
    label_image: ImageLike,
    descriptor: Any = "glcm",
    *,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    voxel_size: float | None = None,
    workers: int | None = None,
    **params: Any,
) -> dict[str, Array]:
    """Measure the texture of each object of a 2-D or 3-D label image. See :doc:`/measure`.

    A row is what `describe` or `describe_volume` gives with that object as the mask. Even one pixel has a
    histogram, though a poor one. An undefined feature, as GLCM's are without a pair of pixels, is NaN.

    Parameters
    ----------
    image : array_like, path or PIL.Image.Image
        An image as in `describe`, or a volume as in `describe_volume`.
    label_image : (M, N) or (Z, Y, X) array_like of int, or path
        The object of each pixel. 0 is the background.
    descriptor, channel_axis, workers, **params : optional
        As in `describe`, but GLCM is the default.
    spacing, voxel_size : optional
        For a volume, as in `describe_volume`.

    Returns
    -------
    table : dict of ndarray
        The columns, ready for `pandas.DataFrame`: ``label``, ``area`` (the number of stored pixels or voxels), and
        one for each feature.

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
    labelled = read_if_label_file(label_image)
    is_volume = np.ndim(labelled) == 3
    if is_volume and channel_axis is not None:
        raise ValueError("A volume cannot have a channel_axis. Choose one channel of it.")
    if not is_volume and (spacing is not None or voxel_size is not None):
        raise ValueError("spacing is for volumes, and so is voxel_size, but label_image is not 3-D.")
    with threads.limit(workers):
        if not is_volume:
            return table_of_picture(extractor, read_picture(image, None, channel_axis), labelled)
        voxels = read_voxels(image, spacing, "image", partner=label_image)
        return table_of_volume(extractor.descriptor, voxels, labelled, voxel_size)


def table_of_picture(extractor: Extractor, picture: Picture, label_image: ImageLike) -> dict[str, Array]:
    found, features = describe_labelled(extractor, picture, label_image)
    n_channels = picture.pixels.shape[2] if picture.pixels.ndim == 3 else 3
    columns = as_columns(features, extractor.name_runs(features.shape[1], n_channels))
    return {"label": found.labels, "area": found.areas} | columns


def table_of_volume(
    descriptor: Descriptor, voxels: Voxels, label_image: ImageLike, voxel_size: float | None
) -> dict[str, Array]:
    from scipy.ndimage import find_objects

    label_map = check_labels(label_image, voxels.values.shape, "label_image")
    labels, numbers = number_regions(label_map if voxels.has_data is None else label_map * voxels.has_data)
    boxes = {number: box for number, box in enumerate(find_objects(numbers), 1) if box is not None}
    describe_region = region_describer(voxels, descriptor, voxel_size)

    def describe_object(number: int) -> tuple[int, Array | None]:
        mask = numbers[boxes[number]] == number
        with blaming(f"Region {labels[number]}"):
            return int(np.count_nonzero(mask)), describe_region(boxes[number], mask)

    # Small objects are mostly Python, which threads cannot share.
    mean_size = sum(numbers[box].size for box in boxes.values()) / max(len(boxes), 1)
    results = threads.run_all(describe_object, list(boxes), 10 * mean_size)
    vectors = {row: vector for row, (_, vector) in enumerate(results) if vector is not None}
    n_features = len(next(iter(vectors.values())) if vectors else volume_feature_names(descriptor))
    features = np.full((len(boxes), n_features), np.nan)
    for row, vector in vectors.items():
        features[row] = vector
    table = {"label": labels[list(boxes)], "area": np.array([area for area, _ in results], np.intp)}
    return table | as_columns(features, name_volume_runs(descriptor, n_features))
