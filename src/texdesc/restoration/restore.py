"""The repair stages, as a function for users."""

import numpy as np
from numpy.typing import ArrayLike

from .._pixels import as_pixels, round_to
from .._validation import Array, check_channels
from .levels import Scale
from .repair import remove_salt_and_pepper, repair


def restore(image: ArrayLike, *, channel_axis: int | None = None, workers: int | None = None) -> Array:
    """Repair an image, as the ``"robust"`` descriptor does before it measures anything.

    Salt and pepper, dead lines and small hot or no-data patches are interpolated from the pixels around them.
    If other spikes remain, each pixel moves towards what its neighbours predict, as far as it is likely to be one.

    Whatever depends on its neighbours is texture, and stays: saturation, grids, hatching and halftones. So do
    photon counts, Gaussian noise and blur. Frames and other parts that are too thick to interpolate stay as well,
    although `describe` leaves them out.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype, or a 3-D one with `channel_axis`.
    channel_axis : int, optional
        The axis of the channels, which are repaired apart.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    restored : ndarray
        In the image's shape, dtype and units.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from texdesc.noise import salt_and_pepper
    >>> restored = restore(salt_and_pepper(brick(), 0.5, rng=0))
    >>> bool(np.abs(restored.astype(int) - brick()).mean() < 2)
    True
    """
    channels = [_restore_channel(channel, workers) for channel in check_channels(image, channel_axis)]
    return channels[0] if channel_axis is None else np.stack(channels, axis=channel_axis)


def _restore_channel(image: Array, workers: int | None) -> Array:
    pixels = as_pixels(image, rescale=False, shift=False).values
    scale = Scale.of(pixels)
    values = scale.standardise(pixels)
    repaired, left_out = repair(values, np.ones(image.shape, bool), workers)
    if repaired is values:
        return image.copy()
    if left_out is not None:
        repaired = np.where(left_out > 0, remove_salt_and_pepper(values, workers), repaired)
    in_units = scale.offset + scale.gain * repaired.astype(np.float64)
    restored = round_to(in_units, image.dtype, image.min().item(), image.max().item())
    np.copyto(restored, image, where=repaired == values)  # Single precision must not touch the other pixels.
    return restored
