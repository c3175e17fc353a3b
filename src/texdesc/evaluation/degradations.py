"""The degradations that `evaluate` knows by name, and the conditions that it is asked to test."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import noise
from .._engine.masks import mirror_outside
from .._shared.errors import blaming
from .._shared.types import Array
from .._shared.validation import check_choice, check_number, one_or_more
from ..descriptors.whole import USER_CODE


class Setting(NamedTuple):
    """What a degradation may need beside its level."""

    rng: np.random.Generator
    value_range: noise.Range
    channel_axis: int | None


class Degradation(NamedTuple):
    apply: Callable[[Array, Any, Setting], Array]
    default_levels: tuple[float, ...] = ()
    harmless_level: float | None = 0
    is_random: bool = True
    moves_pixels: bool = False
    affects_training: bool = False


def _with_range(function: Callable[..., Array]) -> Callable[[Array, Any, Setting], Array]:
    return lambda image, level, setting: function(image, level, value_range=setting.value_range, rng=setting.rng)


def _by_channel(function: Callable[..., Array]) -> Callable[[Array, Any, Setting], Array]:
    return lambda image, level, setting: function(image, level, channel_axis=setting.channel_axis)


def _gaussian_noise(image: Array, level: float, setting: Setting) -> Array:
    low, high = setting.value_range
    return noise.gaussian_noise(image, level * ((high - low) / 255), value_range=setting.value_range, rng=setting.rng)


def _motion_blur(image: Array, length: float, setting: Setting) -> Array:
    return noise.motion_blur(image, length, channel_axis=setting.channel_axis, rng=setting.rng)


def _jpeg(image: Array, quality: int, setting: Setting) -> Array:
    return noise.jpeg(image, quality, value_range=setting.value_range)


def _noise_at_snr(image: Array, ratio: float, setting: Setting) -> Array:
    return noise.gaussian_noise(image, snr=ratio, clip=False, rng=setting.rng)


DEGRADATIONS = {
    "none": Degradation(lambda image, _level, _setting: image, (0,), is_random=False),
    "salt_and_pepper": Degradation(_with_range(noise.salt_and_pepper), (0.3, 0.5)),
    "random_impulse": Degradation(_with_range(noise.random_impulse), (0.3,)),
    "gaussian_noise": Degradation(_gaussian_noise, (5, 20)),
    "gaussian_blur": Degradation(_by_channel(noise.gaussian_blur), (1.25,), is_random=False),
    "motion_blur": Degradation(_motion_blur, (3, 7)),
    "rotation": Degradation(_by_channel(noise.rotate), (30,), is_random=False, moves_pixels=True),
    "scale": Degradation(_by_channel(noise.rescale), (0.8,), harmless_level=1, is_random=False, moves_pixels=True),
    "jpeg": Degradation(_jpeg, (50, 10), harmless_level=None, is_random=False),
    "snr": Degradation(_noise_at_snr, (100, 10), harmless_level=None, affects_training=True),
}


class Condition(NamedTuple):
    name: str
    level: float
    degradation: Degradation

    @property
    def is_clean(self) -> bool:
        return self.level == self.degradation.harmless_level

    def apply(self, image: Array, mask: Array | None, setting: Setting) -> tuple[Array, Array | None]:
        """The degraded image, and its mask. What lay outside the mask has no effect."""
        if mask is None:
            return self.degradation.apply(image, self.level, setting), None
        if self.degradation.moves_pixels:
            same_draws = Setting(copy.deepcopy(setting.rng), (0, 1), None)
            moved = self.degradation.apply(mask.astype(np.float32), self.level, same_draws) > 0.5
            if not moved.any():
                raise ValueError(f"nothing is left of its mask after {self.name} at level {self.level}.")
        degraded = self.degradation.apply(mirror_outside(image, mask), self.level, setting)
        return degraded, moved if self.degradation.moves_pixels else mask


CLEAN = Condition("none", 0, DEGRADATIONS["none"])


def make_conditions(degradations: Any) -> list[Condition]:
    if not isinstance(degradations, Mapping):
        degradations = dict.fromkeys(one_or_more(degradations, "degradations"))
    conditions = []
    for key, levels in degradations.items():
        if callable(key):
            name, degradation = getattr(key, "__name__", type(key).__name__), _of_function(key)
        else:
            name, degradation = key, DEGRADATIONS[check_choice(key, "degradation", DEGRADATIONS)]
        for level in one_or_more(degradation.default_levels if levels is None else levels, f"The levels of {name}"):
            check_number(level, f"A level of {name}", 0)
            if not callable(key):  # A bad level should fail now, and not after an hour.
                with blaming(f"{name} at level {level}"):
                    degradation.apply(np.zeros((1, 1)), level, Setting(np.random.default_rng(0), (0, 1), None))
            conditions.append(Condition(name, level, degradation))
    if not conditions:
        raise ValueError("degradations must hold at least one value.")
    return list(dict.fromkeys(conditions))


def _of_function(function: Callable[..., Any]) -> Degradation:
    def apply(image: Array, level: Any, setting: Setting) -> Array:
        with USER_CODE:
            return np.array(function(image.copy(), level, setting.rng))

    return Degradation(apply, harmless_level=None)
