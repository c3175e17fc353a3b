"""What the descriptors that sample rings share."""

import functools
import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from .._engine.blocks import Block
from .._kernels.padding import SYMMETRIC
from .._kernels.ring import Padded, Ring, make_ring
from .._shared.validation import MAX_BINS, MAX_POINTS, MAX_RADIUS, check_integer, check_number, one_or_more
from .base import Descriptor

_NANOSECONDS_A_SAMPLE = 0.1
MAX_SCALES = 64


def check_radius(radius: Any, name: str = "radius") -> float:
    return check_number(radius, name, 0.01, MAX_RADIUS)


def check_points(n_points: Any) -> int:
    return check_integer(n_points, "n_points", 1, MAX_POINTS)


def check_radii(radius: Any, radii: Any, default: tuple[float, ...]) -> tuple[float, ...]:
    """The radii that `radius` (one) or `radii` (several) asks for."""
    if radius is not None and radii is not None:
        raise ValueError("Give radius for one scale or radii for several, but not both.")
    if radius is not None:
        return (check_radius(radius),)
    radii = default if radii is None else one_or_more(radii, "radii", MAX_SCALES)
    return tuple(check_radius(radius, "radii") for radius in radii)


def for_each_radius(value: Any, name: str, radii: tuple[float, ...]) -> tuple[Any, ...]:
    values = one_or_more(value, name)
    if len(values) not in (1, len(radii)):
        raise ValueError(f"{name} must be one value, or one for each of the {len(radii)} radii, not {value!r}.")
    return values * (len(radii) // len(values))


class Scale(NamedTuple):
    """A ring of samples."""

    n_points: int
    radius: float

    @property
    def halo(self) -> int:
        return math.ceil(self.radius)

    @property
    def name(self) -> str:
        return f"r{self.radius:g}"

    def around(self, block: Block, n_terms: int = 1, mode: int = SYMMETRIC) -> tuple[Padded, Ring]:
        """The first arguments of a ring kernel, with room in its arithmetic to add up `n_terms` samples."""
        halo = math.ceil(self.radius)
        padded = Padded.of(block.padded(halo, mode), (halo, halo))
        return padded, make_ring(self.n_points, self.radius, block.dtype, padded.row_length, n_terms)


@dataclass
class RingDescriptor(Descriptor):
    """A descriptor that samples one ring around each pixel, or several."""

    n_points: Any = 8
    radius: Any = None
    radii: Any = None

    default_radii: ClassVar[tuple[float, ...]] = (1.0,)

    @functools.cached_property
    def scales(self) -> list[Scale]:
        radii = check_radii(self.radius, self.radii, self.default_radii)
        n_points = for_each_radius(self.n_points, "n_points", radii)
        return [
            Scale(self._check_points(points, radius), radius) for points, radius in zip(n_points, radii, strict=True)
        ]

    def _check_points(self, n_points: Any, radius: float) -> int:
        return check_points(n_points)

    @property
    def halo(self) -> int:
        return max(scale.halo for scale in self.scales)

    @property
    def nanoseconds_a_pixel(self) -> float:  # type: ignore[override]
        return _NANOSECONDS_A_SAMPLE * sum(scale.n_points for scale in self.scales)

    @property
    def params(self) -> dict[str, Any]:
        n_points, radii = zip(*self.scales, strict=True)
        return self.get_params() | {"n_points": n_points, "radius": None, "radii": radii}

    def check(self) -> None:
        if (n_bins := max(part.size for part in self.parts())) > MAX_BINS:
            raise ValueError(
                f"n_points={max(self.scales).n_points} needs a histogram of {n_bins:,} bins, and the limit is "
                f"{MAX_BINS:,}. Use fewer points, or the uniform codes."
            )


@dataclass
class ManyRings(RingDescriptor):
    """One whose rings by default have 8, 16 and then 24 points, at the nine radii of the papers' tables."""

    n_points: Any = None

    default_radii: ClassVar[tuple[float, ...]] = tuple(range(1, 10))

    def _check_points(self, n_points: Any, radius: float) -> int:
        return min(8 * math.ceil(radius), 24) if n_points is None else check_points(n_points)
