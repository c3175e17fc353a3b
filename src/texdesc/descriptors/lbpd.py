"""LBPD: how LBP differences and filter responses vary together."""

import itertools
from dataclasses import dataclass

import numpy as np

from .._engine.blocks import Block
from .._engine.fields import Part
from .._engine.filters import look_up
from .._engine.plan import Survey
from .._engine.statistics import Mean, Statistic
from .._engine.threads import check_for_stop
from .._shared.types import Array
from . import filter_bank
from .lbp import patterns
from .rings import Scale
from .standardised import STANDARDISING
from .whole import WholeImage

_RINGS = [Scale(min(8 * radius, 24), radius) for radius in range(1, 10)]
_RESPONSES = [*(f"{shape}{sigma}" for shape in ("edge", "bar") for sigma in (1, 2, 4)), "gaussian", "laplacian"]
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(float)
_LEAST_VARIANCE = 1e-10  # Below this, a map is flat but for rounding. Its values are of the order of 1.
_LEAST_EIGENVALUE = 1e-6  # It keeps the logarithm finite where maps repeat each other, as in a tiny region.


@dataclass
class LBPD(WholeImage):
    """LBP differences (Hong, Zhao, Pietikäinen and Chen, IEEE TIP 23, 2014).

    A pixel's LBP difference is the distance of its bits from their mean over the region, with a sign. The features are
    the logarithm of the 17×17 correlation matrix of those differences at radii 1 to 9 and the eight responses of
    `VZMR8`. The definition is :ref:`partly inferred <inferred>`.
    """

    name = "lbpd"
    metric = "seuclidean"
    block_shape = (256, 256)
    nanoseconds_a_pixel = 400.0

    @property
    def halo(self) -> int:
        return filter_bank.REACH

    def parts(self) -> list[Part]:
        return [Part("", {"": 1})]

    def surveys(self) -> tuple[Survey, ...]:
        return (*STANDARDISING, _survey_mean_bits)

    def apply(self, image: Array, mask: Array | None) -> Array:
        moments = np.sum([_moments(block) for block in self.plan.surveyed_blocks(self.source_of(image, mask))], axis=0)
        means, mean_products = moments[0, 1:] / moments[0, 0], moments[1:, 1:] / moments[0, 0]
        covariances = mean_products - np.outer(means, means)
        variances = covariances.diagonal()
        deviations = np.sqrt(np.where(variances > _LEAST_VARIANCE, variances, np.inf))
        correlations = covariances / np.outer(deviations, deviations)
        np.fill_diagonal(correlations, 1)
        eigenvalues, vectors = np.linalg.eigh(correlations)
        return ((vectors * np.log(eigenvalues.clip(_LEAST_EIGENVALUE))) @ vectors.T).ravel()

    def feature_names(self) -> list[str]:
        maps = [ring.name for ring in _RINGS] + _RESPONSES
        return [f"lbpd_{first}_{second}" for first, second in itertools.product(maps, maps)]


def _pattern_bytes(block: Block, ring: Scale) -> list[Array]:
    """A map for each eight bits of the plain LBP codes."""

    def split() -> list[Array]:
        codes = patterns(block, ring, "default")
        return [(codes >> shift).astype(np.uint8) for shift in range(0, ring.n_points, 8)]

    return block.remember(ring, split)


def _survey_mean_bits(block: Block) -> dict[str, Statistic]:
    counted = block.counted()
    shares: dict[str, Statistic] = {}
    for ring in _RINGS:
        counts = np.array([np.bincount(byte[counted], minlength=256) for byte in _pattern_bytes(block, ring)])
        shares[ring.name] = Mean(0.0, counts @ _BITS_OF_BYTE, counts[0].sum())
    return shares


def _differences(block: Block, ring: Scale) -> Array:
    """Each pixel's distance from the mean bits, which is negative if its own bits have the lesser norm."""
    mean_bits = block.known[ring.name]
    squared_distance = n_ones = np.zeros(())
    for byte, mean in zip(_pattern_bytes(block, ring), mean_bits, strict=True):
        squared_distance = squared_distance + look_up(np.square(_BITS_OF_BYTE - mean).sum(axis=1), byte)
        n_ones = n_ones + look_up(_BITS_OF_BYTE.sum(axis=1), byte)
    return np.copysign(np.sqrt(squared_distance), n_ones - np.square(mean_bits).sum()).ravel()


def _moments(block: Block) -> Array:
    """The sums of the products of 1 and the 17 maps, over the pixels that count."""
    check_for_stop()
    counted = block.counted().ravel()
    maps = np.vstack([counted, *(_differences(block, ring) for ring in _RINGS), filter_bank.responses(block)])
    block.forget(everything=True)
    maps *= counted
    return maps @ maps.T
