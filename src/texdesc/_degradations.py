"""The degradations that `evaluate` knows by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import noise
from ._validation import Array


class Degradation(NamedTuple):
    apply: Callable[[Array, Any, np.random.Generator], Array]
    default_levels: tuple[float, ...] = ()
    is_random: bool = True
    affects_training: bool = False


def _gaussian_noise(image: Array, level: float, rng: np.random.Generator) -> Array:
    low, high = noise.default_value_range(image)
    return noise.gaussian_noise(image, level * ((high - low) / 255), rng=rng)


def _gaussian_blur(image: Array, level: float, _rng: np.random.Generator) -> Array:
    return noise.gaussian_blur(image, level, channel_axis=-1 if image.ndim == 3 else None)


DEGRADATIONS = {
    "none": Degradation(lambda image, _level, _rng: image, (0,), is_random=False),
    "salt_and_pepper": Degradation(lambda image, level, rng: noise.salt_and_pepper(image, level, rng=rng), (0.3, 0.5)),
    "random_impulse": Degradation(lambda image, level, rng: noise.random_impulse(image, level, rng=rng), (0.3,)),
    "gaussian_noise": Degradation(_gaussian_noise, (5, 20)),
    "gaussian_blur": Degradation(_gaussian_blur, (1.25,), is_random=False),
    "snr": Degradation(
        lambda image, level, rng: noise.gaussian_noise(image, snr=level, clip=False, rng=rng),
        (100, 10),
        affects_training=True,
    ),
}
