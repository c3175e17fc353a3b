"""The parameters that the ring descriptors share."""

from typing import Any

from .._validation import MAX_POINTS, MAX_RADIUS, check_integer, check_number, one_or_more

_MAX_SCALES = 64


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
    radii = default if radii is None else one_or_more(radii, "radii", _MAX_SCALES)
    return tuple(check_radius(radius, "radii") for radius in radii)


def for_each_radius(value: Any, name: str, radii: tuple[float, ...]) -> tuple[Any, ...]:
    values = one_or_more(value, name)
    if len(values) not in (1, len(radii)):
        raise ValueError(f"{name} must be one value, or one for each of the {len(radii)} radii, not {value!r}.")
    return values * (len(radii) // len(values))
