"""FV-VGGVD on Brodatz and TC10: a Fisher vector of a pretrained VGG's last convolution, with linear SVMs.

pip install torch safetensors huggingface_hub
TEXDESC_DATA=that/folder python -m benchmarks.accuracy.fv_vgg [SECTION...]
"""

import sys

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from torch.nn.functional import conv2d, max_pool2d

import texdesc
from texdesc.descriptors import Fisher
from texdesc.evaluation.papers.tables import TRAINING_TILES

from ..data.sets import load
from ..markdown import choose, place
from .scoring import by_descriptor, headings, score_table

STAGES = [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)]  # VGG-16's convolutions, between its poolings.
IMAGENET_MEAN, IMAGENET_DEVIATION = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 1, 3, 1, 1))


def last_convolution(weights):
    """A function from a grey 8-bit image to its grid of 512 responses, before their ReLU. It remembers its results."""
    seen = {}

    def forward(image):
        values = torch.tensor((image / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION, dtype=torch.float32)
        for stage in STAGES:
            for n in stage:
                responses = conv2d(values, weights[f"features.{n}.weight"], weights[f"features.{n}.bias"], padding=1)
                values = responses.relu()
            values = max_pool2d(values, 2)
        return responses[0].permute(1, 2, 0).numpy()

    def respond(image):
        if (key := image.tobytes()) not in seen:
            seen[key] = forward(image)
        return seen[key]

    return respond


class RescaledSVMs(ClassifierMixin, BaseEstimator):
    """One against the rest, each rescaled so that its median training scores are 0 for the rest and 1 for its class."""

    def fit(self, vectors, labels):
        self.vectors_, products = vectors, vectors @ vectors.T
        self.machines_ = OneVsRestClassifier(SVC(kernel="precomputed")).fit(products, labels)
        scores, is_own = self.machines_.decision_function(products), labels[:, None] == self.machines_.classes_
        self.own_, self.rest_ = (np.nanmedian(np.where(chosen, scores, np.nan), axis=0) for chosen in (is_own, ~is_own))
        return self

    def predict(self, vectors):
        scores = self.machines_.decision_function(vectors @ self.vectors_.T)
        return self.machines_.classes_[((scores - self.rest_) / (self.own_ - self.rest_)).argmax(axis=1)]


def brodatz(descriptor):
    rows = texdesc.evaluate(
        load("Brodatz"), descriptor, classifier=RescaledSVMs(), train_size=TRAINING_TILES, n_splits=3
    )
    place("fv_vgg_brodatz", score_table(["Brodatz"], by_descriptor(rows), {"FV-VGGVD": [98.70]}, 2))


def tc10(descriptor):
    whole = load("TC10")
    dataset = whole.select(np.concatenate([whole.train, whole.test[::8]]))
    conditions = {"none": [0], "salt_and_pepper": [0.05, 0.3], "gaussian_noise": [5], "gaussian_blur": [1.25]}
    rows = texdesc.evaluate(dataset, descriptor, conditions, classifier=RescaledSVMs())
    place("fv_vgg_tc10", score_table(headings(conditions), by_descriptor(rows), {"FV-VGGVD": [80.0]}))


def main(names):
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    for section in choose([brodatz, tc10], names):
        section({"FV-VGGVD": Fisher(last_convolution(weights))})


if __name__ == "__main__":
    main(sys.argv[1:])
