"""From whatever a user passes as an image and its mask to a `Picture`."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._shared.types import Array, PathLike
from .._shared.validation import check_integer, check_labels, check_mask, check_numbers, check_volume
from .picture import Picture
from .scans import check_same_grid


@dataclass(frozen=True)
class FileChannel:
    """A path that stands for one channel of its file."""

    path: PathLike
    channel: int

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def in_channel(source: Any, channel: int | None) -> Any:
    """That channel of a file. Anything else stays as it is."""
    return (
        FileChannel(source, check_integer(channel, "channel", 0)) if channel is not None and is_path(source) else source
    )


def is_path(source: Any) -> bool:
    return isinstance(source, str) or hasattr(source, "__fspath__")


def is_encoded(source: Any) -> bool:
    """Whether it is a path or a Pillow image, and so says itself what its channels are."""
    return is_path(source) or hasattr(source, "getpalette")


def source_name(source: Any, position: int) -> str:
    if isinstance(source, Picture):
        return source.name
    source = source[0] if _is_image_and_mask(source) else source
    return str(os.fspath(source)) if is_path(source) else f"images[{position}]"


def _is_image_and_mask(source: Any) -> bool:
    return type(source) is tuple and len(source) == 2 and (is_encoded(source[0]) or np.ndim(source[0]) > 1)


def read_picture(source: Any, mask: Any = None, channel_axis: int | None = None) -> Picture:
    """The picture in an array, a file or a Pillow image, or in a pair of one of those and its mask.

    Its mask is checked, and a file's declared no-data pixels are masked too.
    """
    if type(source) is np.ndarray:
        picture = picture_of_array(check_numbers(source, "image"), channel_axis)
    elif isinstance(source, Picture):
        picture = source
    elif _is_image_and_mask(source):
        picture = read_picture(source[0], source[1], channel_axis)
    elif is_encoded(source):
        from .images import decode_picture  # The decoders take a while to import, and arrays don't need them.

        picture = decode_picture(source, source.channel if isinstance(source, FileChannel) else None)
        if picture.mask is not None and not picture.mask.any():
            raise ValueError("it holds nothing but its no-data value.")
    else:
        picture = picture_of_array(check_numbers(source, "image"), channel_axis)
    if mask is None:
        return picture
    selected = check_mask(read_if_mask_file(mask), picture.pixels.shape[:2])
    if picture.mask is not None and not (selected := selected & picture.mask).any():
        raise ValueError("mask selects nothing but no-data values.")
    return picture._replace(mask=selected)


def picture_of_array(array: Any, channel_axis: int | None) -> Picture:
    """Without a `channel_axis`, three or four channels last are RGB or RGBA, as they would be in a file."""
    if channel_axis is None and array.ndim == 2:
        return Picture(array)
    if array.ndim != 3:
        if channel_axis is not None:
            raise ValueError(f"With channel_axis, image must be 3-D, but it has shape {array.shape}.")
        raise ValueError(f"image must be 2-D, or have its channels last, but has shape {array.shape}.")
    array = array * np.uint8(255) if array.dtype == bool and channel_axis is None else array
    if channel_axis is not None:
        return Picture(np.moveaxis(array, channel_axis, -1))
    if array.shape[-1] in (3, 4):
        return Picture(array[..., :3], is_rgb=True)
    return Picture(array[..., 0]) if array.shape[-1] == 1 else Picture(array).without_alpha()


def read_if_mask_file(mask: Any) -> Any:
    if not is_encoded(mask):
        return mask
    from .masks import read_mask

    return read_mask(mask)


def read_if_label_file(labels: Any) -> Any:
    if not is_encoded(labels):
        return labels
    from .labels import read_labels

    return read_labels(labels)


def read_label_image(labels: Any, picture: Picture, name: str) -> Array:
    """The checked labels of a picture's pixels, from an array or a file. They are 0 outside its mask."""
    checked = check_labels(read_if_label_file(labels), picture.pixels.shape[:2], name)
    return checked if picture.mask is None else checked * picture.mask


class Voxels(NamedTuple):
    values: Array
    has_data: Array | None
    spacing: Any


def read_voxels(source: Any, spacing: Any, name: str, *, partner: Any = None) -> Voxels:
    """A checked volume, whose spacing is by default its file's. `partner` is its mask or its label image."""
    if not is_path(source):
        return Voxels(check_volume(source, name), None, spacing)
    from .stacks import read_stack

    check_same_grid(source, partner)
    (values, own_spacing), has_data = read_stack(os.fspath(source), getattr(source, "channel", None))
    return Voxels(check_volume(values, name), has_data, own_spacing if spacing is None else spacing)


def select_voxels(voxels: Voxels, mask: Any) -> Array | None:
    """Those that count, or None for all."""
    if mask is None:
        return voxels.has_data
    given, shape = read_if_mask_file(mask), voxels.values.shape
    selected = check_mask(given[None] if is_path(mask) and given.ndim == 2 else given, shape)
    return selected if voxels.has_data is None else check_mask(selected & voxels.has_data, shape)
