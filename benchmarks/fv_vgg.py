"""FV-VGGVD on Brodatz: a Fisher vector of a pretrained VGG's last convolution, with linear SVMs.

pip install torch safetensors huggingface_hub && TEXDESC_DATA=that/folder python -m benchmarks.fv_vgg
"""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from torch.nn.functional import conv2d, max_pool2d

import texdesc
from texdesc.descriptors import Fisher

from . import published
from .markdown import place
from .papers import FITTED_SPLITS, TRAINING_TILES
from .scoring import load, score_table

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


def svm_predictions(train, labels, queries):
    """One against the rest, each rescaled so that its median training scores are 0 for the rest and 1 for its class."""
    products = train @ train.T
    machines = OneVsRestClassifier(SVC(kernel="precomputed")).fit(products, labels)
    fitted, is_own = machines.decision_function(products), labels[:, None] == machines.classes_
    own, rest = (np.nanmedian(np.where(chosen, fitted, np.nan), axis=0) for chosen in (is_own, ~is_own))
    return machines.classes_[((machines.decision_function(queries @ train.T) - rest) / (own - rest)).argmax(axis=1)]


def main():
    brodatz, rng, scores = load("Brodatz"), np.random.default_rng(0), []
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    local_features, labels = last_convolution(weights), brodatz.labels
    for _ in range(FITTED_SPLITS):
        train = np.concatenate(
            [rng.permutation(np.flatnonzero(labels == c))[:TRAINING_TILES] for c in np.unique(labels)]
        )
        test = np.setdiff1d(np.arange(len(labels)), train)
        vectors = texdesc.describe_many(brodatz.images, Fisher(local_features).fit([brodatz.images[i] for i in train]))
        known = (vectors[train], labels[train], vectors[test])
        predictions = svm_predictions(*known), texdesc.knn_classify(*known, metric="euclidean")
        scores.append([100 * np.mean(each == labels[test]) for each in predictions])
    rows, printed = {"FV-VGGVD": np.mean(scores, axis=0)}, {"FV-VGGVD": [published.FV_VGGVD_BRODATZ]}
    place("fv_vgg", score_table(["linear SVMs", "1-NN"], rows, printed, 2))


if __name__ == "__main__":
    main()
