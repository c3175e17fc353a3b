"""From what a file stores to the region that it selects."""

import numpy as np

from .._shared.types import Array, PathLike
from .decoding import decode_any, name_of
from .images import as_picture, is_display_table
from .stored import RefusalError, Stored

_LEAST_LOSSY_WHITE = 32  # Below this, compression drowns the difference between selected and not.
_DOUBTFUL = (0.15, 0.85)  # Of that white. An edge passes through these levels, but no area should lie in them.
_AREA = np.ones((5, 5), bool)


def read_mask(path: PathLike) -> Array:
    """Read a mask from an image file or a TIFF stack.

    Parameters
    ----------
    path : path

    Returns
    -------
    mask : ndarray of bool
        True wherever the stored value is not 0, however the file displays it. A mask may also be held in alpha.
        In a lossy file, True means more than half of its white.

    Raises
    ------
    ValueError
        If the file could mean more than one region. The message names it and the cause.
    """
    stored = decode_any(path)
    try:
        return stored.as_slices(np.ascontiguousarray(as_mask(stored)))
    except RefusalError as error:
        advice = "Save it as a grey PNG or TIFF that is 0 outside the region."
        raise ValueError(f"{name_of(path)}: it is ambiguous as a mask, since {error}. {advice}") from None


def as_mask(stored: Stored) -> Array:
    if stored.alpha is not None and np.ptp(stored.alpha) > 0:
        is_opaque = _threshold(stored.alpha) if stored.is_lossy else stored.alpha != 0
        is_marked = as_picture(stored).with_channels().pixels[is_opaque].any(axis=-1)
        if is_marked.any() and not is_marked.all():
            raise RefusalError("it is partly transparent, and the rest is partly black")
        return is_opaque
    if stored.palette is not None:
        return _from_palette(stored, stored.palette)
    if stored.is_lossy:
        return _threshold(as_picture(stored._replace(white_is_zero=None)).in_grey().pixels)
    selected = np.asarray(np.nan_to_num(stored.samples).any(axis=-1))
    if stored.has_data is not None:
        selected &= stored.has_data
    if stored.is_rgb and selected.all() and np.ptp(stored.samples, axis=(0, 1)).any():
        raise RefusalError("it has several colours, and none is black")
    return selected


def _from_palette(stored: Stored, palette: Array) -> Array:
    indices = stored.samples[..., 0].astype(np.uint16)
    if stored.is_measured or is_display_table(palette):
        return indices != 0
    is_black = ~palette.any(axis=1).take(indices, mode="clip")
    if indices.all():  # A program that chose the palette put the background anywhere.
        if not is_black.any() and np.ptp(indices):
            raise RefusalError("it has neither index 0 nor black")
        return ~is_black
    if palette[0].any() and is_black.any():
        raise RefusalError("its palette has black at another index than 0")
    return indices != 0


def _threshold(levels: Array) -> Array:
    """The region of a mask that compression may have blurred."""
    from scipy.ndimage import binary_erosion

    # Compression leaves levels between the true ones and rings beside them, which a lossless file has not.
    if len(np.unique(levels)) <= 2 and not levels.all():
        return levels != 0
    white = np.median(levels[levels >= levels.max() / 2])
    if white < _LEAST_LOSSY_WHITE:
        raise RefusalError("its format is lossy, and its levels are too close together")
    if binary_erosion((levels > _DOUBTFUL[0] * white) & (levels < _DOUBTFUL[1] * white), _AREA).any():
        raise RefusalError("its format is lossy, and it has more than two levels")
    return levels > white / 2
