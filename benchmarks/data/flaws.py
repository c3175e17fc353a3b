"""Flaws to paint on a good surface, and changes that are no flaws."""

import numpy as np
from scipy import ndimage
from skimage.draw import line

from tests.synthetic.damage import as_8bit
from texdesc import noise


def tilted_lamp(image):
    gains = np.linspace(0.975, 1.025, image.shape[1])
    return as_8bit(image * (gains[:, None] if image.ndim == 3 else gains))


def middle_of(image):
    y, x = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    return y * y + x * x < 0.8


#: Changes that should raise no alarm. Each gives an image, or a pair of an image and its mask.
SMALL_CHANGES = {
    "five columns cropped": lambda image: image[:, 5:],
    "lamp 5% uneven": tilted_lamp,
    "defocus σ = 0.6": lambda image: noise.gaussian_blur(image, 0.6, channel_axis=-1 if image.ndim == 3 else None),
    "a mask on the query": lambda image: (image, middle_of(image)),
}


def blob(image, radius, rng):
    """A disc anywhere in the image, up to its very edge."""
    offsets = np.indices(image.shape) - rng.integers(0, image.shape)[:, None, None]
    return np.clip(radius + 0.5 - np.hypot(*offsets), 0, 1)


def scratched(image, rng):
    start, angle = rng.integers(45, 83, 2), rng.uniform(0, 2 * np.pi)
    marks = np.zeros(image.shape)
    marks[line(*start, *(start + 40 * np.array([np.sin(angle), np.cos(angle)])).astype(int))] = 1
    return image * (1 + 0.6 * ndimage.maximum_filter(marks, 2))


def patched(image, other, rng):
    return image + blob(image, 14, rng) * (other - image)


FLAWS = {
    "a stain, 20% darker": lambda x, rng: x * (1 - 0.2 * ndimage.gaussian_filter(blob(x, 16, rng), 3)),
    "a black speck of radius 2": lambda x, rng: x * (1 - blob(x, 2, rng)),
    "a scratch, 60% brighter": scratched,
    "a blurred patch": lambda x, rng: patched(x, ndimage.gaussian_filter(x, 2), rng),
    "a patch turned by 90°": lambda x, rng: patched(x, np.rot90(x), rng),
}
