"""The robust descriptor: repair, even out the light, denoise, balance the scales, then count structure."""

import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..._engine.blocks import Block
from ..._engine.fields import Field, Part
from ..._engine.plan import Layout, Survey
from ..._engine.statistics import Statistic
from ..._engine.threads import in_turn
from ..._restoration.levels import Standardiser
from ..._restoration.light import Light, even_out
from ..._restoration.overview import BLOCK_SHAPE, Overview, Thumbnail, repair_beside
from ..._restoration.repair import Repaired, counted_pixels
from ..._restoration.spectra import FINEST_DETAIL, noise_to_remove, remove_white_noise
from ..._shared.types import Array
from ..base import Descriptor, name_bins
from .canvas import REACH, Canvas
from .measures import FLAT, HARMONIC_SUMS, MEASURES, InSomeRows, PlaneStatistics, harmonic_strengths

_BAND_SIGMAS = (1.0, 2.0, 4.0)  # With the image itself, these bound the three bands.
_MOST_PIXELS_WITH_PLANES = 2**24  # A larger image smooths again for each pass, which takes a fifth of the memory.


class Measurement(NamedTuple):
    measure: str
    copy: str  # "plain", which has only the sigmas of the bands, or "balanced".
    sigma: float
    weight: float

    @property
    def plane(self) -> tuple[str, float]:
        return self.copy, self.sigma


class Restored(NamedTuple):
    """A block and its halo, as far as they have been restored."""

    canvas: Canvas
    images: Array


def _in_turn(block: Block, stage: Callable[[], Restored]) -> Restored:
    with in_turn(math.prod(block.source.shape)):
        return stage()


def _keeps_planes(block: Block) -> bool:
    is_in_memory = block.source.area[2:] == block.source.shape
    return is_in_memory and math.prod(block.source.shape) <= _MOST_PIXELS_WITH_PLANES


@dataclasses.dataclass
class Robust(Descriptor):
    """The default descriptor, which withstands rotation, damage, noise and blur together. See :doc:`/robust`."""

    name = "robust"
    repairs = True
    isolates_cells = True
    block_shape = BLOCK_SHAPE
    nanoseconds_a_pixel = 30.0
    may_skip_rows = True

    measurements: ClassVar[tuple[Measurement, ...]] = (
        Measurement("rings", copy="plain", sigma=2.0, weight=1),
        Measurement("ridges", copy="plain", sigma=2.0, weight=4),
        Measurement("strength", copy="plain", sigma=4.0, weight=1),
        Measurement("ridges", copy="plain", sigma=4.0, weight=1),
        Measurement("structure", copy="balanced", sigma=1.0, weight=2),
        Measurement("strength", copy="balanced", sigma=1.5, weight=3),
        Measurement("rings", copy="balanced", sigma=1.5, weight=1),
        Measurement("edges", copy="balanced", sigma=1.5, weight=2),
        Measurement("strength", copy="balanced", sigma=3.0, weight=2),
    )

    # The stages

    def repair(self, blank: Array | None, image: Array, inside: Array) -> Repaired:
        return repair_beside(blank, image, inside)

    def denoise(self, images: Array, noise_powers: Array) -> Array:
        return remove_white_noise(images, noise_powers)

    def balancing_factors(self, band_powers: Array) -> Array:
        """The factors of the four scales that add up the bands between them, each at the same contrast.

        Blur weakens each band by its own factor and does little else, so this undoes it.
        """
        contrasts = np.sqrt(band_powers)
        gains = 1 / (contrasts + FLAT * contrasts.max(axis=0) + 1e-6)
        # A band is the finer scale less the coarser.
        factors = np.zeros((len(gains) + 1, gains.shape[1]))
        factors[:-1] += gains
        factors[1:] -= gains
        return factors

    # A block's planes, each made from the one before

    def _restored(self, block: Block) -> Restored:
        def repair() -> Restored:
            grown = block.grown(self.halo)
            inside = grown.counted()
            images = np.empty(inside.shape, np.float32)
            for n, pixels in enumerate(grown.pixels):
                overview = block.known.get("overview") or Overview(Standardiser.of(pixels))
                values = overview.scale.standardise(pixels)
                blank = overview.blank_in(grown.box)
                values, left_out = self.repair(blank, values, inside[n]) if self.repairs else Repaired(values)
                if left_out is not None:
                    inside[n] = counted_pixels(inside[n], left_out)
                light = Light.of(values, inside[n]) if block.is_whole else overview.light
                even_out(values, light, grown.box, images[n])
            own = block.box.relative_to(grown.box)
            return Restored(Canvas(images.shape, own, own.crop(inside), may_skip_rows=self.may_skip_rows), images)

        return block.remember("restored", lambda: _in_turn(block, repair), lasting=True)

    def _workspace(self, block: Block) -> Array:
        return block.remember(
            "workspace",
            lambda: self._restored(block).canvas.new_planes(len(_BAND_SIGMAS) + 3),
            lasting=_keeps_planes(block),
        )

    def _denoised(self, block: Block) -> Restored:
        def denoise() -> Restored:
            canvas, images = self._restored(block)
            (mean, _, power), (_, detail, _) = block.known["noise"]
            noise_powers = noise_to_remove(detail, np.sqrt(np.maximum(power - mean**2, 0)))
            noisy = np.flatnonzero(noise_powers)
            if len(noisy) == len(images):
                images = self.denoise(images, noise_powers)
            elif len(noisy):
                images = images.copy()
                images[noisy] = self.denoise(images[noisy], noise_powers[noisy])
            return block.revise("restored", Restored(canvas, images))  # No later pass needs the noisy images.

        return block.remember("denoised", denoise, lasting=True)

    def _scales(self, block: Block) -> tuple[Array, ...]:
        def smooth() -> tuple[Array, ...]:
            (canvas, images), workspace = self._denoised(block), self._workspace(block)
            plane = canvas.fill(images, workspace[0])
            return plane, *(canvas.smooth(plane, sigma, workspace[i]) for i, sigma in enumerate(_BAND_SIGMAS, 1))

        return block.remember("scales", smooth, lasting=_keeps_planes(block))

    def _planes(self, block: Block) -> dict[tuple[str, float], Array]:
        """The smoothed planes that are measured, by copy and σ. They take the place of the two finest scales."""

        def balance() -> dict[tuple[str, float], Array]:
            canvas, scales, workspace = self._restored(block).canvas, self._scales(block), self._workspace(block)
            _, _, band_powers = block.known["bands"].swapaxes(0, 1)
            balanced = canvas.combine(scales, self.balancing_factors(band_powers), out=scales[0])
            planes = {("plain", sigma): scales[i] for i, sigma in enumerate(_BAND_SIGMAS[1:], 2)}
            with_rings = {each.plane for each in self.measurements if each.measure == "rings"}
            free = [scales[1], *workspace[len(scales) :]]
            for each in self.measurements:
                if each.plane not in planes:
                    # Derivatives need the rows beside those that are measured, and rings need all.
                    reach = None if each.plane in with_rings else 1
                    planes[each.plane] = canvas.smooth(balanced, each.sigma, free.pop(), reach)
            return planes

        return block.remember("planes", balance, lasting=_keeps_planes(block))

    # What the engine asks

    @property
    def halo(self) -> int:
        return REACH

    def surveys(self) -> list[Survey]:
        return [self._survey_overview, self._survey_noise, self._survey_bands, self._survey_planes]

    def _survey_overview(self, block: Block) -> dict[str, Statistic]:
        return {} if block.is_whole else {"overview": Thumbnail.of(block)}

    def _survey_noise(self, block: Block) -> dict[str, Statistic]:
        (canvas, images), workspace = self._restored(block), self._workspace(block)
        plane = canvas.fill(images, workspace[0])
        detail = canvas.convolve(plane, FINEST_DETAIL, workspace[1], reach=0)
        return {"noise": canvas.moments([(plane, None), (detail, None)])}

    def _survey_bands(self, block: Block) -> dict[str, Statistic]:
        return {"bands": self._restored(block).canvas.moments(list(itertools.pairwise(self._scales(block))))}

    def _survey_planes(self, block: Block) -> dict[str, Statistic]:
        with_derivatives = {each.plane for each in self.measurements if each.measure == "strength"}
        pairs = [(plane, name in with_derivatives) for name, plane in self._planes(block).items()]
        return {"planes": self._restored(block).canvas.jet_means(pairs)}

    def fields(self, block: Block) -> Iterator[Field]:
        canvas, planes = self._restored(block).canvas, self._planes(block)
        typical = dict(zip(planes, PlaneStatistics.of(block.known["planes"]), strict=True))
        for each in self.measurements:
            field = MEASURES[each.measure].compute(canvas, planes[each.plane], each.sigma, typical[each.plane])
            yield field if canvas.row_step == 1 else InSomeRows(canvas, field)

    def for_windows(self) -> Descriptor:
        in_every_row = copy.copy(self)
        in_every_row.may_skip_rows = False
        return in_every_row

    def parts(self) -> list[Part]:
        return [
            dataclasses.replace(part, axes=HARMONIC_SUMS) if MEASURES[each.measure].is_of_directions else part
            for each, part in zip(self.measurements, self._feature_layout.parts, strict=True)
        ]

    @functools.cached_property
    def _feature_layout(self) -> Layout:
        return Layout.of(
            [
                Part(f"{each.copy}{each.sigma:g}_{each.measure}", MEASURES[each.measure].axes, weight=each.weight)
                for each in self.measurements
            ]
        )

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        layout, histograms = self.plan.layout, []
        for each, start, end in zip(self.measurements, layout.starts, layout.ends, strict=True):
            own = sums[..., start:end]
            histograms.append(harmonic_strengths(own) if MEASURES[each.measure].is_of_directions else own)
        return self._feature_layout.normalised(np.concatenate(histograms, axis=-1))

    def feature_names(self) -> list[str]:
        return name_bins(self.name, self._feature_layout.parts)
