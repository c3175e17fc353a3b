"""The research data sets, and tables of scores on them."""

import dataclasses
import functools
import os
from pathlib import Path

import numpy as np

import texdesc
from texdesc import datasets

from .markdown import DOCS, table

LABELS = {
    "none": "clean",
    "salt_and_pepper": "s&p {:.0%}",
    "random_impulse": "impulse {:.0%}",
    "gaussian_noise": "noise {}",
    "gaussian_blur": "blur {}",
    "snr": "SNR {}",
    "mixed": "mixed {}",
    "motion_blur": "motion {}",
    "jpeg": "JPEG {}",
    "scale": "scale {}",
    "gamma": "gamma {}",
}
evaluate = functools.partial(texdesc.evaluate, n_splits=100, workers=1)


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


def headings(conditions):
    return [
        LABELS[getattr(key, "__name__", key)].format(level) for key, levels in conditions.items() for level in levels
    ]


def by_descriptor(rows):
    scores = {}
    for row in rows:
        scores.setdefault(row["descriptor"], []).append(row["accuracy"])
    return scores


def score_table(header, scores, printed=None, digits=1):
    """A row for each descriptor. Published figures follow in brackets."""
    rows = []
    for name, values in scores.items():
        cells = [f"{value:.{digits}f}" for value in values]
        if name in (printed or {}):
            cells = [f"{cell} ({value:.{digits}f})" for cell, value in zip(cells, printed[name], strict=False)] + cells[
                len(printed[name]) :
            ]
        rows.append([name, *cells])
    return table(["", *header], rows)


def save(name, figure):
    figure.savefig(DOCS / "charts" / f"{name}.png", dpi=90)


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
