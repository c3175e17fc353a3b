"""Images and masks that may be given as arrays, as Pillow images or as paths."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._shared.types import Array
from .._shared.validation import by_position, check_mask, check_numbers
from .picture import Picture


def is_path(source: Any) -> bool:
    return isinstance(source, str) or hasattr(source, "__fspath__")


def source_name(source: Any, position: int) -> str:
    return str(os.fspath(source)) if is_path(source) else f"images[{position}]"


def blamed(error: Exception, name: str) -> Exception:
    """An error about bad input, with the name of the image at fault in front."""
    if not isinstance(error, TypeError | ValueError) or str(error).startswith(name):
        return error
    named = (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}")
    named.__cause__ = error
    return named


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        named = blamed(error, name)
        raise named from named.__cause__


def is_pillow_image(source: Any) -> bool:
    return hasattr(source, "getpalette")


def load(source: Any, mask: Any = None, channel_axis: int | None = None) -> Picture:
    """The image with its checked mask, if it has one. A file's declared no-data pixels are masked too."""
    if type(source) is not np.ndarray and (is_path(source) or is_pillow_image(source)):
        from .decoding import decode, from_pillow  # The decoders take a while to import, and arrays don't need them.
        from .images import as_picture

        picture = as_picture(decode(source) if is_path(source) else from_pillow(source))
        if picture.mask is not None and not picture.mask.any():
            raise ValueError("it holds nothing but its no-data value.")
    else:
        picture = Picture(as_channels_last(source, channel_axis))
    if mask is None:
        return picture
    if is_path(mask):
        from .masks import read_mask

        mask = read_mask(mask)
    selected = check_mask(mask, picture.pixels.shape[:2])
    if picture.mask is not None and not (selected := selected & picture.mask).any():
        raise ValueError("mask selects nothing but no-data values.")
    return picture._replace(mask=selected)


def picture_in_memory(image: Any, mask: Any, channel_axis: int | None) -> Picture:
    """As `load`, but a path is an error."""
    return load(image if is_pillow_image(image) else check_numbers(image, "image"), mask, channel_axis)


def as_channels_last(image: Any, channel_axis: int | None) -> Array:
    array = check_numbers(image, "image")
    if channel_axis is not None and array.ndim != 3:
        raise ValueError(f"With channel_axis, image must be 3-D, but it has shape {array.shape}.")
    if array.ndim not in (2, 3):
        raise ValueError(f"image must be 2-D, but has shape {array.shape}.")
    return array if channel_axis is None else np.moveaxis(array, channel_axis, -1)


def with_masks(images: Iterable[Any], masks: Iterable[Any] | None) -> Iterator[tuple[Any, Any]]:
    """Each image with its mask or None."""
    if is_path(images) or isinstance(images, bytes) or not isinstance(images, Iterable):
        raise TypeError(f"images must be an iterable of arrays or paths, not {images!r}. For one, pass [image].")
    if masks is None:
        return zip(by_position(images), itertools.repeat(None))
    if is_path(masks):
        raise TypeError("masks must be an iterable with a mask for each image, not a single path.")
    return _paired(by_position(images), by_position(masks))


def _paired(images: Iterable[Any], masks: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    missing = object()
    for position, (image, mask) in enumerate(itertools.zip_longest(images, masks, fillvalue=missing)):
        if mask is missing:
            raise ValueError(f"masks has only {position} items, but must have one for each image.")
        if image is missing:
            raise ValueError("masks has more items than images, but must have one for each image.")
        yield image, mask


def load_all(images: Iterable[Any], masks: Iterable[Any] | None) -> Iterator[tuple[Array, Array | None]]:
    """Each image and its mask, with files in grey."""
    for position, (source, mask) in enumerate(with_masks(images, masks)):
        with blaming(source_name(source, position)):
            picture = load(source, mask)
            image = picture.in_grey() if picture.is_decoded else picture.pixels
        yield image, picture.mask
