"""From what a file stores to a label for each pixel."""

from typing import Any

import numpy as np

from .._shared.types import Array, PathLike
from .decoding import decode_any, name_of
from .images import is_display_table
from .stored import RefusalError, Stored

#: The label of a colour is this plus its hexadecimal code, unless it is grey or one of the pencils.
_FIRST_COLOR = 2**24
_PENCILS = {0x0000FF: 1, 0x00FF00: 2, 0xFF0000: 3, 0x00FFFF: 4, 0xFF00FF: 5, 0xFFFF00: 6, 0x000000: 7}


def read_labels(path: PathLike) -> Array:
    """Read a label image, a stack of them, or scribbles, from a file.

    Parameters
    ----------
    path : path

    Returns
    -------
    labels : ndarray of int
        The stored values, and of a palette image its indices. Transparent and no-data pixels are 0. In an RGB file each
        colour is a label, and :ref:`the same one in every file <colours-as-labels>`.

    Raises
    ------
    ValueError
        If the file is lossy, or holds negative or fractional values. The message names it.
    """
    stored = decode_any(path)
    try:
        return stored.as_slices(_as_label_image(stored))
    except RefusalError as error:
        raise ValueError(f"{name_of(path)}: it is no label image, since {error}. Save it as PNG or TIFF.") from None


def _as_label_image(stored: Stored) -> Array:
    if stored.is_lossy:
        raise RefusalError("its format is lossy")
    values = stored.samples if stored.has_data is None else np.where(stored.has_data[..., None], stored.samples, 0)
    if values.min() < 0 or (values.dtype.kind == "f" and not (values % 1 == 0).all()):
        raise RefusalError("its values are not all whole numbers from 0")
    values = values if values.dtype.kind in "iu" else values.astype(np.int64)
    has_colors = stored.palette is not None and not (stored.is_measured or is_display_table(stored.palette))
    shown = stored.palette.take(values[..., 0], axis=0, mode="clip") if has_colors else values  # type: ignore[union-attr]

    is_clear = np.zeros(values.shape[:2], bool) if stored.alpha is None else stored.alpha == 0
    is_black = ~shown.any(axis=-1) & ~is_clear
    # On a layer that is more transparent than black, black is a pencil.
    is_layer = np.count_nonzero(is_clear) > np.count_nonzero(is_black)
    is_background = is_clear if is_layer else is_clear | is_black
    if has_colors:
        # A program that chose the palette put the background at any index, and then only the colours mean anything.
        if not (is_background.mean() > 0.5 and np.any((values[..., 0] == 0) & ~is_background)):
            return values[..., 0] * ~is_clear
    elif not (is_layer and is_black.any()) and (values == values[..., :1]).all():
        return values[..., 0] * ~is_clear
    return _labels_of_colors(shown, is_background)


def _labels_of_colors(colors: Array, is_background: Array) -> Array:
    if colors.shape[-1] not in (1, 3):
        raise RefusalError(f"it has {colors.shape[-1]} channels")
    if colors.max() > 255:
        if (colors % 257).any():
            raise RefusalError("its colours have more than 8 bits")
        colors = colors // 257
    red, green, blue = np.moveaxis(np.broadcast_to(colors, (*colors.shape[:2], 3)).astype(np.int32), -1, 0)
    codes, indices = np.unique(np.where(is_background, -1, red << 16 | green << 8 | blue), return_inverse=True)
    labels = [0 if code < 0 else _label_of_color(code) for code in codes.tolist()]
    if len(set(labels)) < len(labels):
        raise RefusalError("it has both pure colours and greys that are nearly black")
    return np.array(labels, np.int32)[indices].reshape(is_background.shape)


def _label_of_color(code: int) -> int:
    level, remainder = divmod(code, 0x010101)
    return _PENCILS.get(code, _FIRST_COLOR + code if remainder else level)


def colors_of_labels(labels: Array) -> Any:
    """The RGB image that `read_labels` reads as these labels, or None if some are those of no colour."""
    distinct, indices = np.unique(labels, return_inverse=True)
    pencils = {label: code for code, label in _PENCILS.items() if code}
    codes = [pencils.get(each, each * 0x010101 if each < 256 else each - _FIRST_COLOR) for each in distinct.tolist()]
    if not all(0 <= code < _FIRST_COLOR for code in codes):
        return None
    return np.array([list(code.to_bytes(3)) for code in codes], np.uint8)[indices.reshape(labels.shape)]
