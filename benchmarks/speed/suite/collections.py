"""Batches, matching, the estimators and the command."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import texdesc

from .images import _Warmed
from .inputs import make_histograms, make_patches


class Batches(_Warmed):
    params, param_names = [["robust", "rambp", "lbp"], [32, 128], [1, 2]], ["descriptor", "side", "workers"]

    def prepare(self, name, side, workers):
        patches = make_patches(256, side)
        return lambda: texdesc.describe_many(patches, name, workers=workers)


class Matching(_Warmed):
    params = [["chi2_distance", "retrieve", "knn_classify", "precision_recall"], [1, 1000], [1000, 10_000]]
    param_names = ["function", "queries", "database"]

    def prepare(self, function, n, m):
        queries, database, labels = make_histograms(n), make_histograms(m, seed=1), np.arange(m) % 24
        indices = texdesc.retrieve(database, queries, 21).indices
        return {
            "chi2_distance": lambda: texdesc.chi2_distance(queries, database, workers=1),
            "retrieve": lambda: texdesc.retrieve(database, queries, 21, workers=1),
            "knn_classify": lambda: texdesc.knn_classify(database, labels, queries, 21, workers=1),
            "precision_recall": lambda: texdesc.precision_recall(indices, labels, labels[:n]),
        }[function]


class Workflows(_Warmed):
    params, param_names = [["evaluate", "pipeline"]], ["workflow"]

    def prepare(self, workflow):
        from sklearn.pipeline import make_pipeline

        from texdesc.sklearn import Chi2Classifier, TextureFeatures

        demo = texdesc.datasets.load_demo()
        if workflow == "evaluate":
            return lambda: texdesc.evaluate(demo, "rambp", {"salt_and_pepper": [0.1, 0.5]}, k=range(1, 22))
        pipeline = make_pipeline(TextureFeatures("rambp"), Chi2Classifier())
        return lambda: pipeline.fit(demo.images, demo.labels).predict(demo.images)


class Command(_Warmed):
    params, param_names = [["--help", "demo", "describe", "classify", "search", "evaluate"]], ["command"]

    def prepare(self, command):
        self.scratch = tempfile.TemporaryDirectory()
        for i, patch in enumerate(make_patches(200, 128)):
            Path(self.scratch.name, str(i % 4)).mkdir(exist_ok=True)
            Image.fromarray(patch).save(Path(self.scratch.name, str(i % 4), f"{i}.png"))
        arguments = {"describe": ". -o g.npz", "classify": ". 0", "search": ". 0/0.png", "evaluate": "."}
        line = [sys.executable, "-m", "texdesc", command, *arguments.get(command, "").split()]
        return lambda: subprocess.run(line, cwd=self.scratch.name, check=True, capture_output=True)
