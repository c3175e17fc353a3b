"""The robust descriptor: repair, denoise, balance the scales, then count rotation-invariant structure."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._pixels import Pixels, as_pixels
from ..._regions import Region
from ..._validation import Array
from ...restoration.levels import Scale
from ...restoration.repair import counted_pixels, repair
from ...restoration.restore import restore
from ...restoration.spectra import FINEST_DETAIL, noise_to_remove, remove_white_noise
from ..base import Descriptor, Histogram
from . import parts
from .canvas import Canvas, Moments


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

    def repair(self, pixels: Pixels, region: Region, workers: int | None) -> tuple[Pixels, Region]:
        inside = np.ones(region.shape, bool) if region.mask is None else region.mask.view(bool)
        values, left_out = repair(Scale.of(pixels.values).standardise(pixels.values), inside, workers)
        if left_out is not None:
            region = Region(region.shape, counted_pixels(inside, left_out).view(np.uint8))
        return Pixels(values, 0.0), region

    def repair_colour(self, rgb: Array) -> Array:
        # Impulses strike each channel, and in the grey mixture they could no longer be told.
        return restore(rgb, channel_axis=-1, workers=1)

    def code_maps(self, pixels: Pixels, region: Region, workers: int | None) -> Iterator[tuple[Array, ...] | Array]:
        canvas = Canvas(region, workers)
        plane = canvas.plane(pixels.values, canvas.empty())
        detail = canvas.moments(canvas.convolve(plane, FINEST_DETAIL, canvas.spare))
        if noise_power := noise_to_remove(detail.magnitude, canvas.moments(plane).spread):
            canvas.plane(remove_white_noise(pixels.values, noise_power, workers), out=plane)
        plain = {sigma: canvas.smooth(plane, sigma, canvas.empty()) for sigma in (2.0, 4.0)}
        scales = (plane, canvas.smooth(plane, 1.0, canvas.spare), plain[2], plain[4])
        balanced = canvas.combine(scales, _balancing_factors(canvas, scales), out=plane)
        for (is_balanced, sigma), group in itertools.groupby(PARTS, lambda part: (part.balanced, part.sigma)):
            smoothed = canvas.smooth(balanced, sigma, canvas.spare) if is_balanced else plain[sigma]
            moments = canvas.moments(smoothed)
            yield from (part.measure(canvas, smoothed, sigma, moments) for part in group)
