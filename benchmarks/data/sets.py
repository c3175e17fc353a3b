"""The research data sets, from the folder that TEXDESC_DATA names."""

import dataclasses
import functools
import os
from pathlib import Path

import numpy as np

import texdesc
from texdesc import datasets
from texdesc.io import find_images, read_image, read_labels
from texdesc.io.sources import read_picture

MICROGRAPHS = ("steel", "superalloy")


def data_folder():
    return Path(os.environ["TEXDESC_DATA"])


@functools.cache
def load(name):
    root = data_folder()
    if name.startswith("Brodatz"):
        return datasets.load_brodatz(root / "brodatz", rotate=name == "BrodatzRot")
    dataset = datasets.load(root / {"TC10": "Outex_TC_00010", "USPTex": "usptex", "NEU": "neu"}[name])
    return (
        dataset
        if name == "TC10"
        else dataclasses.replace(dataset, images=list(map(texdesc.read_image, dataset.images)))
    )


def held_out(name):
    """Splits whose queries are of the odd-numbered classes, and whose training images are of all classes."""
    dataset, rng = load(name), np.random.default_rng(0)
    classes = np.unique(dataset.labels, return_inverse=True)[1]
    for _ in range(1 if name == "TC10" else 5):
        train = dataset.train
        if train is None:
            members = [rng.permutation(np.flatnonzero(classes == c)) for c in np.unique(classes)]
            train = np.concatenate([each[: (len(each) + 1) // 2] for each in members])
        yield dataclasses.replace(dataset, train=train, test=np.setdiff1d(np.flatnonzero(classes % 2), train))


@functools.cache
def color_usptex():
    dataset = datasets.load(data_folder() / "usptex")
    return datasets.Dataset([texdesc.read_image(path, channel_axis=-1) for path in dataset.images], dataset.labels)


@functools.cache
def kth_tips():
    """Trained at the middle one of nine distances."""
    paths = sorted((data_folder() / "kth_tips").glob("*/*.png"))
    is_middle = np.array(["scale_5" in path.name for path in paths])
    images, labels = list(map(texdesc.read_image, paths)), np.array([path.parent.name for path in paths])
    return datasets.Dataset(images, labels, train=np.flatnonzero(is_middle), test=np.flatnonzero(~is_middle))


def read_surface(folder):
    """The training images, and the good and the defective test images."""
    tests = find_images(folder / "test")
    sides = (
        find_images(folder / "train"),
        *([p for p in tests if (p.parent.name == "good") == is_good] for is_good in (1, 0)),
    )
    return [[read_picture(path).pixels for path in paths] for paths in sides]


@functools.cache
def micrographs(name, side):
    folder = data_folder() / "micrographs" / name / side
    return list(map(read_image, find_images(folder / "images"))), list(map(read_labels, find_images(folder / "labels")))
