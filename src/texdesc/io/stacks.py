"""TIFF stacks, with their axes and the size of their voxels."""

from typing import NamedTuple

import numpy as np

from .._shared.errors import blaming
from .._shared.types import Array, PathLike
from .._shared.validation import check_integer
from .decoding import check_voxels
from .spacing import spacing_of
from .stored import RefusalError, explaining, one_channel
from .tiff import is_tiff, open_scene


class Volume(NamedTuple):
    """The result of `read_volume`."""

    values: Array
    spacing: tuple[float, ...] | None


def read_volume(path: PathLike, *, channel: int | None = None, series: int | None = None) -> Volume:
    """Read a multi-page, ImageJ or OME TIFF stack.

    Parameters
    ----------
    path : path
        A stack of at most 2³¹ values. A time series of single images counts as one.
    channel : int, optional
        Which to take, from 0. It is needed if the file has several.
    series : int, optional
        The same for its scenes or positions.

    Returns
    -------
    values : (Z, Y, X) ndarray
        As they are stored, whatever the order of the file's axes. A single image has one slice. No-data values
        are left in. To have them masked, pass the path to `describe_volume`.
    spacing : (float, float, float) or None
        The size of a voxel along z, y and x, if the file states it: in micrometres, or else in the file's own unit.

    Raises
    ------
    ValueError
        If the file is damaged, too large, or more than one volume. The message names it.
    """
    return read_stack(path, channel, series)[0]


def read_stack(path: PathLike, channel: int | None, series: int | None = None) -> tuple[Volume, Array | None]:
    """The volume, and the voxels that have data, or None if all do."""
    channel = None if channel is None else check_integer(channel, "channel", 0)
    series = None if series is None else check_integer(series, "series", 0)
    is_stack = is_tiff(path)
    with explaining(path):
        if not is_stack:
            raise RefusalError("it is no TIFF file, and only those are read as volumes. For an image, use read_image.")
        with open_scene(path, series, whole_set=True) as scene:
            check_voxels(scene := scene.as_stack() if channel is None else scene)
            samples, spacing = scene.read(), spacing_of(scene)
            first, *others = np.moveaxis(samples, -1, 0)
            if channel is None and not all(np.array_equal(first, other, equal_nan=True) for other in others):
                raise RefusalError(f"it has {samples.shape[-1]} channels. Choose one, from 0 (channel=, or --channel).")
            has_data = scene.has_data(samples)
    with blaming(str(path)):
        return Volume(one_channel(samples, channel or 0), spacing), has_data
