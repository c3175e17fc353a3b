"""What users have stored must give the same answers in every later release."""

from pathlib import Path

import numpy as np
import pytest
import samples
from numpy.testing import assert_allclose
from skimage import data

from texdesc import DefectDetector, Gallery, PixelClassifier, describe, load_model
from texdesc.io.archives import FORMAT_VERSIONS, kind_of

STORED, STORED_2 = (Path(__file__).parents[1] / "data" / name for name in ("models_v1", "models_v2"))
QUERIES = [data.grass()[300:364, :64], data.brick()[300:364, :64]]


def test_a_classifier_of_format_1():
    model = load_model(STORED / "classifier.npz")
    assert model.predict(QUERIES).tolist() == ["grass", "brick"]
    assert_allclose(model.novelty(QUERIES), [0.64, 1.007], rtol=0.01)


def test_a_detector_of_format_1():
    assert_allclose(load_model(STORED / "detector.npz").score_images(QUERIES), [0.246, 1.08], rtol=0.01)


def test_a_descriptor_of_format_1():
    assert_allclose(describe(QUERIES[0], load_model(STORED / "descriptor.npz"))[:2], [0.0844, 0.0317], rtol=0.01)


def test_a_pixel_classifier_of_format_1():
    probabilities = load_model(STORED / "pixel_classifier.npz").predict_proba(np.hstack(QUERIES))
    assert_allclose(probabilities[32, [20, 108], 0], [0.954, 0.000169], atol=0.005)


def test_a_classifier_of_format_2():
    model = load_model(STORED_2 / "classifier.npz")
    assert model.predict(QUERIES).tolist() == ["grass", "brick"]
    assert_allclose(model.novelty(QUERIES), [0.613, 0.939], rtol=0.01)


def test_a_detector_of_format_2():
    assert_allclose(load_model(STORED_2 / "detector.npz").score_images(QUERIES), [0.349, 4.96], rtol=0.01)


def test_a_file_of_every_format_version_is_kept():
    kept = {(kind_of(path), int(np.load(path)["format_version"])) for path in STORED.parent.glob("*/*.npz")}
    assert kept == {(kind, version + 1) for kind, latest in FORMAT_VERSIONS.items() for version in range(latest)}


def fitted_descriptor(name):
    return lambda: samples.DESCRIPTORS[name]


FREE = ("mistakes", "recalls")  # Any number of rows, and NaN, make sense in these.
MODELS = {name: fitted_descriptor(name) for name in samples.LEARNERS}
MODELS["classifier"] = lambda: load_model(STORED / "classifier.npz")
MODELS["detector 1"] = lambda: load_model(STORED / "detector.npz")
MODELS["detector"] = lambda: DefectDetector().fit(QUERIES[:1])
MODELS["pixels"] = lambda: PixelClassifier().fit(QUERIES, [np.eye(64, dtype=int) * each for each in (1, 2)])
MODELS["gallery"] = lambda: Gallery.build(QUERIES, ["a", "b"], "lbp")


@pytest.mark.parametrize("name", MODELS)
def test_a_file_with_nan_or_with_an_array_that_does_not_fit_is_refused(name, tmp_path):
    MODELS[name]().save(path := tmp_path / "m.npz")
    stored = dict(np.load(path))
    arrays = {key: values for key, values in stored.items() if values.size > 1 and key not in FREE}
    assert arrays
    for key, values in arrays.items():
        for spoilt in [values[..., :1] if values.shape[-1] > 1 else values[:1]] + (
            [values * np.nan] if values.dtype.kind == "f" else []
        ):
            np.savez(path, **stored | {key: spoilt})
            with pytest.raises(ValueError, match=r"m\.npz: .*damaged"):
                load_model(path)


def test_a_detector_of_format_1_can_be_saved_again(tmp_path):
    (detector := load_model(STORED / "detector.npz")).save(tmp_path / "again.npz")
    assert_allclose(load_model(tmp_path / "again.npz").score_images(QUERIES), detector.score_images(QUERIES))
