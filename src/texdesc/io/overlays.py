"""Pictures of results for people to look at: label images, and labels or scores laid over their image."""

import colorsys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from .._shared.types import Array
from .labels import colors_of_labels
from .picture import Picture
from .writing import replacing

# Okabe and Ito's colours, which most colour-blind people can tell apart. Further ones are a golden angle apart in hue.
_FIRST_COLORS = ("E69F00", "56B4E9", "009E73", "F0E442", "CC79A7", "0072B2", "D55E00")
PALETTE = np.array(
    [
        (0, 0, 0),
        *(tuple(bytes.fromhex(code)) for code in _FIRST_COLORS),
        *(np.multiply(colorsys.hsv_to_rgb(0.382 * i % 1, 0.5 + 0.25 * (i % 3), 0.95), 255) for i in range(248)),
    ],
    np.uint8,
)
_TINT = 0.35
_RED, _BLUE, _YELLOW, _WHITE = (255, 0, 0), (0, 110, 255), (255, 255, 0), (255, 255, 255)
_NEAR_MISS, _HOT = 0.3, 3  # The scores, in thresholds, at which the blue begins and the red is full.
_FAINTEST_RED, _DEEPEST_TINT = 0.3, 0.55


def write_labels(path: Path, labels: Array) -> None:
    """A PNG whose values are the labels. Up to 255, a palette gives each a colour. Labels of colours become those."""
    if labels.max() >= 2**16:
        if (rgb := colors_of_labels(labels)) is None:
            raise ValueError(f"{path}: a PNG file holds labels up to 65,535, and one is {labels.max()}.")
        return _write(path, Image.fromarray(rgb))
    picture = Image.fromarray(labels.astype(np.uint8 if labels.max() < len(PALETTE) else np.uint16))
    if picture.mode == "L":
        picture.putpalette(PALETTE.tobytes())
    _write(path, picture)


def write_label_overlay(path: Path, picture: Picture, labels: Array) -> None:
    """The image with each region tinted, and white borders."""
    colors = PALETTE[(labels - 1) % (len(PALETTE) - 1) + 1]
    rgb = _tinted(_displayed(picture), colors, (labels > 0) * np.float32(_TINT))
    rgb[_borders(labels)] = _WHITE
    _write(path, Image.fromarray(rgb))


def write_score_overlay(path: Path, picture: Picture, scores: Array) -> None:
    """The image, blue where the score nears 1, and red with a yellow line around it where it exceeds that."""
    strengths = np.interp(
        scores, (_NEAR_MISS, 1, np.nextafter(1, 2), _HOT), (0, _DEEPEST_TINT, _FAINTEST_RED, _DEEPEST_TINT)
    )
    rgb = _tinted(_displayed(picture), np.where(scores[..., None] > 1, _RED, _BLUE), strengths)
    rgb[_borders(ndimage.maximum_filter(scores > 1, 9))] = _YELLOW  # At a distance, so that it hides nothing.
    _write(path, Image.fromarray(rgb))


def _displayed(picture: Picture) -> Array:
    """As 8-bit RGB, stretched if it has another depth."""
    rgb = picture.as_rgb().with_channels().pixels
    if rgb.dtype == np.uint8:
        return rgb
    values = rgb if picture.mask is None else rgb[picture.mask]
    low, high = np.quantile(values[np.isfinite(values)], (0.001, 0.999))
    return (np.nan_to_num((rgb - low) / (high - low or 1)).clip(0, 1) * 255).astype(np.uint8)


def _tinted(rgb: Array, colors: Array, strengths: Array) -> Array:
    return (rgb + strengths[..., None] * (colors.astype(np.float32) - rgb)).astype(np.uint8)


def _borders(labels: Array) -> Array:
    return np.asarray(ndimage.maximum_filter(labels, 3) != ndimage.minimum_filter(labels, 3))


def _write(path: Path, picture: Image.Image) -> None:
    with replacing(path) as temporary:
        picture.save(temporary, "PNG", compress_level=1)
