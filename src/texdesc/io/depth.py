"""The one policy for the levels of black and white, of an image and of a collection. `docs/files.md` states it.

A dtype does not tell them, since 10 to 16 bits all come as uint16. So they are read from the bulk of the values.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._shared.types import Array

_BITS = (8, 10, 12, 14, 16)
_WHITES = tuple(2**bits - 1 for bits in _BITS)
#: The steps between the levels of a picture that was stored deeper than it is, by shifting or by stretching.
_WHOLE_STEPS = (*(2 ** (bits - 8) for bits in _BITS[:0:-1]), *(white / 255 for white in _WHITES[:0:-1]), 1)
_FRACTIONAL_STEPS = tuple(1 / white for white in _WHITES)

_SAMPLE_SIDE = 128
_TAIL = 0.01  # The share of the pixels, at each end, that lie outside the bulk.
_FENCE = 1.5  # A value further outside the bulk than this many of its widths is an outlier, by Tukey's rule.
_OVERSHOOT = 1.5  # Noise and sharpening take floats beyond white by up to this factor,
_UNDERSHOOT = 0.25  # and below black by up to this share of the brightest.
_LEAST_OF_8_BITS = 16  # Fractional values that stay below this are measurements, and not levels.

_VALUES_FOR_STEP = 64
_SHARE_ON_STEPS = 0.75
_BITS_OF_EVIDENCE = 12  # A few values may be multiples of a step by chance.

_IMAGE_TAIL = 0.1  # The share of a collection's images, at each end, that do not set its range.
_PEDESTAL = 16  # Values that span less than white over this lie on a pedestal, as do any that would fit a byte.
_DIMMER, _BRIGHTER = 4, 2  # How far beyond a collection's images another of the same depth may lie.


def sample_of(pixels: Any, mask: Any = None) -> Array:
    """An even sample of the pixels that count, along the first axis. A lazy array is read to take it."""
    if mask is not None and isinstance(pixels, np.ndarray):
        counted = pixels[mask]
        return counted[:: len(counted) // _SAMPLE_SIDE**2 | 1]
    # An odd stride keeps step with no pattern of two, such as a Bayer mosaic.
    stride = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1]) / _SAMPLE_SIDE) | 1
    sample = np.asarray(pixels[::stride, ::stride])
    if mask is not None and (selected := np.asarray(mask[::stride, ::stride]) != 0).any():
        return sample[selected]
    return sample.reshape(-1, *sample.shape[2:])


class Depth(NamedTuple):
    """What the values of one image tell of the scale that they are on."""

    white: float
    step: float  # Between its levels, or 0 if they are continuous.
    is_certain: bool  # If not, it may be a dark image of a greater depth.
    bulk: tuple[float, float]
    value_range: tuple[float, float]  # From black to white. For signed data and the like, their own range.

    @property
    def has_8_bits(self) -> bool:
        """Whether it is an 8-bit picture, or a copy of one in other units."""
        return math.isclose(self.white, 255 * self.step)

    @classmethod
    def of(cls, pixels: Any, mask: Any = None) -> "Depth":
        if pixels.dtype in (np.uint8, bool):
            return _BYTES if pixels.dtype == np.uint8 else _BOOLEANS
        # For narrow integers, NumPy's stable sort is a radix sort.
        values = np.sort(sample_of(pixels, mask), axis=None, kind="stable" if pixels.dtype.itemsize <= 2 else None)
        if not len(values := values[np.isfinite(values)]):
            return _BOOLEANS
        n_in_tail = int(_TAIL * len(values))
        low, high = values[n_in_tail].item(), values[-1 - n_in_tail].item()
        peak = max(high, -low)
        is_fraction = values.dtype.kind == "f" and peak <= _OVERSHOOT
        step = _find_step(values, _FRACTIONAL_STEPS if is_fraction else _WHOLE_STEPS)

        is_stretched = step > 1 and peak <= round(255 * step)
        white = 1 if is_fraction else round(255 * step) if is_stretched else _least_white(peak, step)
        is_measurement = not (is_fraction or step) and high < _LEAST_OF_8_BITS
        if is_measurement or low < -_UNDERSHOOT * high or white > _WHITES[-1]:
            reach = _FENCE * (high - low) or math.inf
            inliers = values[(values >= np.float64(low - reach)) & (values <= np.float64(high + reach))]
            return cls(white, step, False, (low, high), (inliers[0].item(), inliers[-1].item()))
        greatest = float(np.finfo(values.dtype).max) if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        return cls(white, step, is_fraction or is_stretched, (low, high), (0, min(white, greatest)))


_BYTES, _BOOLEANS = Depth(255, 1, True, (0, 255), (0, 255)), Depth(1, 1, True, (0, 1), (0, 1))


def _least_white(peak: float, step: float) -> float:
    """The white of the least usual depth that holds this value. Beyond 16 bits, the value itself."""
    allowance = 1 if step else _OVERSHOOT
    return next((white for white in _WHITES if peak <= allowance * white), peak)


def _find_step(values: Array, candidates: Sequence[float]) -> float:
    """The first candidate of which most of the distinct values are multiples, or else 0. The values are sorted."""
    distinct = values[1:][values[1:] > values[:-1]]
    distinct = np.append(values[0], distinct[:: len(distinct) // _VALUES_FOR_STEP | 1]).astype(np.float64)
    if not len(distinct := distinct[distinct > 0]):
        return candidates[-1]
    steps = np.array(candidates)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        multiples = np.rint(distinct / steps)
        # Stretching rounds to whole numbers, and dividing rounds to floats.
        is_on_step = (multiples > 0) & (np.abs(distinct - multiples * steps) <= np.where(steps > 1, 0.5, steps / 100))
    for step, n_on_step in zip(candidates, is_on_step.sum(axis=1).tolist(), strict=True):
        is_beyond_chance = step <= 1 or n_on_step * math.log2(step) > _BITS_OF_EVIDENCE
        if n_on_step >= _SHARE_ON_STEPS * len(distinct) and is_beyond_chance:
            return step
    return 0


class CommonDepth(NamedTuple):
    """The depth of most images of a collection, which settles that of the doubtful ones. A model keeps it."""

    white: float
    dtype: str  # Empty if it is not known.
    dimmest: float  # The least top of a bulk among its images. It is infinite if their depth was certain.
    value_range: tuple[float, float]

    @classmethod
    def of(cls, images: Sequence[tuple[np.dtype, Depth]]) -> "CommonDepth":
        kinds = [(dtype.name, depth.is_certain and depth.white) for dtype, depth in images]
        ((commonest, _),) = Counter(kinds).most_common(1)
        depths = [depth for (_, depth), kind in zip(images, kinds, strict=True) if kind == commonest]
        dtype, is_certain = commonest

        def extent(pairs: list[tuple[float, float]]) -> tuple[float, float]:
            lows, highs = map(sorted, zip(*pairs, strict=True))
            n_in_tail = round(_IMAGE_TAIL * len(pairs))
            return lows[n_in_tail], highs[-1 - n_in_tail]

        _, white = extent([(0, each.white) for each in depths])
        (low, high), value_range = extent([each.bulk for each in depths]), extent([each.value_range for each in depths])
        is_deep = 2 * sum(each.has_8_bits for each in depths) <= len(depths)
        span = high - low
        is_narrow = _PEDESTAL * span <= white or (depths[0].step == 1 and span <= min(255, low))
        if is_deep and low > 0 and span > 0 and is_narrow:
            margin = span // 4 if depths[0].step >= 1 else span / 4  # For the tails.
            value_range = low - margin, min(high + margin, value_range[1])
        return cls(white, dtype, math.inf if is_certain else min(each.bulk[1] for each in depths), value_range)

    def settle(self, depth: Depth, *, must_know: bool = False) -> Depth:
        """The depth of an image that comes with these. If it stays in doubt, `must_know` makes that an error."""
        if depth.is_certain:
            is_alike = depth.white == self.white and not depth.has_8_bits
            return depth._replace(value_range=self.value_range) if is_alike else depth
        peak = depth.bulk[1]
        if min(self.dimmest, self.dimmest / _DIMMER) <= peak <= _BRIGHTER * self.white:
            return depth._replace(white=self.white, value_range=self.value_range)
        if must_know and depth.white in _WHITES[1:-1]:
            raise ValueError(
                f"its values reach {peak:g}, so its white may be {depth.white} or more, and the training images had "
                f"{self.white:g}. Pass image / white, as floats from 0 to 1, or save it at the training images' depth."
            )
        return depth

    def to_arrays(self) -> dict[str, Any]:
        return {f"depth.{key}": value for key, value in self._asdict().items()}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> "CommonDepth":
        """A file that states no depth took whatever went beyond 8 bits for 16."""
        if "depth.white" not in stored:
            return cls(_WHITES[-1], "", _DIMMER * _OVERSHOOT * 255, (0, _WHITES[-1]))
        white, dtype, dimmest, (black, brightest) = (stored[f"depth.{key}"].tolist() for key in cls._fields)
        return cls(white, dtype, dimmest, (black, brightest))


EIGHT_BITS = CommonDepth.of([(np.dtype(np.uint8), _BYTES)])
