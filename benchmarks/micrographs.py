"""Electron micrographs with a class for every pixel, strokes on them, and scikit-image's way to learn from those."""

import functools
import os
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from texdesc.io import find_images, read_image, read_labels

NAMES = ("steel", "superalloy")


@functools.cache
def load(name, side):
    folder = Path(os.environ["TEXDESC_DATA"]) / "micrographs" / name / side
    return list(map(read_image, find_images(folder / "images"))), list(map(read_labels, find_images(folder / "labels")))


def strokes(truth, seed=0, count=6):
    """For each class, strokes of 3×41 pixels, upright and level in turn, less what lies on other classes."""
    rng, marks = np.random.default_rng(seed), np.zeros_like(truth)
    rows, columns = np.ogrid[: truth.shape[0], : truth.shape[1]]
    for label in np.unique(truth[truth > 0]):
        centres = np.argwhere(ndimage.binary_erosion(is_own := truth == label))
        for i, (row, column) in enumerate(centres[rng.integers(len(centres), size=count)] if len(centres) else ()):
            down, across = (1, 20) if i % 2 else (20, 1)
            marks[(abs(rows - row) <= down) & (abs(columns - column) <= across) & is_own] = label
    return marks


def mean_iou(answers, truths):
    """In %: the mean over the classes of the intersection over the union, for all images together."""
    answer, truth = (np.concatenate([labels.ravel() for labels in each]) for each in (answers, truths))
    pairs = [(answer[truth > 0] == label, truth[truth > 0] == label) for label in np.unique(truth[truth > 0])]
    return 100 * np.mean([np.sum(found & true) / np.sum(found | true) for found, true in pairs])


class Forest:
    """scikit-image's default features on one core, and the forest of its example of trainable segmentation."""

    features = functools.partial(multiscale_basic_features, workers=1)

    def fit(self, images, label_images):
        pairs = zip(images, label_images, strict=True)
        rows, labels = zip(*((Forest.features(x)[marks > 0], marks[marks > 0]) for x, marks in pairs), strict=True)
        self.forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, random_state=0)
        rows, labels = np.concatenate(rows), np.concatenate(labels)
        step = len(rows) // 300_000 | 1  # All pixels of whole label images would take it many minutes.
        self.forest.fit(rows[::step], labels[::step])
        return self

    def predict(self, image):
        return self.forest.predict(Forest.features(image).reshape(image.size, -1)).reshape(image.shape)
