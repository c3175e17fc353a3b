"""Volumes of smoothed noise, whose classes differ only along z."""

import numpy as np
from scipy import ndimage

import texdesc
from texdesc import noise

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
