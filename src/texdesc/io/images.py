"""From what a file stores to the image that it means."""

import os
from typing import Any

import numpy as np
from PIL import Image

from .._shared.errors import blaming
from .._shared.types import Array, PathLike
from .._shared.validation import check_integer
from .decoding import decode, from_pillow
from .picture import Picture
from .stored import Stored, one_channel

_DISPLAY_TABLE_SIZE = 256
_BEND = 2  # Rounding bends a straight ramp of colours by this much.


def read_image(path: PathLike, *, channel_axis: int | None = None, series: int | None = None) -> Array:
    """Read an image file, upright and at its full depth. :doc:`/files` lists the formats and the rules.

    Parameters
    ----------
    path : path
        A file with one image of at most 175 million pixels. Thumbnails and pyramid levels are passed over.
    channel_axis : int, optional
        Keep the colour and any further bands, with the channels on this axis. A grey file then gives three equal
        channels. By default, colour becomes grey with the weights of `skimage.color.rgb2gray`. Alpha is always dropped.
    series : int, optional
        Which scene to take, from 0. It is needed if a TIFF file has several.

    Returns
    -------
    image : ndarray
        In the file's own dtype. No-data values are left in. To have them masked, pass the path to `describe`.

    Raises
    ------
    ValueError
        If the file is damaged, too large, or a stack of several images. The message names it.
    """
    picture = as_picture(decode(path, None if series is None else check_integer(series, "series", 0)))
    if channel_axis is not None:
        return np.moveaxis(picture.with_channels().pixels, -1, channel_axis)
    with blaming(os.fspath(path)):
        return picture.in_grey().pixels


def decode_picture(source: Any, channel: int | None = None) -> Picture:
    """The picture in a file or in a Pillow image, or one channel of it."""
    picture = as_picture(from_pillow(source) if isinstance(source, Image.Image) else decode(source))
    return picture if channel is None else Picture(one_channel(np.atleast_3d(picture.pixels), channel), picture.mask)


def as_picture(stored: Stored) -> Picture:
    samples, is_rgb = stored.samples, stored.is_rgb
    if stored.palette is not None:
        indices = samples[..., 0].astype(np.uint8) if samples.dtype == bool else samples[..., 0]
        is_grey = bool((stored.palette == stored.palette[:, :1]).all())
        if not (stored.is_measured or (is_display_table(stored.palette) and not is_grey)):
            samples, is_rgb = stored.palette[:, : 1 if is_grey else 3].take(indices, axis=0, mode="clip"), not is_grey
    elif stored.white_is_zero and not stored.is_measured:
        samples = _inverted(samples, stored.white_is_zero)
    samples = samples * np.uint8(255) if samples.dtype == bool else samples
    return Picture(samples if samples.shape[-1] > 1 else np.ascontiguousarray(samples[..., 0]), stored.has_data, is_rgb)


def is_display_table(palette: Array) -> bool:
    """Whether a palette is a long smooth ramp, which only colours the values, and not a picture's own colours."""
    colors = palette.astype(np.int64) >> 8 * (palette.itemsize - 1)
    if len(colors) < _DISPLAY_TABLE_SIZE or np.ptp(colors, axis=0).max() < 128:
        return False
    is_straight = np.abs(np.diff(colors, 2, axis=0)).max(axis=1) <= _BEND
    is_moving = np.diff(colors, axis=0).any(axis=1)  # An unused end of a palette is straight too.
    return bool(is_straight.mean() > 0.9 and is_moving.mean() > 0.5)


def _inverted(samples: Array, n_bits: int) -> Array:
    if samples.dtype.kind == "u":
        return (2**n_bits - 1) - samples
    return -samples if samples.dtype.kind == "f" else ~samples
