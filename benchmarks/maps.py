"""The tables of docs/segment.md and docs/defects.md. `benchmarks.results` runs them."""

import os
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.draw import line
from sklearn.metrics import roc_auc_score

import texdesc
from texdesc import DefectDetector, PixelClassifier, noise, segment
from texdesc.io import find_images
from texdesc.io.sources import read_picture

from . import micrographs, mosaics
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


def micrograph_scores(name, make_model=PixelClassifier):
    """From strokes on the same image, from strokes on every training image, and from their whole labels."""
    (images, labels), (queries, truths) = micrographs.load(name, "train"), micrographs.load(name, "test")

    def from_own_strokes(image, marks):
        return (
            segment(image, markers=marks)
            if make_model is PixelClassifier
            else make_model().fit([image], [marks]).predict(image)
        )

    yield micrographs.mean_iou(list(map(from_own_strokes, queries, map(micrographs.strokes, truths))), truths)
    for marks in (map(micrographs.strokes, labels), labels):
        yield micrographs.mean_iou(list(map(make_model().fit(images, marks).predict, queries)), truths)


def segmentation_of_micrographs():
    columns = {
        f"{name}, {title}": list(micrograph_scores(name, make_model))
        for name in micrographs.NAMES
        for title, make_model in (("texdesc", PixelClassifier), ("scikit-image", micrographs.Forest))
    }
    titles = ("`segment`, from strokes on the image itself", "strokes on every training image", "whole training labels")
    rows = [[title, *(f"{each[i]:.1f}" for each in columns.values())] for i, title in enumerate(titles)]
    yield "micrographs", table(["", *columns], rows)


def tilted_lamp(image):
    gains = np.linspace(0.975, 1.025, image.shape[1])
    return as_8bit(image * (gains[:, None] if image.ndim == 3 else gains))


def middle_of(image):
    y, x = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    return y * y + x * x < 0.8


#: Changes that should raise no alarm. Each gives an image, or a pair of an image and its mask.
SMALL_CHANGES = {
    "five columns cropped": lambda image: image[:, 5:],
    "lamp 5% uneven": tilted_lamp,
    "defocus σ = 0.6": lambda image: noise.gaussian_blur(image, 0.6, channel_axis=-1 if image.ndim == 3 else None),
    "a mask on the query": lambda image: (image, middle_of(image)),
}


def read_surface(folder):
    """The training images, and the good and the defective test images."""
    tests = find_images(folder / "test")
    sides = (
        find_images(folder / "train"),
        *([p for p in tests if (p.parent.name == "good") == is_good] for is_good in (1, 0)),
    )
    return [[read_picture(path).pixels for path in paths] for paths in sides]


def score_surface(train, good, bad, n_draws=5):
    """The means over random choices of 20 good images: AUROC, found, false alarms, those under each small change, and
    found when a tenth of the training images are defective."""
    rows = []
    for seed in range(n_draws if len(train) > 20 else 1):
        rng = np.random.default_rng(seed)
        chosen = [train[i] for i in rng.permutation(len(train))[:20]]
        detector = DefectDetector().fit(chosen)
        of_good, of_bad = detector.score_images(good), detector.score_images(bad)
        changed = [detector.is_defective(map(change, good)).mean() for change in SMALL_CHANGES.values()]
        order, n_bad = rng.permutation(len(bad)), len(chosen) // 10
        misled = DefectDetector().fit(chosen[n_bad:] + [bad[i] for i in order[:n_bad]])
        auroc = roc_auc_score([0] * len(good) + [1] * len(bad), np.append(of_good, of_bad))
        rows.append(
            [
                auroc,
                np.mean(of_bad > 1),
                np.mean(of_good > 1),
                *changed,
                misled.is_defective(bad[i] for i in order[n_bad:]).mean(),
            ]
        )
    return 100 * np.mean(rows, axis=0)


def defects():
    surfaces = {
        folder.name: read_surface(folder) for folder in sorted((Path(os.environ["TEXDESC_DATA"]) / "defects").iterdir())
    }
    scores = {name: score_surface(*surface) for name, surface in surfaces.items()}
    counts = {name: [len(good), len(bad)] for name, (_, good, bad) in surfaces.items()}
    rows = [[name, *counts[name], *(f"{each:.0f}" for each in own)] for name, own in scores.items()]
    n_good, n_bad = np.transpose(list(counts.values()))
    columns = np.transpose(list(scores.values()))
    overall = [
        np.average(column, weights=n_bad if i in (1, len(columns) - 1) else n_good) for i, column in enumerate(columns)
    ]
    rows.append(["**all**", n_good.sum(), n_bad.sum(), "", *(f"{each:.1f}" for each in overall[1:])])
    header = ["", "good", "defective", "AUROC", "found", "false alarms", *SMALL_CHANGES, "found, misled"]
    yield "defects", table(header, rows)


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


def score_painted(dataset, labels):
    """The scores with axes (none or a flaw, surface, image). Of a surface's 20 upright images, ten train."""
    rng, scores = np.random.default_rng(0), []
    for label in labels:
        images = [dataset.images[i] for i in rng.permutation(dataset.train[dataset.labels[dataset.train] == label])]
        detector = DefectDetector(workers=1).fit(images[:10])
        flawed = [[as_8bit(flaw(image.astype(float), rng)) for image in images[10:]] for flaw in FLAWS.values()]
        scores.append([detector.score_images(each) for each in (images[10:], *flawed)])
    return np.swapaxes(scores, 0, 1)


def made_defects():
    dataset = texdesc.datasets.load_outex(Path(os.environ["TEXDESC_DATA"]) / "Outex_TC_00010", normalize=False)
    rows = []
    for start, name in enumerate(("even classes", "odd classes")):
        shares = 100 * np.mean(score_painted(dataset, np.unique(dataset.labels)[start::2]) > 1, axis=(1, 2))
        rows.append([name, *(f"{each:.1f}" for each in (*shares, shares[1:].mean()))])
    yield "made_defects", table(["", "no flaw", *FLAWS, "mean of the flaws"], rows)


SECTIONS = [segmentation, segmentation_of_micrographs, defects, made_defects]
