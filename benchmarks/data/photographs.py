"""Inputs of any size, from scikit-image's photographs."""

import numpy as np
from scipy import ndimage
from skimage import data

import texdesc
from tests.synthetic import regions

from ..speed import recipes

_OBJECT_PITCH = 16


def mirrored_out(image, side):
    return np.pad(image, (0, max(side - len(image), 0)), "symmetric")[:side, :side].copy()


def bricks(side, density=0):
    return ([texdesc.noise.salt_and_pepper(mirrored_out(data.brick(), side), density, rng=0)],)


def tiles(count, side=128, seed=0):
    textures, rng = [data.brick(), data.gravel(), data.grass()], np.random.default_rng(seed)
    n_places = 513 - side
    corners = enumerate(zip(*np.divmod(rng.choice(n_places**2, count, replace=False), n_places), strict=True))
    return ([textures[i % recipes.N_CLASSES][y : y + side, x : x + side].copy() for i, (y, x) in corners],)


def objects(n_across):
    disc = np.hypot(*np.ogrid[-7.5:8, -7.5:8]) < 6.5
    labels = np.kron(np.arange(1, n_across**2 + 1, dtype=np.uint16).reshape(n_across, n_across), disc)
    return *bricks(n_across * _OBJECT_PITCH), [labels]


def smoothed_noise(side):
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((side,) * 3, np.float32), 1.5)
    return ([(128 + 30 * field / field.std()).clip(0, 255).astype(np.uint8)],)


def marked_mosaic(side):
    truth = regions.layout(3, np.random.default_rng(5), side)
    textures = [mirrored_out(load(), side) for load in (data.brick, data.grass, data.gravel)]
    return [regions.paste(textures, truth)], [regions.crosses(truth).astype(np.uint8)]
