"""Each job, through each interface that offers it, beside its fastest peer. `benchmarks.speed` times them.

The images are scikit-image's brick, or tiles of that, gravel and grass. The kernels were profiled on grass.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from skimage import data

import texdesc
from texdesc.datasets import Dataset
from texdesc.sklearn import Chi2Classifier, TextureFeatures

from ..data.photographs import bricks, marked_mosaic, mirrored_out, objects, smoothed_noise, tiles
from . import recipes
from .recipes import classes_of
from .suite.inputs import make_histograms

LBP = "scikit-image's LBP"
GLCM = "`graycomatrix` and four `graycoprops`"
THREE_RINGS = "scikit-image's LBP on three rings"


class Job(NamedTuple):
    title: str
    peer_name: str
    recipe: Callable
    #: A function that makes the arguments of the recipe and of each call, by the name of their size.
    inputs: dict[str, Callable]
    #: By interface.
    calls: dict[str, Callable]
    #: Argument `i` is in the folder of that name, with a subfolder for each class.
    command: str | None = None


# Inputs. Each argument is a list of arrays, so that it can be a folder of files too.


def histograms(n_known, n_new):
    return make_histograms(n_known), make_histograms(n_new, seed=1)


def sized(make, label, *sizes):
    return {label.format(size): functools.partial(make, size) for size in sizes}


# Calls


def on_each(function, *args, **params):
    return lambda *lists: [function(*items, *args, workers=1, **params) for items in zip(*lists, strict=True)]


def lazily(function, *args, **params):
    return lambda images: [function(image, *args, **params).compute(scheduler="sync") for image in images]


def mapping(function):
    calls = {"function": on_each(function), "Dask": lazily(functools.partial(texdesc.dask.map_codes, function))}
    return Job(f"`{function.__name__}`", LBP, recipes.lbp_maps, sized(bricks, "{}²", 256, 1024, 4096), calls)


def describing(title, descriptor, peer_name, recipe, density=0):
    calls = {"function": on_each(texdesc.describe, descriptor), "Dask": lazily(texdesc.dask.describe, descriptor)}
    inputs = sized(functools.partial(bricks, density=density), "{}²", 128, 1024, 4096)
    return Job(f"`describe`, {title}", peer_name, recipe, inputs, calls)


def describing_many(title, descriptor, peer_name, recipe):
    calls = {
        "function": functools.partial(texdesc.describe_many, descriptor=descriptor, workers=1),
        "estimator": TextureFeatures(descriptor, workers=1).fit_transform,
    }
    inputs, command = sized(tiles, "{} of 128²", 48, 4800), f"describe 0 --descriptor {descriptor} -o out.npz"
    return Job(f"`describe_many`, {title}", peer_name, recipe, inputs, calls, command)


def sliding(title, peer_name, recipe, sides, *, step, **params):
    calls = {
        "function": on_each(texdesc.dense_features, step=step, **params),
        "Dask": lazily(texdesc.dask.dense_features, step=step, **params),
    }
    recipe = functools.partial(recipe, step=step)
    return Job(f"`dense_features`, {title}, step {step}", peer_name, recipe, sized(bricks, "{}²", *sides), calls)


def measuring_objects(descriptor, recipe):
    inputs = {"100 objects": lambda: objects(10), "10,000 objects": lambda: objects(100)}
    calls = {"function": on_each(texdesc.regions_table, descriptor)}
    command = f"describe 0 --labels 1 --descriptor {descriptor} -o out.csv"
    return Job(f"`regions_table`, {descriptor.upper()}", "a loop over scikit-image", recipe, inputs, calls, command)


def measuring_volumes(descriptor, peer_name, recipe):
    calls = {
        "function": on_each(texdesc.describe_volume, descriptor),
        "Dask": lazily(texdesc.dask.describe_volume, descriptor),
    }
    inputs, command = (
        sized(smoothed_noise, "{}³", 64, 256),
        f"describe 0 --volumes --descriptor {descriptor} -o out.csv",
    )
    return Job(f"`describe_volume`, {descriptor.upper()}", peer_name, recipe, inputs, calls, command)


@functools.cache
def classifier():
    (images,) = tiles(48, seed=1)
    return texdesc.TextureClassifier(workers=1).fit(images, classes_of(images))


@functools.cache
def detector():
    return texdesc.DefectDetector(workers=1).fit(np.split(mirrored_out(data.brick(), 1024), 8))


def evaluating(images):
    halves = np.split(np.arange(len(images)), 2)
    dataset = Dataset(images, classes_of(images), None, *halves)
    return texdesc.evaluate(dataset, "lbp", {"salt_and_pepper": recipes.DENSITIES}, workers=1)


def searching(references, queries):
    vectors = (texdesc.describe_many(images, "lbp", workers=1) for images in (references, queries))
    return texdesc.knn_classify(next(vectors), classes_of(references), next(vectors), workers=1)


DENSE_LBP = {"descriptor": "lbp", "method": "uniform", "window": recipes.LBP_WINDOW}
DENSE_GLCM = {"descriptor": "glcm", "window": recipes.GLCM_WINDOW}
WINDOWED = f"{LBP} and `windowed_histogram`"

LBP_MAP, RAMBP_MAP = mapping(texdesc.lbp), mapping(texdesc.rambp)
DEFAULT = describing("the default", "robust", LBP, recipes.lbp_histograms)
NOISY = describing("the default at 50% salt and pepper", "robust", LBP, recipes.lbp_histograms, density=0.5)
LBP_VECTOR = describing("LBP", "lbp", "OpenCV", recipes.opencv_histograms)
GLCM_VECTOR = describing("GLCM", "glcm", GLCM, recipes.glcm_features)
DEFAULT_BATCH = describing_many("the default", "robust", LBP, recipes.lbp_histograms)
LBP_BATCH = describing_many("LBP", "lbp", "OpenCV", recipes.opencv_histograms)
NEIGHBOURS = Job(
    "`knn_classify`, 256 bins",
    "scikit-learn's `additive_chi2_kernel`",
    recipes.nearest_classes,
    {"1 in 100,000": lambda: histograms(100_000, 1), "1000 in 1000": lambda: histograms(1000, 1000)},
    {
        "function": lambda known, new: texdesc.knn_classify(known, classes_of(known), new, workers=1),
        "estimator": lambda known, new: Chi2Classifier(workers=1).fit(known, classes_of(known)).predict(new),
    },
)
GALLERY = Job(
    "classifying by a gallery of LBP",
    "OpenCV and scikit-learn",
    recipes.nearest_images,
    sized(lambda count: (*tiles(count), *tiles(count, seed=1)), "{0} in {0}", 48, 2400),
    {"function": searching},
    "classify 0 1 --descriptor lbp",
)
EVALUATION = Job(
    "`evaluate`, LBP",
    "OpenCV, scikit-image and scikit-learn",
    recipes.noisy_accuracies,
    sized(tiles, "{} of 128²", 48, 2400),
    {"function": evaluating},
    "evaluate 0 --descriptor lbp --degradation salt_and_pepper=0.1,0.5 --splits 1",
)
TRAINING = Job(
    "`TextureClassifier.fit`",
    f"{THREE_RINGS}, and an SVM",
    recipes.support_vectors,
    sized(tiles, "{} of 128²", 48, 480),
    {"estimator": lambda images: texdesc.TextureClassifier(workers=1).fit(images, classes_of(images))},
    "train 0 -o out.npz",
)
PREDICTION = Job(
    "`TextureClassifier.predict`",
    THREE_RINGS,
    recipes.three_rings,
    sized(tiles, "{} of 128²", 48, 960),
    {"estimator": lambda images: classifier().predict(images)},
    "classify classifier.npz 0",
)
SEGMENTATION = Job(
    "`segment`, from markers",
    "scikit-image's features and a forest",
    recipes.forest_segmentation,
    sized(marked_mosaic, "{}²", 512, 2048),
    {"function": lambda images, markers: texdesc.segment(images[0], markers=markers[0], workers=1)},
    "segment 0/0/0.png --markers 1/0/0.png -o out.png",
)
LEARNING = Job(
    "`DefectDetector.fit`",
    THREE_RINGS,
    recipes.three_rings,
    sized(tiles, "{} of 128²", 24, 240),
    {"estimator": lambda images: texdesc.DefectDetector(workers=1).fit(images)},
    "inspect 0 -o out.npz",
)
INSPECTION = Job(
    "`DefectDetector.score_images`",
    THREE_RINGS,
    recipes.three_rings,
    sized(bricks, "{}²", 256, 1024, 4096),
    {"estimator": lambda images: detector().score_images(images)},
    "inspect detector.npz 0",
)
LBP_WINDOWS = sliding("LBP", WINDOWED, recipes.dense_lbp, (512, 2048), step=8, **DENSE_LBP)
LBP_AT_EACH_PIXEL = sliding("LBP", WINDOWED, recipes.dense_lbp, (512, 2048), step=1, **DENSE_LBP)
GLCM_WINDOWS = sliding("GLCM", f"a loop over {GLCM}", recipes.dense_glcm, (128, 512), step=8, **DENSE_GLCM)
LBP_OBJECTS = measuring_objects("lbp", recipes.lbp_of_objects)
GLCM_OBJECTS = measuring_objects("glcm", recipes.glcm_of_objects)
GLCM_VOLUME = measuring_volumes("glcm", "mahotas", recipes.glcm_of_volumes)
LBP_VOLUME = measuring_volumes("lbp", f"{LBP} on each slice", recipes.lbp_top)
JOBS = [
    *(LBP_MAP, RAMBP_MAP, DEFAULT, NOISY, LBP_VECTOR, GLCM_VECTOR, DEFAULT_BATCH, LBP_BATCH),
    *(NEIGHBOURS, GALLERY, EVALUATION, TRAINING, PREDICTION, SEGMENTATION, LEARNING, INSPECTION),
    *(LBP_WINDOWS, LBP_AT_EACH_PIXEL, GLCM_WINDOWS, LBP_OBJECTS, GLCM_OBJECTS, GLCM_VOLUME, LBP_VOLUME),
]

#: The rows of the manual's two tables.
HEADLINE = [
    (LBP_MAP, "1024²", "function"),
    (RAMBP_MAP, "1024²", "function"),
    (DEFAULT, "1024²", "function"),
    (DEFAULT, "128²", "function"),
    (NOISY, "1024²", "function"),
    (GLCM_VECTOR, "1024²", "function"),
    (NEIGHBOURS, "1000 in 1000", "function"),
    (TRAINING, "48 of 128²", "estimator"),
    (PREDICTION, "48 of 128²", "estimator"),
    (SEGMENTATION, "512²", "function"),
    (LEARNING, "24 of 128²", "estimator"),
    (INSPECTION, "1024²", "estimator"),
    (LBP_WINDOWS, "512²", "function"),
    (GLCM_WINDOWS, "512²", "function"),
    (LBP_OBJECTS, "10,000 objects", "function"),
    (GLCM_OBJECTS, "10,000 objects", "function"),
    (GLCM_VOLUME, "256³", "function"),
    (LBP_VOLUME, "256³", "function"),
]
DETOURS = [
    (RAMBP_MAP, "4096²", "Dask"),
    (DEFAULT, "4096²", "Dask"),
    (GLCM_VOLUME, "256³", "Dask"),
    (LBP_BATCH, "48 of 128²", "command"),
    (LBP_BATCH, "4800 of 128²", "command"),
    (SEGMENTATION, "2048²", "command"),
    (PREDICTION, "960 of 128²", "command"),
]
#: Each job with a function that makes its inputs, a usual argument of that, and one for ten times the work.
TENFOLD = [
    *((job, bricks, 1024, 3238) for job in (NOISY, GLCM_VECTOR, INSPECTION, LBP_WINDOWS, GLCM_WINDOWS)),
    *((job, tiles, 120, 1200) for job in (DEFAULT_BATCH, EVALUATION, TRAINING, PREDICTION, LEARNING)),
    *((job, objects, 50, 158) for job in (LBP_OBJECTS, GLCM_OBJECTS)),
    *((job, smoothed_noise, 160, 345) for job in (GLCM_VOLUME, LBP_VOLUME)),
    (SEGMENTATION, marked_mosaic, 1024, 3240),
]
