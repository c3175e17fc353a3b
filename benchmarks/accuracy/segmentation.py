"""The tables of docs/segment.md."""

import numpy as np

from tests.synthetic.regions import crosses, mean_iou, share_right, strokes
from texdesc import PixelClassifier, noise, segment

from ..data import mosaics
from ..data.sets import MICROGRAPHS, micrographs
from ..markdown import table
from ..speed.forest import Forest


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
                share_right(segment(image, truth.max(), workers=1), truth),
                100 * np.mean(segment(image, markers=crosses(truth), workers=1) == truth),
                share_right(segment(image, workers=1), truth),
            ]
            for image, truth in pairs
        ]
        rows.append([name, *(f"{np.mean(each):.1f} ({min(each):.0f})" for each in zip(*scores, strict=True))])
    yield "segmentation", table(["", "given their number", "from markers", "given neither"], rows)


def micrograph_scores(name, make_model=PixelClassifier):
    """From strokes on the same image, from strokes on every training image, and from their whole labels."""
    (images, labels), (queries, truths) = micrographs(name, "train"), micrographs(name, "test")

    def from_own_strokes(image, marks):
        return (
            segment(image, markers=marks)
            if make_model is PixelClassifier
            else make_model().fit([image], [marks]).predict(image)
        )

    yield mean_iou(list(map(from_own_strokes, queries, map(strokes, truths))), truths)
    for marks in (map(strokes, labels), labels):
        yield mean_iou(list(map(make_model().fit(images, marks).predict, queries)), truths)


def segmentation_of_micrographs():
    columns = {
        f"{name}, {title}": list(micrograph_scores(name, make_model))
        for name in MICROGRAPHS
        for title, make_model in (("texdesc", PixelClassifier), ("scikit-image", Forest))
    }
    titles = ("`segment`, from strokes on the image itself", "strokes on every training image", "whole training labels")
    rows = [[title, *(f"{each[i]:.1f}" for each in columns.values())] for i, title in enumerate(titles)]
    yield "micrographs", table(["", *columns], rows)


SECTIONS = [segmentation, segmentation_of_micrographs]
