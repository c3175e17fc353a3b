"""What users have stored must give the same answers in every later release."""

from pathlib import Path

import numpy as np
import pytest
import samples
from numpy.testing import assert_allclose
from skimage import data

from texdesc import DefectDetector, Gallery, PixelClassifier, load_model

STORED = Path(__file__).parents[1] / "data" / "models_v1"
QUERIES = [data.grass()[300:364, :64], data.brick()[300:364, :64]]


def test_a_classifier_of_format_1():
    model = load_model(STORED / "classifier.npz")
    assert model.predict(QUERIES).tolist() == ["grass", "brick"]
    assert_allclose(model.novelty(QUERIES), [0.64, 1.007], rtol=0.01)


def test_a_detector_of_format_1():
    assert_allclose(load_model(STORED / "detector.npz").score_images(QUERIES), [0.246, 1.08], rtol=0.01)


def fitted_descriptor(name):
    return lambda: samples.DESCRIPTORS[name]


FREE = ("mistakes", "recalls")  # Any number of rows, and NaN, make sense in these.
MODELS = {name: fitted_descriptor(name) for name, each in samples.DESCRIPTORS.items() if each.learns}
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
