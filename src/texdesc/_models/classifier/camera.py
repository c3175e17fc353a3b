"""What a camera and a lamp do to a picture. Each change takes pixels, a level and a `Setting`."""

import numpy as np

from ... import noise
from ..._engine.pixels import round_to
from ..._shared.types import Array
from ...evaluation.degradations import Setting

# These are our guesses at the range of ordinary photographs.
_EDGE_WIDTHS = (0.03, 0.2)  # Of a shadow, as a share of the image's side.
_EDGE_OFFSET = 0.2  # From the image's centre, likewise.
_TINT = 0.25  # Beside the change of warmth.
_SHARPENING_SIGMAS = (0.8, 2)


def expose(pixels: Array, gains: Array | float, setting: Setting) -> Array:
    """With so many times the light, which may differ from pixel to pixel or from channel to channel."""
    black, white = setting.value_range
    lit = black + (np.atleast_3d(pixels) - np.float64(black)) * gains
    return round_to(lit, pixels.dtype, black, white).reshape(pixels.shape)


def white_balance(pixels: Array, warmth: float, setting: Setting) -> Array:
    """With this share more of the first channel and less of the last, and a slight random tint."""
    n_channels = np.atleast_3d(pixels).shape[-1]
    return expose(
        pixels, 1 + warmth * (np.linspace(1, -1, n_channels) + setting.rng.normal(0, _TINT, n_channels)), setting
    )


def lamp(pixels: Array, nearness: float, setting: Setting) -> Array:
    """Lit from above a random point. `nearness` is the image's side over the lamp's height."""
    (rows, columns), (top, left) = _from_centre(pixels), setting.rng.uniform(-0.5, 0.5, 2)
    squared_slant = nearness**2 * ((rows - top) ** 2 + (columns - left) ** 2)
    return expose(pixels, (1 + squared_slant) ** -1.5, setting)


def shadow(pixels: Array, share_of_light: float, setting: Setting) -> Array:
    """With only this share of the light beyond a straight, soft edge."""
    (rows, columns), rng = _from_centre(pixels), setting.rng
    angle = rng.uniform(0, 2 * np.pi)
    beyond = rows * np.sin(angle) + columns * np.cos(angle) - rng.uniform(-_EDGE_OFFSET, _EDGE_OFFSET)
    is_shaded = np.clip(0.5 + beyond / rng.uniform(*_EDGE_WIDTHS), 0, 1)
    return expose(pixels, 1 - (1 - share_of_light) * is_shaded, setting)


def sharpen(pixels: Array, amount: float, setting: Setting) -> Array:
    """By unsharp masking."""
    values, sigma = pixels.astype(np.float64), setting.rng.uniform(*_SHARPENING_SIGMAS)
    detail = values - noise.gaussian_blur(values, sigma, channel_axis=setting.channel_axis)
    return round_to(values + amount * detail, pixels.dtype, *setting.value_range)


def _from_centre(pixels: Array) -> tuple[Array, Array]:
    """The row and the column of each pixel, in sides of the image, in shapes that broadcast against channels."""
    rows, columns = ((np.arange(side) - side / 2) / max(pixels.shape[:2]) for side in pixels.shape[:2])
    return rows[:, None, None], columns[:, None]
