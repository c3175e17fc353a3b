"""Mosaics of the research data sets, with their true regions."""

import functools

import numpy as np

import texdesc
from tests.synthetic.regions import layout, paste
from texdesc.io import find_images

from .sets import data_folder

SIDE = 512


def outex():
    folder = data_folder() / "mosaics"
    truth = np.unique(texdesc.read_image(folder / "regions.png"), return_inverse=True)[1].reshape(SIDE, SIDE) + 1
    return [(texdesc.read_image(path), truth) for path in find_images(folder / "images")]


@functools.cache
def sheets(name):
    """Each texture, large enough for a mosaic. A USPTex class's twelve photographs are laid side by side."""
    root = data_folder()
    if name == "Brodatz":
        return [texdesc.read_image(root / "brodatz" / f"D{number}.png") for number in range(1, 113)]
    classes = [list(map(texdesc.read_image, find_images(folder))) for folder in sorted((root / "usptex").iterdir())]
    return [
        np.block([[tiles[(4 * row + column) % 12] for column in range(4)] for row in range(4)]) for tiles in classes
    ]


def own(name, parity, counts=range(2, 17)):
    """A mosaic for each number of regions, of random textures among the even-numbered or the odd-numbered ones."""
    rng, textures = np.random.default_rng(parity), sheets(name)[parity::2]
    layouts = [layout(count, rng) for count in counts]
    return [
        (paste([textures[i] for i in rng.choice(len(textures), each.max(), False)], each), each) for each in layouts
    ]
