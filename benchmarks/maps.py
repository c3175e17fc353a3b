"""The tables of docs/segment.md and docs/defects.md. `benchmarks.results` runs them."""

import os
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.draw import line
from sklearn.metrics import roc_auc_score

import texdesc
from texdesc import DefectDetector, noise, segment
from texdesc.io import find_images, read_mask

from . import mosaics
from .damage import as_8bit
from .markdown import table


def segmentation():
    outex = mosaics.outex()
    sets = {
        "Outex, 30 mosaics of 5": outex,
        "the same at 30% salt and pepper": [(noise.salt_and_pepper(x, 0.3, rng=0), truth) for x, truth in outex],
        "Brodatz, 15 mosaics of 2 to 16": mosaics.own("Brodatz", 1),
        "USPTex, the same": mosaics.own("USPTex", 1),
    }
    rows = []
    for name, pairs in sets.items():
        scores = [
            [
                mosaics.share_right(segment(image, truth.max(), workers=1), truth),
                100 * np.mean(segment(image, markers=mosaics.crosses(truth), workers=1) == truth),
                mosaics.share_right(segment(image, workers=1), truth),
            ]
            for image, truth in pairs
        ]
        rows.append([name, *(f"{np.mean(each):.1f} ({min(each):.0f})" for each in zip(*scores, strict=True))])
    yield "segmentation", table(["", "given their number", "from markers", "given neither"], rows)


def score_surface(folder):
    detector = DefectDetector(workers=1).fit(good := find_images(folder / "train"))
    paths = find_images(folder / "test")
    is_bad, maps = np.array([path.parent.name != "good" for path in paths]), list(map(detector.score_map, paths))
    truths = [
        read_mask(folder / "ground_truth" / path.parent.name / f"{path.stem}_mask.png")
        if bad
        else np.zeros(own.shape, bool)
        for path, bad, own in zip(paths, is_bad, maps, strict=True)
    ]
    scores = np.array([own.max() for own in maps])
    at_pixels = (np.concatenate([each[::2, ::2].ravel() for each in both]) for both in (truths, maps))
    return [
        len(good),
        f"{100 * roc_auc_score(is_bad, scores):.1f}",
        f"{100 * roc_auc_score(*at_pixels):.1f}",
        *(f"{np.sum(scores[which] > 1)} of {which.sum()}" for which in (is_bad, ~is_bad)),
    ]


def defects():
    folders = sorted((Path(os.environ["TEXDESC_DATA"]) / "defects").iterdir())
    header = ["", "good images", "image AUROC", "pixel AUROC", "defects found", "false alarms"]
    yield "defects", table(header, [[folder.name, *score_surface(folder)] for folder in folders])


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


def made_defects():
    """Each of Outex's 24 surfaces has 20 upright images. Ten train, and ten are tested with and without flaws."""
    rng = np.random.default_rng(0)
    folder, scores = Path(os.environ["TEXDESC_DATA"]) / "Outex_TC_00010", []
    dataset = texdesc.datasets.load_outex(folder, normalize=False)
    for label in np.unique(dataset.labels):
        images = [dataset.images[i] for i in rng.permutation(dataset.train[dataset.labels[dataset.train] == label])]
        detector = DefectDetector(workers=1).fit(images[:10])
        flawed = [[as_8bit(flaw(image.astype(float), rng)) for image in images[10:]] for flaw in FLAWS.values()]
        scores.append([detector.score_images(each) for each in (images[10:], *flawed)])
    good, *bad = np.swapaxes(scores, 0, 1)
    rows = [["none", "", f"{100 * np.mean(good > 1):.1f}"]]
    for name, own in zip(FLAWS, bad, strict=True):
        rows.append([name, f"{100 * np.mean(own[:, :, None] > good[:, None]):.1f}", f"{100 * np.mean(own > 1):.1f}"])
    yield "made_defects", table(["flaw", "image AUROC", "called defective"], rows)


SECTIONS = [segmentation, defects, made_defects]
