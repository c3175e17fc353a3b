"""The tables of docs/measure.md, on synthetic data. `benchmarks.results` runs them."""

import numpy as np
from scipy import ndimage
from skimage import data

import texdesc
from texdesc import noise

from .markdown import table
from .scoring import score_table

SIDE = 40
#: Smoothed noise, whose slices across z all have the same statistics.
SIGMAS_ALONG_Z = (0.8, 1.6, 3.2)
CONDITIONS = {
    "clean": lambda x, rng: x,
    "noise 10": lambda x, rng: noise.gaussian_noise(x, 10, rng=rng),
    "noise 25": lambda x, rng: noise.gaussian_noise(x, 25, rng=rng),
    "s&p 30%": lambda x, rng: noise.salt_and_pepper(x, 0.3, rng=rng),
}


def make_volume(sigma, rng):
    field = ndimage.gaussian_filter(rng.normal(size=(SIDE,) * 3), (sigma, 1.6, 1.6), mode="wrap")
    return (128 + 30 * field / field.std()).clip(0, 255).astype(np.uint8)


def of_volume(descriptor):
    return lambda volume: texdesc.describe_volume(volume, descriptor, workers=1)


def of_slices(descriptor):
    return lambda volume: texdesc.describe_many(volume, descriptor, workers=1).mean(axis=0)


def accuracy(describe, condition, count=20, metric="chi2"):
    """Of the nearest neighbour, with `count` training and test volumes of each class, all under the condition."""
    rng, sigmas = np.random.default_rng(0), np.repeat(SIGMAS_ALONG_Z, count)
    train, test = (
        [describe(CONDITIONS[condition](make_volume(sigma, rng), rng)) for sigma in sigmas] for _ in range(2)
    )
    return 100 * np.mean(texdesc.knn_classify(train, sigmas, test, metric=metric) == sigmas)


def along_z():
    scores = {
        f"{name}, {kind}": [accuracy(make(name), each, metric=metric) for each in CONDITIONS]
        for name, metric in (("lbp", "chi2"), ("glcm", "seuclidean"), ("robust", "chi2"))
        for kind, make in (("volume", of_volume), ("slices", of_slices))
    }
    yield "along_z", score_table(CONDITIONS, scores, digits=0)


def size_bias():
    image, rows = data.gravel(), {}
    for side in (4, 8, 16, 32, 64):
        labels = np.kron(np.arange(1, (512 // side) ** 2 + 1).reshape(512 // side, -1), np.ones((side, side), int))
        for name, params in (("LBP, 256 bins", {}), ("LBP, 10 bins", {"method": "uniform"})):
            features = texdesc.describe_regions(image, labels, "lbp", **params)[1]
            distances = texdesc.chi2_distance(features, texdesc.describe(image, "lbp", **params))
            rows.setdefault(f"{name}: χ² from the whole image", []).append(f"{distances.mean():.2f}")
        entropies = texdesc.regions_table(image, labels, "glcm")["glcm_joint_entr"]
        rows.setdefault("GLCM: entropy in bits", []).append(f"{entropies.mean():.1f}")
    yield "size_bias", table(["pixels in the object", 16, 64, 256, 1024, 4096], [[k, *v] for k, v in rows.items()])


SECTIONS = [along_z, size_bias]
