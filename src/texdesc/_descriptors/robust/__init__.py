"""The robust descriptor: repair, denoise, balance the scales, then count rotation-invariant structure."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._pixels import Pixels, as_pixels, round_to
from ..._regions import Region
from ..._validation import Array, check_image
from ..base import Descriptor, Histogram
from . import parts
from .canvas import Canvas, Moments
from .repair import repair, standardise
from .spectra import remove_white_noise


class Part(NamedTuple):
    measure: Callable[[Canvas, Array, float, Moments], tuple[Array, ...] | Array]
    balanced: bool  # Whether it sees the copy with balanced bands, or the plain one.
    sigma: float
    weight: float


PARTS = (
    Part(parts.rings, False, 2.0, 1),
    Part(parts.ridge_directions, False, 2.0, 4),
    Part(parts.strength, False, 4.0, 1),
    Part(parts.ridge_directions, False, 4.0, 1),
    Part(parts.structure, True, 1.0, 2),
    Part(parts.strength, True, 1.5, 3),
    Part(parts.rings, True, 1.5, 1),
    Part(parts.edge_directions, True, 1.5, 2),
    Part(parts.strength, True, 3.0, 2),
)
_HISTOGRAMS = [Histogram(parts.SIZES[part.measure], 0, part.weight) for part in PARTS]


def _balancing_factors(canvas: Canvas, scales: tuple[Array, ...]) -> Array:
    """The factors that add up the bands between successive scales, each at the same contrast.

    Blur weakens each band by its own factor and does little else, so this undoes it.
    """
    contrasts = np.sqrt([canvas.moments(finer, coarser).power for finer, coarser in itertools.pairwise(scales)])
    gains = 1 / (contrasts + parts.FLAT * contrasts.max() + 1e-6)
    return np.append(gains, 0) - np.append(0, gains)


@dataclass
class Robust(Descriptor):
    name = "robust"
    pixels_a_thread = 16_000
    isolates_cells = True

    def prepare(self, image: Array) -> Pixels:
        return as_pixels(image, rescale=False)

    def histograms(self) -> list[Histogram]:
        return _HISTOGRAMS

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...] | Array]:
        canvas = Canvas(region, workers)
        plane = remove_white_noise(canvas, *repair(canvas, standardise(pixels.values).values))
        plain = {sigma: canvas.smooth(plane, sigma, canvas.empty()) for sigma in (2.0, 4.0)}
        scales = (plane, canvas.smooth(plane, 1.0, canvas.spare), plain[2], plain[4])
        balanced = canvas.combine(scales, _balancing_factors(canvas, scales), out=plane)
        for (is_balanced, sigma), group in itertools.groupby(PARTS, lambda part: (part.balanced, part.sigma)):
            smoothed = canvas.smooth(balanced, sigma, canvas.spare) if is_balanced else plain[sigma]
            moments = canvas.moments(smoothed)
            yield from (part.measure(canvas, smoothed, sigma, moments) for part in group)


def restore(image: ArrayLike, *, workers: int | None = None) -> Array:
    """Fill in the impulses of an image, as the ``"robust"`` descriptor does before it measures anything.

    Salt and pepper are interpolated from the pixels that survive, and patches of true saturation are kept.
    If other spikes remain, each pixel moves towards what its neighbours predict, as far as it is likely to be
    one. An image without impulses comes back unchanged, and Gaussian noise and blur are left in.

    Parameters
    ----------
    image : (M, N) array_like
        A grey image of any integer, float or boolean dtype.
    workers : int, optional
        The most threads to use. By default, one for each core if the image is large enough to gain.

    Returns
    -------
    restored : (M, N) ndarray
        In the image's dtype and units.

    Examples
    --------
    >>> from skimage.data import brick
    >>> from texdesc.noise import salt_and_pepper
    >>> restored = restore(salt_and_pepper(brick(), 0.5, rng=0))
    >>> bool(np.abs(restored.astype(int) - brick()).mean() < 2)
    True
    """
    image = check_image(image)
    pixels = as_pixels(image, rescale=False, shift=False).values
    values, offset, gain = standardise(pixels)
    repaired = repair(Canvas(Region(image.shape), workers), values)[0]
    if repaired is values:
        return image.copy()
    restored = round_to(
        offset + gain * repaired.astype(np.float64), image.dtype, image.min().item(), image.max().item()
    )
    np.copyto(restored, image, where=repaired == values)  # Single precision must not touch the other pixels.
    return restored
