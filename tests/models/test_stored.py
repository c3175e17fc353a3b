"""What users have stored must give the same answers in every later release."""

from pathlib import Path

from numpy.testing import assert_allclose
from skimage import data

from texdesc import load_model

STORED = Path(__file__).parents[1] / "data" / "models_v1"
QUERIES = [data.grass()[300:364, :64], data.brick()[300:364, :64]]


def test_a_classifier_of_format_1():
    model = load_model(STORED / "classifier.npz")
    assert model.predict(QUERIES).tolist() == ["grass", "brick"]
    assert_allclose(model.novelty(QUERIES), [0.64, 1.007], rtol=0.01)


def test_a_detector_of_format_1():
    assert_allclose(load_model(STORED / "detector.npz").score_images(QUERIES), [0.246, 1.08], rtol=0.01)
