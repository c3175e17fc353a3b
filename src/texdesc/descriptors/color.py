"""The colours of an image, which the texture descriptors cannot see."""

from dataclasses import dataclass

import numpy as np

from .._engine.fields import Part
from .._kernels.color import CHROMA_BINS, LIGHTNESS_BINS, count_colors
from .._shared.types import Array
from .._shared.validation import check_number, finite_range
from .base import name_bins
from .whole import WholeImage

_OVERSHOOT = 1.5  # Noise and sharpening take floats somewhat beyond their white.
_PIXELS_AT_ONCE = 2**16

_PARTS = (Part("", {"red": CHROMA_BINS, "blue": CHROMA_BINS}), Part("", {"lightness": LIGHTNESS_BINS}))


@dataclass
class Color(WholeImage):
    """Soft histograms of hue and of lightness, with equal weight. Join it to a texture, as in ``"robust+color"``.

    The first has 12×12 bins for the ratios of red and of blue to green, and the second has 16. Each pixel is shared
    among the nearest bins, so the vector changes smoothly with the colours.

    It gets the image in colour even without `channel_axis`, while the descriptors that it is joined to get it in grey.
    A grey image has only a lightness. More than three bands are averaged into three, after dropping an opaque alpha.

    Parameters
    ----------
    white : float, optional
        The value of white. By default, :ref:`that of the image <depth>`.
    """

    white: float | None = None

    name = "color"
    sees_color = True
    needs_color = True

    @property
    def needs_white(self) -> bool:
        return self.white is None

    def check(self) -> None:
        if self.white is not None and check_number(self.white, "white", 0) == 0:
            raise ValueError("white must be more than 0.")

    def apply(self, image: Array, mask: Array | None) -> Array:
        bands = np.atleast_3d(image)
        pixels = bands.reshape(-1, bands.shape[-1]) if mask is None else bands[mask]
        if pixels.dtype.kind == "f":
            finite_range(pixels, "image")
        pixels = np.broadcast_to(pixels, (len(pixels), 3))
        chroma, lightness = np.zeros((CHROMA_BINS, CHROMA_BINS)), np.zeros(LIGHTNESS_BINS)
        for start in range(0, len(pixels), _PIXELS_AT_ONCE):
            channels = np.array(pixels[start : start + _PIXELS_AT_ONCE].T, np.float64, order="C")
            channels /= np.float64(self.white)
            count_colors(channels.clip(0, _OVERSHOOT, out=channels).astype(np.float32), chroma, lightness)
        return np.append(chroma, lightness) / (2 * len(pixels))

    def feature_names(self) -> list[str]:
        return [name for part in _PARTS for name in name_bins(self.name, [part])]
