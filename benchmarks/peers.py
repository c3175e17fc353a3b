"""What other libraries offer for the same jobs, each on one thread."""

import warnings

import cv2
import mahotas.features
import numpy as np
from skimage.feature import local_binary_pattern
from skimage.util import random_noise
from sklearn.metrics.pairwise import additive_chi2_kernel

cv2.setNumThreads(0)
warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")


def skimage_lbp(image, n_points=8, radius=1, method="default"):
    return local_binary_pattern(image, n_points, radius, method)


def _opencv_histogram(image):
    cv2.face.LBPHFaceRecognizer_create(1, 8, 1, 1).train([image], np.zeros(1, np.int32))


#: The histogram of LBP (8,1).
LBP_HISTOGRAMS = {
    "scikit-image": lambda image: np.bincount(skimage_lbp(image).astype(np.uint8).ravel(), minlength=256),
    "OpenCV": _opencv_histogram,
    "mahotas": lambda image: mahotas.features.lbp(image, 1, 8),
}


def sklearn_chi2(X, Y):
    return additive_chi2_kernel(X, Y)


NOISE = {
    "salt_and_pepper": lambda image, density: random_noise(image, "s&p", amount=density),
    "gaussian_noise": lambda image, sigma: random_noise(image, "gaussian", var=(sigma / 255) ** 2),
}
