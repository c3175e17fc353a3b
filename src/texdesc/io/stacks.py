"""TIFF stacks and scans, with their axes and the size of their voxels."""

from typing import Any, NamedTuple

import numpy as np

from .._shared.errors import blaming
from .._shared.types import Array, PathLike
from .._shared.validation import check_integer
from .decoding import check_voxels
from .scans import is_scan, read_geometry, read_scan
from .spacing import spacing_of
from .stored import RefusalError, explaining, one_channel
from .tiff import is_tiff, open_scene


class Volume(NamedTuple):
    """The result of `read_volume`."""

    values: Array
    spacing: tuple[float, ...] | None


def read_volume(path: PathLike, *, channel: int | None = None, series: int | None = None) -> Volume:
    """Read a multi-page, ImageJ or OME TIFF stack, or a medical scan.

    Parameters
    ----------
    path : path
        A stack of at most 2³¹ values. A time series of single images counts as one. NIfTI, NRRD and
        MetaImage files, and a folder with one DICOM series, need the ``medical`` extra.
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
        The size of a voxel along z, y and x, if the file states it: for a TIFF file in micrometres if it can be, and
        otherwise in the file's own unit, which for a scan is usually the millimetre.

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
    samples, spacing, has_data = (*read_scan(path), None) if is_scan(path) else _read_tiff(path, channel, series)
    with blaming(str(path)):
        first, *others = np.moveaxis(samples, -1, 0)
        if channel is None and not all(np.array_equal(first, other, equal_nan=True) for other in others):
            raise ValueError(f"it has {samples.shape[-1]} channels. Choose one, from 0 (channel=, or --channel).")
        return Volume(one_channel(samples, channel or 0), spacing), has_data


def _read_tiff(path: PathLike, channel: int | None, series: int | None) -> tuple[Array, Any, Array | None]:
    is_stack = is_tiff(path)
    with explaining(path):
        if not is_stack:
            raise RefusalError("it is no TIFF file or scan, and only those are volumes. For an image, use read_image.")
        with open_scene(path, series, whole_set=True) as scene:
            scene = scene.as_stack() if channel is None else scene
            check_voxels(scene)
            samples = scene.read()
            return samples, spacing_of(scene), scene.has_data(samples)


def read_spacing(path: PathLike) -> tuple[float, ...] | None:
    """That of `read_volume`, without the values. It is None for a file that is no volume."""
    if is_scan(path):
        return read_geometry(path).spacing
    if not is_tiff(path):
        return None
    with explaining(path), open_scene(path, None, whole_set=True) as scene:
        return spacing_of(scene)
