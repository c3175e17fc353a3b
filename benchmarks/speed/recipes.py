"""Each job as one would write it without texdesc, on one thread.

`python -m benchmarks.speed.recipes NAME FOLDER...` runs one on folders of files, as the peer of the command. So that
its start-up is fair, each recipe imports only what it needs.
"""

import sys
from pathlib import Path

import numpy as np

N_CLASSES = 3  # Image `i` is of class `i % N_CLASSES`.
DENSITIES = (0.1, 0.5)
LBP_WINDOW, GLCM_WINDOW = 33, 15


def classes_of(images):
    return np.arange(len(images)) % N_CLASSES


def lbp(image, n_points=8, radius=1, method="default"):
    from skimage.feature import local_binary_pattern

    return local_binary_pattern(image, n_points, radius, method)


def lbp_histogram(image, mask=...):
    return np.bincount(lbp(image)[mask].astype(np.uint8).ravel(), minlength=256)


def opencv_histogram(image):
    import cv2

    cv2.setNumThreads(0)
    (model := cv2.face.LBPHFaceRecognizer_create(1, 8, 1, 1)).train([image], np.zeros(1, np.int32))
    return model.getHistograms()[0][0]


def glcm(image):
    from skimage.feature import graycomatrix, graycoprops

    matrices = graycomatrix(image >> 3, [1], np.pi * np.arange(4) / 4, 32, symmetric=True, normed=True)
    return [graycoprops(matrices, name) for name in ("contrast", "homogeneity", "energy", "correlation")]


def chi2(queries, references):
    from sklearn.metrics.pairwise import additive_chi2_kernel

    return additive_chi2_kernel(queries, references)  # It is negative, and greatest for the nearest.


def lbp_maps(images):
    return list(map(lbp, images))


def lbp_histograms(images):
    return list(map(lbp_histogram, images))


def opencv_histograms(images):
    return list(map(opencv_histogram, images))


def glcm_features(images):
    return list(map(glcm, images))


def nearest_classes(references, queries):
    return classes_of(references)[chi2(queries, references).argmax(axis=1)]


def nearest_images(references, queries):
    return nearest_classes(opencv_histograms(references), opencv_histograms(queries))


def noisy_accuracies(images):
    """Trained on the first half, and tested on the second at each density."""
    from skimage.util import img_as_ubyte, random_noise

    train, test = images[: len(images) // 2], images[len(images) // 2 :]
    references, accuracies = opencv_histograms(train), []
    for density in DENSITIES:
        noisy = [img_as_ubyte(random_noise(image, "s&p", amount=density)) for image in test]
        accuracies.append(np.mean(nearest_classes(references, opencv_histograms(noisy)) == classes_of(test)))
    return accuracies


def three_rings(images):
    """Ojala's uniform codes at radii 1 to 3, which is the usual start for a classifier or a detector."""

    def histogram(image, radius):
        codes = lbp(image, 8 * radius, radius, "uniform").astype(np.uint8)
        return np.bincount(codes.ravel(), minlength=8 * radius + 2) / codes.size

    return np.array([np.concatenate([histogram(image, radius) for radius in (1, 2, 3)]) for image in images])


def support_vectors(images):
    from sklearn.svm import SVC

    return SVC().fit(three_rings(images), classes_of(images))


def dense_lbp(images, step=8):
    from skimage.filters.rank import windowed_histogram

    window = np.ones((LBP_WINDOW, LBP_WINDOW))
    maps = (lbp(image, method="uniform").astype(np.uint8) for image in images)
    return [windowed_histogram(codes, window, n_bins=10)[::step, ::step] for codes in maps]


def dense_glcm(images, step=8):
    reach = GLCM_WINDOW // 2
    return [
        glcm(image[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1])
        for image in images
        for y in range(step // 2, image.shape[0], step)
        for x in range(step // 2, image.shape[1], step)
    ]


def _objects(images, label_images):
    from skimage.measure import regionprops

    for image, labels in zip(images, label_images, strict=True):
        yield from ((image[region.slice], region.image) for region in regionprops(labels))


def lbp_of_objects(images, label_images):
    return [lbp_histogram(box, mask) for box, mask in _objects(images, label_images)]


def glcm_of_objects(images, label_images):
    return [glcm(box) for box, _ in _objects(images, label_images)]


def glcm_of_volumes(volumes):
    from mahotas.features import haralick

    return [haralick(volume >> 3) for volume in volumes]


def lbp_top(volumes):
    return [lbp_histograms(np.moveaxis(volume, axis, 0)) for volume in volumes for axis in range(3)]


def forest_segmentation(images, marker_images):
    """scikit-image's trainable segmentation, with the settings of its own example."""
    from skimage import feature, future
    from sklearn.ensemble import RandomForestClassifier

    (image,), (markers,) = images, marker_images
    features = feature.multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16, workers=1)
    forest = RandomForestClassifier(n_estimators=50, max_depth=10, max_samples=0.05, random_state=0)
    return future.predict_segmenter(features, future.fit_segmenter(markers, features, forest))


def _read(path):
    if path.suffix == ".tif":
        from tifffile import imread

        return imread(path)
    from PIL import Image

    return np.array(Image.open(path))


if __name__ == "__main__":
    name, *folders = sys.argv[1:]
    files = (sorted(Path(folder).glob("*/*"), key=lambda path: int(path.stem)) for folder in folders)
    globals()[name](*(list(map(_read, paths)) for paths in files))
