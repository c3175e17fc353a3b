"""Mosaics of textures with their true regions, markers for them, and the score of a segmentation."""

import functools
import os
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import texdesc
from texdesc.io import find_images

SIDE = 512


def outex():
    folder = Path(os.environ["TEXDESC_DATA"]) / "mosaics"
    truth = np.unique(texdesc.read_image(folder / "regions.png"), return_inverse=True)[1].reshape(SIDE, SIDE) + 1
    return [(texdesc.read_image(path), truth) for path in find_images(folder / "images")]


@functools.cache
def sheets(name):
    """Each texture, large enough for a mosaic. A USPTex class's twelve photographs are laid side by side."""
    root = Path(os.environ["TEXDESC_DATA"])
    if name == "Brodatz":
        return [texdesc.read_image(root / "brodatz" / f"D{number}.png") for number in range(1, 113)]
    classes = [list(map(texdesc.read_image, find_images(folder))) for folder in sorted((root / "usptex").iterdir())]
    return [
        np.block([[tiles[(4 * row + column) % 12] for column in range(4)] for row in range(4)]) for tiles in classes
    ]


def layout(n_regions, rng, side=SIDE):
    """Cells around well-spread points, with wavy borders."""
    points = [rng.uniform(0, side, 2)]
    while len(points) < n_regions:
        candidates = rng.uniform(0, side, (12, 1, 2))
        points.append(candidates[np.linalg.norm(candidates - points, axis=2).min(axis=1).argmax(), 0])
    waves = ndimage.gaussian_filter(rng.normal(size=(2, side // 4, side // 4)), (0, 5, 5), mode="wrap")
    y, x = np.indices((side, side)) + ndimage.zoom(9 * waves / waves.std(), (1, 4, 4), order=1)
    return np.argmin([np.hypot(y - row, x - column) for row, column in points], axis=0) + 1


def paste(textures, truth):
    """Every region gets the same mean."""
    mosaic = np.zeros(truth.shape)
    for label, texture in enumerate(textures, 1):
        values = texture[: truth.shape[0], : truth.shape[1]][truth == label]
        mosaic[truth == label] = values - values.mean()
    return np.rint(128 + mosaic * min(1, 127 / np.quantile(np.abs(mosaic), 0.999))).clip(0, 255).astype(np.uint8)


def own(name, parity, counts=range(2, 17)):
    """A mosaic for each number of regions, of random textures among the even-numbered or the odd-numbered ones."""
    rng, textures = np.random.default_rng(parity), sheets(name)[parity::2]
    layouts = [layout(count, rng) for count in counts]
    return [
        (paste([textures[i] for i in rng.choice(len(textures), each.max(), False)], each), each) for each in layouts
    ]


def crosses(truth, arm=20):
    """A cross of thin lines in the middle of each region."""
    markers = np.zeros_like(truth)
    for label in range(1, truth.max() + 1):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        reach = min(arm, int(depth.max()) - 1)
        markers[y, x - reach : x + reach + 1] = markers[y - reach : y + reach + 1, x] = label
    return markers


def share_right(labels, truth):
    """In %, under the best one-to-one matching of the labels."""
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return 100 * table[linear_sum_assignment(table, maximize=True)].sum() / truth.size
