"""What a camera does to a picture. Each function takes an 8-bit grey image and a random generator."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from texdesc import noise

from . import light
from .damage import as_8bit


def compressed(image, codec, **options):
    Image.fromarray(image).save(file := io.BytesIO(), codec, **options)
    return np.array(Image.open(file).convert("L"))


def shaken(image, rng, n_steps=8):
    """Averaged along a random walk, as by an unsteady hand."""
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.7, n_steps))
    path = np.cumsum([np.sin(headings), np.cos(headings)], axis=1).T
    return as_8bit(np.mean([ndimage.shift(image * 1.0, step, order=1, mode="mirror") for step in path], axis=0))


def defocused(image, _rng):
    disc = np.hypot(*np.ogrid[-2:3, -2:3]) < 2.5
    return as_8bit(ndimage.correlate(image * 1.0, disc / disc.sum()))


TUNED_ON = {
    **{f"×{factor}": lambda x, rng, factor=factor: noise.rescale(x, factor) for factor in (0.55, 0.75, 1.4, 1.9)},
    "tilt": lambda x, rng: noise.rescale(x, (0.7, 1)),
    "motion 6": lambda x, rng: noise.motion_blur(x, 6, rng=rng),
    "JPEG 15": lambda x, rng: noise.jpeg(x, 15),
    "sharpened": lambda x, rng: as_8bit(2.0 * x - noise.gaussian_blur(x * 1.0, 1.5)),
    "lamp": light.TUNED_ON["lamp"],
    "shadow": light.TUNED_ON["shadow"],
}
UNSEEN = light.UNSEEN | {
    "shaking hand": shaken,
    "defocus": defocused,
    "WebP 30": lambda x, rng: compressed(x, "WEBP", quality=30),
    "JPEG 2000, 1:10": lambda x, rng: compressed(x, "JPEG2000", quality_layers=[10], irreversible=True),
    "AVIF 40": lambda x, rng: compressed(x, "AVIF", quality=40, speed=10),
}
