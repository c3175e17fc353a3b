"""From what a file stores to a label for each pixel."""

import os

import numpy as np

from .._shared.types import Array, PathLike
from .decoding import RefusalError, Stored, decode, is_stack
from .stacks import read_volume


def read_labels(path: PathLike) -> Array:
    """Read a label image, a stack of them, or scribbles, from a file.

    Parameters
    ----------
    path : path

    Returns
    -------
    labels : ndarray of int
        The stored values, and of a palette image its indices. In an RGB file each colour is a label, numbered in the
        order of their values. Black, transparent and no-data pixels are 0.

    Raises
    ------
    ValueError
        If the file is lossy, or holds negative or fractional values. The message names it.
    """
    stored = Stored(read_volume(path).values[..., None]) if is_stack(path) else decode(path)
    try:
        return as_label_image(stored)
    except RefusalError as error:
        raise ValueError(f"{os.fspath(path)}: it is no label image, since {error}. Save it as PNG or TIFF.") from None


def as_label_image(stored: Stored) -> Array:
    if stored.is_lossy:
        raise RefusalError("its format is lossy")
    values = stored.samples
    if stored.no_data is not None:
        values = np.where(np.isnan(values) | (values == stored.no_data), 0, values)
    if stored.alpha is not None and stored.palette is None:
        values = values * (stored.alpha[..., None] > 0)
    if values.min() < 0 or (values.dtype.kind == "f" and not (values % 1 == 0).all()):
        raise RefusalError("its values are not all whole numbers from 0")
    if (values == values[..., :1]).all():
        return values[..., 0] if values.dtype.kind in "iu" else values[..., 0].astype(np.int64)
    channels = tuple(np.moveaxis(values.astype(np.intp), -1, 0))
    codes = np.ravel_multi_index(channels, [int(values.max()) + 1] * len(channels))
    return np.searchsorted(np.union1d(codes, 0), codes)
