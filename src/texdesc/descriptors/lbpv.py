"""LBPV, in which each pixel adds its local variance to its pattern's bin."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.blocks import Block
from .._engine.fields import Codes, Part, Values
from .._engine.pixels import Contents, Pixels, as_pixels
from .._shared.types import Array
from .base import name_bins
from .lbp import patterns, variances
from .rings import RingDescriptor


@dataclass
class LBPV(RingDescriptor):
    """LBP variance (Guo, Zhang and Zhang, Pattern Recognition 43, 2010).

    A feature is the mean over all pixels of the variance of the ring's samples, counted where the pixel has that
    uniform code. So the vector follows the square of the contrast, and does not sum to 1.

    Parameters
    ----------
    n_points, radius, radii : optional
        As in `LBP`. The default is 24 points at radius 3.
    """

    n_points: Any = 24

    name = "lbpv"
    default_radii = (3.0,)

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        return as_pixels(image, rescale=False, whole=whole)  # Variances are in the image's own units.

    def parts(self) -> list[Part]:
        histograms = [Part(scale.name, {"uniform": scale.n_points + 2}, scale.halo) for scale in self.scales]
        return histograms + [Part("area", {"": 1}, scale.halo) for scale in self.scales]

    def fields(self, block: Block) -> Iterator[Codes | Values]:
        for scale in self.scales:
            yield Codes(patterns(block, scale, "uniform"), weights=variances(block, scale))
        yield from [Values(np.ones_like(block.pixels, np.float32))] * len(self.scales)

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        histograms, areas = np.split(sums, [-len(self.scales)], axis=-1)
        return histograms / np.maximum(areas, 1).repeat([scale.n_points + 2 for scale in self.scales], axis=-1)

    def feature_names(self) -> list[str]:
        return name_bins(self.name, self.parts()[: len(self.scales)])
