"""Each job beside its fastest peer, on inputs that no kernel was tuned on. `benchmarks.compare` prints the table.

A job is a function that prepares its input, and returns our call and the peer's.
"""

import functools

import mahotas.features
import numpy as np
from scipy import ndimage
from skimage import data, feature, filters, future, measure
from sklearn.ensemble import RandomForestClassifier

import texdesc
from texdesc import noise

from . import mosaics, peers
from .suite.inputs import make_histograms

ANGLES = np.pi * np.arange(4) / 4
LBP = "scikit-image's LBP (8,1)"
GLCM = "`graycomatrix` and four `graycoprops`"


def picture(side):
    """Brick, mirrored out to this size."""
    return np.pad(data.brick(), (0, max(side - 512, 0)), "symmetric")[:side, :side].copy()


def on_picture(side, ours, peer=peers.skimage_lbp, degrade=lambda image: image):
    def prepare():
        image = degrade(picture(side))
        return lambda: ours(image, workers=1), lambda: peer(image)

    return prepare


def skimage_glcm(image):
    matrices = feature.graycomatrix(image >> 3, [1], ANGLES, 32, symmetric=True, normed=True)
    return [feature.graycoprops(matrices, name) for name in ("contrast", "homogeneity", "energy", "correlation")]


def chi2():
    x, y = make_histograms(1000), make_histograms(1000, seed=1)
    return lambda: texdesc.chi2_distance(x, y, workers=1), lambda: peers.sklearn_chi2(x, y)


def dense_glcm():
    image = picture(48)
    windows = [image[max(y - 7, 0) : y + 8, max(x - 7, 0) : x + 8] for y, x in np.ndindex(image.shape)]
    return lambda: texdesc.dense_features(image, "glcm", window=15, step=1, workers=1), lambda: list(
        map(skimage_glcm, windows)
    )


def dense_lbp(step):
    def peer(image):
        codes = peers.skimage_lbp(image, method="uniform").astype(np.uint8)
        return filters.rank.windowed_histogram(codes, np.ones((33, 33)), n_bins=10)[::step, ::step]

    return on_picture(
        512, functools.partial(texdesc.dense_features, descriptor="lbp", method="uniform", window=33, step=step), peer
    )


def objects(descriptor, peer, **params):
    def prepare():
        image, disc = picture(1600), np.hypot(*np.ogrid[-7.5:8, -7.5:8]) < 6.5
        labels = np.kron(np.arange(1, 10_001).reshape(100, 100), disc)
        return (
            lambda: texdesc.regions_table(image, labels, descriptor, workers=1, **params),
            lambda: [peer(image[region.slice], region.image) for region in measure.regionprops(labels)],
        )

    return prepare


def lbp_of_object(image, mask):
    return np.bincount(peers.skimage_lbp(image)[mask].astype(np.intp), minlength=256)


@functools.cache
def volume():
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((256,) * 3, np.float32), 1.5)
    return (128 + 30 * field / field.std()).clip(0, 255).astype(np.uint8)


def glcm_of_volume():
    return lambda: texdesc.describe_volume(volume(), "glcm", workers=1), lambda: mahotas.features.haralick(
        volume() >> 3
    )


def lbp_top():
    small = volume()[:128, :128, :128].copy()
    slices = [each for axis in range(3) for each in np.moveaxis(small, axis, 0)]
    return lambda: texdesc.describe_volume(small, "lbp", workers=1), lambda: list(
        map(peers.LBP_HISTOGRAMS["scikit-image"], slices)
    )


def segmentation():
    truth = mosaics.layout(3, np.random.default_rng(5))
    image, markers = mosaics.paste([data.brick(), data.grass(), data.gravel()], truth), mosaics.crosses(truth)

    def recipe():
        features = feature.multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16, workers=1)
        forest = RandomForestClassifier(n_estimators=50, max_depth=10, max_samples=0.05, random_state=0)
        return future.predict_segmenter(features, future.fit_segmenter(markers, features, forest))

    return lambda: texdesc.segment(image, markers=markers, workers=1), recipe


def inspection(side):
    def prepare():
        detector, image = texdesc.DefectDetector(workers=1).fit(np.split(picture(1024), 8)), picture(side)
        return lambda: detector.score_map(image), lambda: peers.skimage_lbp(image)

    return prepare


def classification():
    tiles = [
        load()[y : y + 128, x : x + 128]
        for load in (data.brick, data.grass, data.gravel)
        for y in range(0, 512, 128)
        for x in range(0, 512, 128)
    ]
    model = texdesc.TextureClassifier(workers=1).fit(tiles, np.repeat(range(3), 16))
    return lambda: model.predict(tiles), lambda: texdesc.describe_many(tiles, workers=1)


describe_glcm = functools.partial(texdesc.describe, descriptor="glcm")
#: What is timed, beside what, and how.
JOBS = [
    ("`lbp`, 1024²", LBP, on_picture(1024, texdesc.lbp)),
    ("`rambp`, 1024²", LBP, on_picture(1024, texdesc.rambp)),
    ("`describe`, the default, 1024²", LBP, on_picture(1024, texdesc.describe)),
    (
        "the same at 50% salt and pepper",
        LBP,
        on_picture(1024, texdesc.describe, degrade=lambda x: noise.salt_and_pepper(x, 0.5, rng=0)),
    ),
    ("the same, clean, at 128²", LBP, on_picture(128, texdesc.describe)),
    ("25 GLCM features, 1024²", GLCM, on_picture(1024, describe_glcm, skimage_glcm)),
    ("`chi2_distance`, 1000 × 1000 × 256", "scikit-learn's `additive_chi2_kernel`", chi2),
    ("`TextureClassifier.predict`, 48 images of 128²", "our own `describe_many`", classification),
    ("`segment`, 512²", "scikit-image's features and a forest", segmentation),
    ("`DefectDetector.score_map`, 256²", LBP, inspection(256)),
    ("the same at 1024²", LBP, inspection(1024)),
    ("`dense_features`, LBP, window 33, step 8, 512²", "scikit-image's LBP and `windowed_histogram`", dense_lbp(8)),
    ("the same at step 1", "the same", dense_lbp(1)),
    ("`dense_features`, GLCM, window 15, step 1, 48²", f"a loop over {GLCM}", dense_glcm),
    ("`regions_table`, 10,000 objects, LBP", "a loop over scikit-image", objects("lbp", lbp_of_object)),
    ("the same with GLCM", "the same", objects("glcm", lambda image, _mask: skimage_glcm(image))),
    ("`describe_volume`, GLCM, 256³", "mahotas", glcm_of_volume),
    ("`describe_volume`, LBP-TOP, 128³", "scikit-image on each slice", lbp_top),
]
