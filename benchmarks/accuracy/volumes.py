"""The tables of docs/measure.md, on synthetic data."""

import numpy as np
from skimage import data

import texdesc
from tests.synthetic.volumes import CONDITIONS, accuracy, of_slices, of_volume

from ..markdown import table
from .scoring import score_table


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
