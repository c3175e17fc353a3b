"""Degrading images, to test descriptors.

Each function returns a new image of the input's dtype. `value_range` is the range of grey levels that the
noise may take. By default it is from black to white, so that 12-bit data gets 12-bit noise.
"""

import io
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._engine.pixels import round_to
from ._shared.types import Array
from ._shared.validation import (
    check_channels,
    check_flag,
    check_integer,
    check_number,
    check_numbers,
    finite_range,
    one_or_more,
)
from .io.depth import Depth

__all__ = [
    "default_value_range",
    "gaussian_blur",
    "gaussian_noise",
    "jpeg",
    "motion_blur",
    "random_impulse",
    "rescale",
    "rotate",
    "salt_and_pepper",
]

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
Range: TypeAlias = tuple[float, float]

_MAX_BLUR = 1000
_MAX_STREAK = 256
_SCALES = (1 / 16, 16)


def salt_and_pepper(image: ArrayLike, density: float, *, value_range: Range | None = None, rng: Seed = None) -> Array:
    """Set random pixels to either end of the range, equally often.

    Parameters
    ----------
    image : array_like
        The image. The channels of a colour image are hit independently.
    density : float
        The probability, from 0 to 1, that a pixel is hit.
    value_range : (float, float), optional
        The values of pepper and salt. See `default_value_range`.
    rng : int or numpy.random.Generator, optional
        A seed or a generator, for repeatable noise.

    Returns
    -------
    noisy : ndarray

    Examples
    --------
    >>> np.unique(salt_and_pepper(np.full((9, 9), 100, np.uint8), 0.5, rng=0))
    array([  0, 100, 255], dtype=uint8)
    """
    array, (low, high) = _check(image, value_range)
    hit, pepper = _draw_hits(_generator(rng), array.shape, density)
    # Arithmetic, because a random mask defeats the branch prediction of np.where.
    noisy = array * ~hit + array.dtype.type(low) * pepper + array.dtype.type(high) * (hit ^ pepper)
    return np.asarray(noisy, array.dtype)


def random_impulse(image: ArrayLike, density: float, *, value_range: Range | None = None, rng: Seed = None) -> Array:
    """Set random pixels to values drawn uniformly from the range.

    Parameters
    ----------
    image : array_like
        As in `salt_and_pepper`.
    density : float
        The probability, from 0 to 1, that a pixel is hit.
    value_range : (float, float), optional
        The least and the greatest value of an impulse. See `default_value_range`.
    rng : int or numpy.random.Generator, optional
        A seed or a generator, for repeatable noise.

    Returns
    -------
    noisy : ndarray

    Examples
    --------
    >>> noisy = random_impulse(np.zeros((100, 100)), 0.3, rng=0)
    >>> round(float((noisy > 0).mean()), 1)
    0.3
    """
    array, (low, high) = _check(image, value_range)
    generator = _generator(rng)
    hit = np.flatnonzero(_draw_hits(generator, array.shape, density)[0])
    noisy = array.copy()
    if array.dtype.kind == "f":
        noisy.reshape(-1)[hit] = generator.uniform(low, high, len(hit))
    else:
        noisy.reshape(-1)[hit] = generator.integers(low, high, len(hit), array.dtype.type, endpoint=True)
    return noisy


def gaussian_noise(
    image: ArrayLike,
    sigma: float | None = None,
    *,
    snr: float | None = None,
    value_range: Range | None = None,
    clip: bool = True,
    rng: Seed = None,
) -> Array:
    """Add white Gaussian noise.

    Parameters
    ----------
    image : array_like
        The image.
    sigma : float, optional
        The standard deviation, in the image's own grey levels.
    snr : float, optional
        In place of `sigma`, the ratio of ``mean(image²)`` to the noise's variance. It is not in decibels.
    value_range : (float, float), optional
        The range to clip to. See `default_value_range`.
    clip : bool, optional
        If False, the result is float, and is neither rounded nor clipped.
    rng : int or numpy.random.Generator, optional
        A seed or a generator, for repeatable noise.

    Returns
    -------
    noisy : ndarray

    Examples
    --------
    >>> round(float(gaussian_noise(np.full((200, 200), 128, np.uint8), 5, rng=0).std()))
    5
    """
    array, (low, high) = _check(image, value_range)
    if (sigma is None) == (snr is None):
        raise ValueError("Give either sigma or snr, and not both.")
    if sigma is None:
        sigma = math.sqrt(np.square(array, dtype=np.float64).mean() / check_number(snr, "snr", 1e-12))
    noisy = _generator(rng).standard_normal(array.shape)
    noisy *= check_number(sigma, "sigma", 0)
    noisy += array
    if not check_flag(clip, "clip"):
        return noisy.astype(array.dtype, copy=False) if array.dtype.kind == "f" else noisy
    if value_range is None and array.dtype != np.uint8:  # A few pixels may lie beyond black or white, and stay there.
        np.clip(noisy, np.minimum(array, low), np.maximum(array, high), out=noisy)
        low, high = min(low, array.min().item()), max(high, array.max().item())
    return round_to(noisy, array.dtype, low, high)


def gaussian_blur(image: ArrayLike, sigma: float, *, channel_axis: int | None = None) -> Array:
    """Blur with `scipy.ndimage.gaussian_filter`, in floating point, and round to the image's dtype.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image, or a 3-D one with `channel_axis`.
    sigma : float
        The standard deviation in pixels, up to 1000.
    channel_axis : int, optional
        The axis of the channels, which are blurred apart.

    Returns
    -------
    blurred : ndarray

    Examples
    --------
    >>> gaussian_blur(np.array([[0, 0, 100, 0, 0]], np.uint8), 1)
    array([[ 6, 24, 40, 24,  6]], dtype=uint8)
    """
    from scipy.ndimage import gaussian_filter

    sigma = check_number(sigma, "sigma", 0, _MAX_BLUR)
    return _filter_channels(image, channel_axis, lambda channel: gaussian_filter(channel, sigma, output=channel))


def motion_blur(
    image: ArrayLike, length: float, *, angle: float | None = None, channel_axis: int | None = None, rng: Seed = None
) -> Array:
    """Smear the image along a straight streak.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image, or a 3-D one with `channel_axis`.
    channel_axis : int, optional
        The axis of the channels.
    length : float
        The length of the streak in pixels, up to 256. 1 or less changes nothing.
    angle : float, optional
        Its direction in degrees, counter-clockwise from east. By default it is random.
    rng : int or numpy.random.Generator, optional
        A seed or a generator for that.

    Returns
    -------
    blurred : ndarray

    Examples
    --------
    >>> motion_blur(np.array([[0, 0, 90, 0, 0]], np.uint8), 3, angle=0)
    array([[ 0, 30, 30, 30,  0]], dtype=uint8)
    """
    from scipy.ndimage import correlate

    half = max(check_number(length, "length", 0, _MAX_STREAK) - 1, 0) / 2
    degrees = _generator(rng).uniform(0, 180) if angle is None else check_number(angle, "angle", -360, 360)
    steps, reach = np.linspace(-half, half, math.ceil(2 * half) + 1), math.ceil(half)
    # Each point of the streak is shared bilinearly among its four pixels.
    rows, columns = (
        np.maximum(1 - np.abs(steps[:, None] * component - np.arange(-reach, reach + 1)), 0)
        for component in (-math.sin(math.radians(degrees)), math.cos(math.radians(degrees)))
    )
    weights = rows.T @ columns / len(steps)
    return _filter_channels(image, channel_axis, lambda channel: correlate(channel, weights))


def rotate(image: ArrayLike, angle: float, *, channel_axis: int | None = None) -> Array:
    """Turn the image bilinearly, and keep the largest central part of its proportions that has no empty corners.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image, or a 3-D one with `channel_axis`.
    channel_axis : int, optional
        The axis of the channels.
    angle : float
        In degrees, counter-clockwise.

    Returns
    -------
    turned : ndarray

    Examples
    --------
    >>> rotate(np.zeros((100, 100), np.uint8), 45).shape
    (71, 71)
    """
    from scipy.ndimage import affine_transform

    radians = math.radians(check_number(angle, "angle", -360, 360))
    cosine, sine = round(math.cos(radians), 12), round(math.sin(radians), 12)
    turn = np.array([[cosine, sine], [-sine, cosine]])

    def turn_channel(channel: Array) -> Array:
        spans = np.maximum(np.array(channel.shape) - 1, 1e-9)
        kept = np.floor(spans * np.min(spans / (np.abs(turn) @ spans)) + 1e-9)
        shape = tuple(kept.astype(int) + 1)
        return affine_transform(channel, turn, spans / 2 - turn @ kept / 2, shape, order=1, mode="nearest")

    return _filter_channels(image, channel_axis, turn_channel)


def rescale(image: ArrayLike, factor: float | tuple[float, float], *, channel_axis: int | None = None) -> Array:
    """Magnify or shrink the image, with a Lanczos filter.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image, or a 3-D one with `channel_axis`.
    channel_axis : int, optional
        The axis of the channels.
    factor : float or (float, float)
        From 1/16 to 16. A pair, for the height and the width, gives a tilted view.

    Returns
    -------
    rescaled : ndarray

    Examples
    --------
    >>> rescale(np.zeros((100, 50), np.uint8), 0.8).shape
    (80, 40)
    """
    from PIL import Image

    factors = [check_number(each, "factor", *_SCALES) for each in one_or_more(factor, "factor", 2)]

    def resize(channel: Array) -> Array:
        height, width = max(round(len(channel) * factors[0]), 1), max(round(channel.shape[1] * factors[-1]), 1)
        low, span = channel.min(), np.ptp(channel) or 1  # Pillow has only single precision.
        picture = Image.fromarray(((channel - low) / span).astype(np.float32))
        return low + span * np.array(picture.resize((width, height), Image.Resampling.LANCZOS), np.float64)

    return _filter_channels(image, channel_axis, resize)


def jpeg(image: ArrayLike, quality: int, *, value_range: Range | None = None) -> Array:
    """Compress the image as an 8-bit JPEG, and read it back.

    Parameters
    ----------
    image : array_like
        A grey image, or one with its channels last. Three channels are compressed together, as RGB.
    quality : int
        From 1 to 100.
    value_range : (float, float), optional
        The values that become 0 and 255. See `default_value_range`.

    Returns
    -------
    compressed : ndarray

    Examples
    --------
    >>> np.unique(jpeg(np.full((16, 16), 128, np.uint8), 10))
    array([128], dtype=uint8)
    """
    from PIL import Image

    (array, (low, high)), quality = _check(image, value_range), check_integer(quality, "quality", 1, 100)
    channels = check_channels(array, -1 if array.ndim == 3 else None)
    if array.ndim == 3 and len(channels) != 3:
        return np.dstack([jpeg(channel, quality, value_range=(low, high)) for channel in channels])
    step = (high - low) / 255 or 1
    levels = round_to((array.astype(np.float64) - low) / step, np.dtype(np.uint8), 0, 255)
    file = io.BytesIO()
    Image.fromarray(levels).save(file, "JPEG", quality=quality)
    return round_to(low + step * np.array(Image.open(file), np.float64), array.dtype, low, high)


def _filter_channels(image: ArrayLike, channel_axis: int | None, function: Callable[[Array], Array]) -> Array:
    """Apply a function to a float64 copy of each channel, and round the result to the image's dtype and range."""
    channels = check_channels(image, channel_axis)
    filtered = []
    for channel in channels:
        low, high = finite_range(channel, "image")
        filtered.append(round_to(function(channel.astype(np.float64)), channel.dtype, low.item(), high.item()))
    return filtered[0] if channel_axis is None else np.stack(filtered, axis=channel_axis)


def default_value_range(image: ArrayLike) -> Range:
    """Tell the range of grey levels that noise takes in this image by default.

    Parameters
    ----------
    image : array_like

    Returns
    -------
    low, high : float
        Its :ref:`black and white <depth>`, such as (0, 255) for uint8. Signed data keep their own range.

    Examples
    --------
    >>> default_value_range(np.array([[100, 4000]], np.uint16))
    (0, 4095)
    """
    array = check_numbers(image, "image")
    if array.dtype.kind == "f":
        finite_range(array, "image")
    return Depth.of(np.atleast_2d(array)).value_range


def _check(image: ArrayLike, value_range: Any) -> tuple[Array, tuple[Any, Any]]:
    array = check_numbers(image, "image")
    if array.ndim == 0:
        raise ValueError("image must be an array, not a single number.")
    default = default_value_range(array)
    if value_range is None:
        return array, default
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range must be a pair, (low, high), not {value_range!r}.")
    if array.dtype.kind == "f":
        check: Any = check_number
        least, greatest = float(np.finfo(array.dtype).min), float(np.finfo(array.dtype).max)
    else:
        check = check_integer
        least, greatest = (0, 1) if array.dtype == bool else (np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)
    low = check(value_range[0], f"value_range[0], for {array.dtype},", least, greatest)
    return array, (low, check(value_range[1], f"value_range[1], for {array.dtype},", low, greatest))


def _generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a non-negative integer or a numpy Generator, not {rng!r}.") from error


def _draw_hits(generator: np.random.Generator, shape: tuple[int, ...], density: float) -> tuple[Array, Array]:
    """A random mask of this density, and a random half of it."""
    density, size = check_number(density, "density", 0, 1), math.prod(shape)
    # Drawing is the slow step, so each draw is shared out among pixels. Only rare noise needs fine shares.
    n_bytes = 2 if density > 0.02 else 4
    draws = generator.integers(0, 2**64, size * n_bytes // 8 + 1, np.uint64).view(f"u{n_bytes}")[:size].reshape(shape)
    limit = round(density * 256**n_bytes)
    return draws < limit, draws < limit // 2
