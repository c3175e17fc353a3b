"""Uneven light. Each function takes an 8-bit image and a random generator."""

import numpy as np
from scipy.special import expit

from .damage import as_8bit, distance_from


def along_any_direction(image, rng):
    """Each pixel's place from the centre, in units of the image's sides."""
    rows, columns = (np.linspace(-0.5, 0.5, side) for side in image.shape)
    angle = rng.uniform(0, 2 * np.pi)
    return rows[:, None] * np.sin(angle) + columns * np.cos(angle)


def from_any_point(image, rng):
    return distance_from(image, rng.random(2))


TUNED_ON = {
    "lamp": lambda x, rng: as_8bit(x * (0.3 + 0.75 * np.exp(-(from_any_point(x, rng) ** 2) / 0.35))),
    "shadow": lambda x, rng: as_8bit(x * (0.4 + 0.6 * expit(60 * along_any_direction(x, rng)))),
    "vignetting": lambda x, rng: as_8bit(x * (1 - 0.8 * distance_from(x) ** 2)),
    "ramp": lambda x, rng: as_8bit(0.8 * x + np.linspace(0, 50, x.shape[1])),
}
UNSEEN = {
    "light from one side": lambda x, rng: as_8bit(x * np.exp(1.2 * along_any_direction(x, rng) - 0.7)),
    "two lamps": lambda x, rng: as_8bit(
        x * (0.3 + 0.4 * sum(np.exp(-(from_any_point(x, rng) ** 2) / 0.12) for _ in range(2)))
    ),
    "shadow of a pole": lambda x, rng: as_8bit(
        x * (0.5 + 0.5 * expit(50 * (np.abs(along_any_direction(x, rng)) - 0.15)))
    ),
    "veiling glare": lambda x, rng: as_8bit(255 - (255 - x) * (1 - 0.5 * np.exp(-(from_any_point(x, rng) ** 2) / 0.2))),
}
