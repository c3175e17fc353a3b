"""NGF: the normalised responses of four ring-shaped Gabor filters."""

import math
from dataclasses import dataclass

import numpy as np

from .._engine.masks import mirrored_crop
from .._shared.types import Array
from .._shared.validation import finite_range
from .whole import WholeImage

_STEP = 4 ** (1 / 3)  # From one filter to the next.
_FREQUENCIES = 2 * _STEP ** np.arange(4) / 16  # 2, 3.17, 5.04 and 8 cycles in 16 pixels.
_HALF_WIDTHS = _FREQUENCIES * (_STEP - 1) / (_STEP + 1)  # Neighbours then cross at half height.
_LEAST_EXPONENT = -30  # Far smaller gains would give subnormal floats, which are slow.


@dataclass
class NGF(WholeImage):
    """Normalised Gabor features (Liao, Law and Chung, IEEE TIP 18, 2009), which their paper joins to `DLBP`.

    They are the mean magnitudes under four ring-shaped filters, at periods from 8 pixels to 2, divided by their sum.
    The definition is :ref:`partly inferred <inferred>`.
    """

    name = "ngf"
    nanoseconds_a_pixel = 50.0

    def apply(self, image: Array, mask: Array | None) -> Array:
        from scipy import fft

        image, mask = (image, None) if mask is None else mirrored_crop(image, mask)
        low, high = map(float, finite_range(image, "image"))
        if low == high:
            return np.full(len(_FREQUENCIES), 1 / len(_FREQUENCIES))
        # The cosine transform filters the image as if it were mirrored beyond its edges.
        values = (image / np.float64(2) - low / 2) / (high / 2 - low / 2)
        spectrum = fft.dctn((values - values.mean()).astype(np.float32))
        rows, columns = (np.arange(side, dtype=np.float32) / (2 * side) for side in image.shape)
        frequencies, magnitudes = np.sqrt(rows[:, None] ** 2 + columns**2), []
        for center, half_width in zip(_FREQUENCIES.tolist(), _HALF_WIDTHS.tolist(), strict=True):
            exponents = -math.log(2) * np.square((frequencies - center) / half_width)
            response = np.abs(fft.idctn(spectrum * np.exp(exponents.clip(_LEAST_EXPONENT))))
            magnitudes.append((response if mask is None else response[mask]).mean(dtype=np.float64))
        return np.array(magnitudes) / sum(magnitudes)

    def feature_names(self) -> list[str]:
        return [f"ngf_period{1 / frequency:.0f}" for frequency in _FREQUENCIES]
