"""TIFF stacks, with their axes and the size of their voxels."""

import math
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile

from .._shared.types import Array, PathLike
from .._shared.validation import check_integer
from .decoding import RefusalError, explaining, is_tiff

MAX_VOXELS = 2**31
_CHANNEL_AXES = "CS"
_MICROMETRES = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25400}
_MICROMETRES |= dict.fromkeys(("µm", "μm", "um", "micron", "microns", "\\u00B5m"), 1)


class Volume(NamedTuple):
    """The result of `read_volume`."""

    values: Array
    spacing: tuple[float, ...] | None


def read_volume(path: PathLike, *, channel: int | None = None) -> Volume:
    """Read a multi-page, ImageJ or OME TIFF stack.

    Parameters
    ----------
    path : path
        A stack of at most 2³¹ values. A time series of single images counts as one.
    channel : int, optional
        Which to take, from 0. It is needed if the file has several.

    Returns
    -------
    values : (Z, Y, X) ndarray
        As they are stored, whatever the order of the file's axes. A single image has one slice.
    spacing : (float, float, float) or None
        The size of a voxel along z, y and x, if the file states it: in micrometres, or else in the file's own unit.

    Raises
    ------
    ValueError
        If the file is damaged, too large, or more than one volume. The message names it.
    """
    channel = None if channel is None else check_integer(channel, "channel", 0)
    with Path(path).open("rb") as file, explaining(path), _open(file) as tiff:
        axes, values = _read_series(tiff)
        sizes = dict(zip(axes, values.shape, strict=True))
        channel_axes = [axis for axis in axes if axis in _CHANNEL_AXES]
        depth_axes = [axis for axis in axes if axis not in f"{_CHANNEL_AXES}YX"]
        if len(depth_axes) > 1:
            raise RefusalError(f"it holds several volumes, with the axes {sizes}. Read it with tifffile, and take one.")
        n_channels = math.prod(sizes[axis] for axis in channel_axes)
        values = values.transpose([axes.index(axis) for axis in (*channel_axes, *depth_axes, *"YX")])
        values = values.reshape(n_channels, -1, sizes["Y"], sizes["X"])
        if channel is None and not all(np.array_equal(values[0], other) for other in values[1:]):
            raise RefusalError(f"it has {n_channels} channels. Choose one, from 0 (channel=, or --channel).")
        if (channel or 0) >= n_channels:
            raise RefusalError(f"it has no channel {channel}, but only {n_channels}, which are numbered from 0.")
        spacing = _ome_spacing(tiff) if tiff.is_ome else _imagej_spacing(tiff) if tiff.is_imagej else None
        chosen = values[0] if n_channels == 1 else values[channel or 0].copy()
        return Volume(chosen, spacing if depth_axes == ["Z"] else None)


def _open(file: BinaryIO) -> tifffile.TiffFile:
    if not is_tiff(file):
        raise RefusalError("it is no TIFF file, and only those are read as volumes. For an image, use read_image.")
    return tifffile.TiffFile(file)


def _read_series(tiff: tifffile.TiffFile) -> tuple[str, Array]:
    first = max(tiff.series, key=lambda series: series.size)
    # Pages that were appended one by one are a series each.
    alike = [series for series in tiff.series if (series.shape, series.dtype) == (first.shape, first.dtype)]
    if sum(series.size for series in alike) > MAX_VOXELS:
        raise RefusalError(
            f"it has more values than the limit, {MAX_VOXELS:,}. Give texdesc.dask.describe_volume a tifffile.memmap."
        )
    if any(page is None for page in first.pages) or (tiff.is_imagej and first.kind != "imagej"):
        raise ValueError("some of its slices are missing")
    if len(alike) < len(tiff.series) and first.size == first.keyframe.size:
        raise RefusalError("its pages differ in size or dtype, so they are no volume.")
    axes = first.axes if len(alike) == 1 else f"I{first.axes}"
    values = first.asarray() if len(alike) == 1 else np.stack([series.asarray() for series in alike])
    kept = [i for i, axis in enumerate(axes) if values.shape[i] > 1 or axis in "YX"]
    if len({axes[i] for i in kept}) < len(kept):
        raise RefusalError(f"it has the shape {values.shape}, and does not name its axes. Read it with tifffile.")
    return "".join(axes[i] for i in kept), values.reshape([values.shape[i] for i in kept])


def _ome_spacing(tiff: Any) -> tuple[float, ...] | None:
    pixels: Any = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
    sizes = [(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"]
    return _in_one_unit(sizes)


def _imagej_spacing(tiff: Any) -> tuple[float, ...] | None:
    metadata, tags = tiff.imagej_metadata, tiff.pages.first.tags
    if "unit" not in metadata and "spacing" not in metadata:
        return None
    unit = metadata.get("unit")
    (y_pixels, y_length), (x_pixels, x_length) = (tags.valueof(f"{axis}Resolution", (1, 1)) for axis in "YX")
    sizes = [metadata.get("spacing", 1), y_length / (y_pixels or 1), x_length / (x_pixels or 1)]  # ImageJ omits a 1.
    return _in_one_unit(list(zip(sizes, (metadata.get("zunit", unit), metadata.get("yunit", unit), unit), strict=True)))


def _in_one_unit(sizes: list[tuple[Any, Any]]) -> tuple[float, ...] | None:
    if not all(size and float(size) for size, _ in sizes):
        return None
    units = {unit for _, unit in sizes}
    if len(units) > 1 and not units <= _MICROMETRES.keys():
        raise RefusalError(f"its voxel sizes are in units that cannot be compared: {sorted(map(str, units))}.")
    return tuple(abs(float(size)) * _MICROMETRES.get(unit, 1) for size, unit in sizes)
