"""scikit-image's way to classify pixels: the peer of `PixelClassifier`."""

import functools

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier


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
