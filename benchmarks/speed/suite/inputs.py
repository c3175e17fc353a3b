"""The images and calls that benchmarks vary."""

import functools

import numpy as np
from skimage import data

import texdesc
from texdesc import noise

SIZES = [32, 128, 512, 4096]
DTYPES = ["8-bit", "12-bit", "16-bit", "float32", "float64"]
CONTENTS = ["texture", "photograph", "50% noise", "90% noise", "pure noise", "flat", "few levels", "ramp"]


@functools.lru_cache(maxsize=4)
def make_image(side, content="texture", dtype="8-bit"):
    """Deeper dtypes get random low bits, so that they cannot take the 8-bit path."""
    rng = np.random.default_rng(0)
    source = data.camera()[::-1] if content == "photograph" else data.grass()
    natural = np.pad(source, (0, max(side - 512, 0)), mode="symmetric")[:side, :side].copy()
    if content.endswith("% noise"):
        image = noise.salt_and_pepper(natural, int(content[:2]) / 100, rng=rng)
    elif content == "pure noise":
        image = rng.integers(0, 256, natural.shape, np.uint8)
    elif content == "ramp":
        image = (np.indices(natural.shape).sum(axis=0) * 128 // side).astype(np.uint8)
    else:
        image = {"flat": np.full_like(natural, 100), "few levels": natural // 64 * 64}.get(content, natural)
    if dtype == "8-bit":
        return image
    fine = (image + rng.random(image.shape)) / 256
    return fine.astype(dtype) if dtype.startswith("float") else (fine * 2 ** int(dtype[:2])).astype(np.uint16)


def make_histograms(n, n_bins=256, seed=0):
    counts = np.random.default_rng(seed).random((n, n_bins))
    counts /= counts.sum(axis=1, keepdims=True)
    return counts


def make_patches(n, side):
    image, rng = make_image(512), np.random.default_rng(0)
    return [image[y : y + side, x : x + side].copy() for y, x in rng.integers(0, 513 - side, (n, 2))]


def _call(name, *args, **params):
    return lambda image, workers=1: getattr(texdesc, name)(image, *args, workers=workers, **params)


DESCRIPTORS = ["robust", "rambp", "lbp", "mbp", "ambp", "clbp", "brint", "mrelbp"]

#: Every function of one image.
CALLS = {
    **{name: _call(name) for name in ["bdnd", "adaptive_threshold", "restore", *DESCRIPTORS] if hasattr(texdesc, name)},
    "rambp, matlab": _call("rambp", variant="matlab"),
    **{f"describe, {name}": _call("describe", name) for name in DESCRIPTORS},
}
