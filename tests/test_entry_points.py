"""The same picture gets the same answer in every form, at every depth, through every entry point."""

import csv
import functools
import inspect
import itertools
from pathlib import Path

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image
from skimage import data

import texdesc
from texdesc import DefectDetector, Gallery, PixelClassifier, TextureClassifier, noise
from texdesc.cli import main
from texdesc.datasets import Dataset
from texdesc.descriptors import DLBP
from texdesc.sklearn import TextureFeatures

DESCRIPTOR = "robust+color+ltp"
LABELS = [0, 0, 0, 1, 1, 1]
OBJECTS = np.repeat([1, 0, 2], [30, 4, 30]) * np.ones((64, 1), np.uint8)


def pictures(is_color):
    """Six to learn from, and a noisy one. They are faint, so that rounding matters."""
    tiles = [load()[:64, x : x + 64] // 4 for load in (data.brick, data.grass) for x in (0, 100, 200, 300)]
    if is_color:
        rng = np.random.default_rng(0)
        tiles = [(tile[..., None] + rng.integers(0, 2, (64, 64, 3)) + [150, 120, 90]).astype("u1") for tile in tiles]
    return [*tiles[:3], *tiles[4:7], noise.salt_and_pepper(tiles[7], 0.2, rng=0)]


def with_alpha(image):
    alpha = np.random.default_rng(0).integers(0, 256, image.shape[:2], np.uint8)
    return np.dstack([*np.broadcast_to(np.atleast_3d(image).T, (3, 64, 64)).swapaxes(1, 2), alpha])


DEPTHS = {
    "8 bits": lambda image: image,
    "with alpha": with_alpha,
    "fractions": lambda image: image / 255,
    "single fractions": lambda image: image / np.float32(255),
    "whole floats": lambda image: image.astype(np.float32),
    "widened": lambda image: image.astype(np.uint16),
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "16 bits": lambda image: image * np.uint16(257),
}
FORMS = [
    *itertools.product(DEPTHS, ["array"]),
    *itertools.product(["8 bits", "with alpha"], ["Pillow", "png"]),
    *itertools.product(["12 bits", "single fractions"], ["tif"]),
]


def in_form(image, container, path):
    if container == "array":
        return image
    if container == "Pillow":
        return Image.fromarray(image)
    path.parent.mkdir(parents=True, exist_ok=True)
    if container == "png":
        Image.fromarray(image).save(path := path.with_suffix(".png"))
    else:
        tifffile.imwrite(path := path.with_suffix(".tif"), image, photometric="rgb" if image.ndim == 3 else None)
    return path


class Scene:
    """The pictures in one form. `plain` has them as 8-bit arrays."""

    def __init__(self, folder, is_color, depth, container, plain=None):
        self.folder, self.container, self.plain = folder, container, plain or self
        names = [f"train/{label}/{i}" for i, label in enumerate(LABELS)] + ["queries/query"]
        arrays = list(map(DEPTHS[depth], pictures(is_color)))
        *self.train, self.query = (in_form(a, container, folder / name) for a, name in zip(arrays, names, strict=True))
        for array, name in zip(arrays, names, strict=True) if plain is None else ():
            in_form(array, "png", folder / name)
        in_form(OBJECTS.astype(np.uint8), "png", folder / "labels/query")

    @functools.cached_property
    def classifier(self):
        return TextureClassifier(augment=False).fit(self.train, LABELS)

    @functools.cached_property
    def detector(self):
        return DefectDetector().fit(self.train[3:])

    @functools.cached_property
    def pixel_classifier(self):
        return PixelClassifier().fit(self.train[2:4], [OBJECTS == 1, 2 * (OBJECTS == 2)])

    @functools.cached_property
    def gallery(self):
        return Gallery.build(self.train, LABELS, DESCRIPTOR)

    @property
    def lazy_query(self):
        return da.from_array(self.query, 25) if self.container == "array" else self.query

    def run(self, *args):
        """The numbers that a command prints. Names that begin with ./ are in the folder."""
        args = [str(self.folder / arg) if arg.startswith("./") else arg for arg in args]
        result = CliRunner().invoke(main, args, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return numbers(result.stdout.replace("%", "").split())

    def written(self, *args):
        self.run(*args, "-o", "./out.csv")
        with (self.folder / "out.csv").open(encoding="utf-8-sig") as file:
            return numbers(itertools.chain(*csv.reader(file)))


def numbers(words):
    return [float(word) for word in words if word.lstrip("-")[:1].isdigit()]


def evaluated(scene):
    """The query's vector, since accuracies would hide a difference."""
    seen = []

    class Spy(texdesc.sklearn.Chi2Classifier):
        def predict(self, X):
            seen.append(X)
            return super().predict(X)

    dataset = Dataset([*scene.train, scene.query], [*LABELS, 1], train=range(6), test=[6])
    texdesc.evaluate(dataset, DESCRIPTOR, classifier=Spy())
    return seen[0][0]


def shown(scene):
    figure = texdesc.plot.matches(scene.query, scene.train, [0.1], [0])
    picture = figure.axes[0].images[0]
    plt.close(figure)
    rgb = picture.to_rgba(picture.get_array())[..., :3]
    return rgb if scene.plain.query.ndim == 3 else rgb.mean(axis=-1) > rgb.mean()


def classified(scene):
    scene.run("train", "./train", "--no-augment", "-o", "./model.npz")
    return scene.run("classify", "./model.npz", "./queries")


#: Each of these is the vector of the query.
DESCRIBING = {
    "describe": lambda s: texdesc.describe(s.query, DESCRIPTOR),
    "describe_many": lambda s: texdesc.describe_many([s.train[0], s.query], DESCRIPTOR)[1],
    "dask.describe": lambda s: texdesc.dask.describe(s.lazy_query, DESCRIPTOR).compute(),
    "evaluate": evaluated,
    "Gallery.build": lambda s: Gallery.build([s.query], ["a"], DESCRIPTOR).features[0],
    "Gallery.add": lambda s: Gallery.build(s.plain.train, LABELS, DESCRIPTOR).add([s.query], ["a"]).features[-1],
    "Gallery.describe": lambda s: s.plain.gallery.describe([s.query])[0],
    "sklearn.TextureFeatures.fit": lambda s: TextureFeatures(DESCRIPTOR).fit(s.train).transform([s.plain.query])[0],
    "sklearn.TextureFeatures.fit_transform": lambda s: TextureFeatures(DESCRIPTOR).fit_transform([s.query])[0],
    "sklearn.TextureFeatures.transform": lambda s: TextureFeatures(DESCRIPTOR).transform([s.query])[0],
    "texdesc describe": lambda s: s.written("describe", "./queries", "--descriptor", DESCRIPTOR),
}
ENTRY_POINTS = DESCRIBING | {
    "describe_regions": lambda s: texdesc.describe_regions(s.query, OBJECTS, DESCRIPTOR)[1],
    "regions_table": lambda s: list(texdesc.regions_table(s.query, OBJECTS, "glcm+color").values()),
    "dense_features": lambda s: texdesc.dense_features(s.query, DESCRIPTOR, step=32),
    "dask.dense_features": lambda s: texdesc.dask.dense_features(s.lazy_query, "lbp+color", step=32).compute(),
    "segment": lambda s: texdesc.segment(s.query, 2),
    "plot.matches": shown,
    "descriptors.Descriptor.fit": lambda s: texdesc.describe(s.query, DLBP(radii=1).fit(s.train, LABELS)),
    "Gallery.search": lambda s: s.plain.gallery.search([s.query]).distances,
    "Gallery.classify": lambda s: s.gallery.classify([s.query]).astype(int),
    "TextureClassifier.fit": lambda s: s.classifier.novelty([s.plain.query]),
    "TextureClassifier.predict": lambda s: s.plain.classifier.predict([s.query]),
    "TextureClassifier.predict_proba": lambda s: s.plain.classifier.predict_proba([s.query]),
    "TextureClassifier.novelty": lambda s: s.plain.classifier.novelty([s.query]),
    "TextureClassifier.is_known": lambda s: s.plain.classifier.is_known([s.query]),
    "TextureClassifier.report": lambda s: list(s.classifier.report([s.query]).values()),
    "TextureClassifier.score": lambda s: s.plain.classifier.score([*s.train, s.query], [*LABELS, 1]),
    "PixelClassifier.fit": lambda s: s.pixel_classifier.predict_proba(s.plain.query),
    "PixelClassifier.predict": lambda s: np.asarray(s.plain.pixel_classifier.predict(s.lazy_query)),
    "PixelClassifier.predict_proba": lambda s: s.plain.pixel_classifier.predict_proba(s.query),
    "DefectDetector.fit": lambda s: s.detector.score_images([s.plain.query]),
    "DefectDetector.score_map": lambda s: s.plain.detector.score_map(s.query),
    "DefectDetector.score_images": lambda s: s.plain.detector.score_images([s.query]),
    "DefectDetector.find_defects": lambda s: list(s.plain.detector.find_defects(s.train[0]).values()),
    "DefectDetector.predict": lambda s: s.plain.detector.predict([s.query, s.train[3]]),
    "DefectDetector.score": lambda s: s.plain.detector.score([s.query, s.train[3]], [True, False]),
    "DefectDetector.is_defective": lambda s: s.plain.detector.is_defective([s.query, s.train[3]]),
    "texdesc describe --labels": lambda s: s.written("describe", "./queries", "--labels", "./labels"),
    "texdesc train": classified,
    "texdesc classify": lambda s: s.run("classify", "./train", "./queries", "--descriptor", DESCRIPTOR),
    "texdesc search": lambda s: s.run("search", "./train", str(next(s.folder.glob("queries/*")))),
    "texdesc segment": lambda s: s.run("segment", str(next(s.folder.glob("queries/*"))), "-o", "./out.png"),
    "texdesc inspect": lambda s: s.run("inspect", "./train/1", "./queries"),
    "texdesc evaluate": lambda s: s.written("evaluate", "./train", "--degradation", "none", "--splits", "2"),
}
#: Whatever else is public, by the reason that it is no entry point for pictures.
OTHERS = {
    "arrays to arrays, as in scikit-image": "rambp bdnd adaptive_threshold binary_pattern lbp mbp ambp clbp brint "
    "mrelbp restore histogram dask.map_codes plot.stages",
    "volumes": "describe_volume dask.describe_volume",
    "files to arrays": "read_image read_volume dask.from_file",
    "no pictures": "BadImagesError chi2_distance knn_classify retrieve precision_recall n_features feature_names "
    "load_model plot.accuracy_by_k plot.accuracy_by_level plot.accuracy_by_max_window plot.confusion_matrix "
    "plot.paper_curves plot.precision_recall sklearn.Chi2Classifier.fit sklearn.Chi2Classifier.predict "
    "sklearn.Chi2Classifier.predict_proba sklearn.TextureFeatures.get_feature_names_out "
    "sklearn.TextureFeatures.set_params Gallery.vote Gallery.check_classes Gallery.check_matches Gallery.save "
    "Gallery.load TextureClassifier.save PixelClassifier.save DefectDetector.save",
}


def public_names():
    yield from (f"texdesc {name}" for name in main.commands if name != "demo")
    for prefix in ("", "dask.", "sklearn.", "plot."):
        module = getattr(texdesc, prefix[:-1], texdesc)
        for name, value in ((name, getattr(module, name)) for name in module.__all__):
            if inspect.isclass(value) and not issubclass(value, Exception):
                own = (key for key in vars(value) if inspect.isroutine(getattr(value, key)) and key[0] != "_")
                yield from (f"{prefix}{name}.{key}" for key in own if not key.endswith("_request"))
            elif callable(value):
                yield prefix + name


def test_no_entry_point_is_left_out():
    assert set(public_names()) - set(ENTRY_POINTS) == set(" ".join(OTHERS.values()).split())


@pytest.fixture(scope="module", params=[False, True], ids=["grey", "colour"])
def scenes(request, tmp_path_factory):
    plain = Scene(tmp_path_factory.mktemp("plain"), request.param, *FORMS[0])
    return [plain, *(Scene(tmp_path_factory.mktemp("other"), request.param, *form, plain) for form in FORMS[1:])]


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_every_form_gets_the_same_answer(name, scenes):
    expected = (DESCRIBING["describe"] if name in DESCRIBING else ENTRY_POINTS[name])(scenes[0])
    assert np.size(expected)
    for form, scene in zip(FORMS, scenes, strict=True):
        if not name.startswith("texdesc ") or isinstance(scene.query, Path):
            found = np.array(ENTRY_POINTS[name](scene), float)
            assert_allclose(found, np.array(expected, float), rtol=1e-3, atol=2e-4, err_msg=str(form))


@pytest.mark.parametrize("cell_size", [None, 500])
def test_dask_repairs_color_in_the_same_blocks(cell_size):
    image = noise.salt_and_pepper(np.tile(data.astronaut()[:120], (1, 3, 1)), 0.2, rng=0).repeat(5, axis=0)
    mask = np.zeros(image.shape[:2], bool)
    mask[10:590, 100:1500] = True
    options = {"mask": mask, "cell_size": cell_size}
    lazy = texdesc.dask.describe(da.from_array(image, (300, 700, 1)), "robust+color", **options)
    assert_allclose(lazy.compute(), texdesc.describe(image, "robust+color", **options), atol=1e-5)
