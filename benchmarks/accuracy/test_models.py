"""The models keep the accuracy that the manual's tables give them. `scripts/test` runs this too."""

import os

import numpy as np
import pytest

from benchmarks.accuracy import classifier, defects, segmentation
from benchmarks.data import sets
from texdesc import TextureClassifier

pytestmark = pytest.mark.skipif(
    not os.environ.get("TEXDESC_DATA"), reason="needs the research data sets: set TEXDESC_DATA to their folder"
)


def test_the_classifier_on_rotated_outex():
    tc10 = sets.load("TC10")
    model = TextureClassifier().fit([tc10.images[i] for i in tc10.train[::2]], tc10.labels[tc10.train[::2]])
    test, rng = tc10.test[::19], np.random.default_rng(0)
    for name, degrade in classifier.TAUGHT.items():
        assert model.score([degrade(tc10.images[i], rng) for i in test], tc10.labels[test]) >= 0.985, name
    assert model.is_known([tc10.images[i] for i in test]).mean() >= 0.93
    assert not model.is_known(list(classifier.empty_frames(rng))).any()


@pytest.mark.parametrize(("name", "least"), [("steel", [60, 60, 60]), ("superalloy", [67, 78, 86])])
def test_pixels_of_micrographs(name, least):
    assert [min(pair) for pair in zip(segmentation.micrograph_scores(name), least, strict=True)] == least


def test_the_classifier_at_other_distances():
    dataset = sets.kth_tips()
    model = TextureClassifier().fit([dataset.images[i] for i in dataset.train], dataset.labels[dataset.train])
    assert model.score([dataset.images[i] for i in dataset.test], dataset.labels[dataset.test]) >= 0.94


@pytest.mark.parametrize(
    ("surface", "least_auroc", "least_found", "most_false_alarms"),
    [
        ("dagm", 99, 97, 5),
        ("fabric_1", 99, 100, 15),
        ("fabric_2", 96, 75, 0),
        ("magnetic_tile", 78, 30, 9),
        ("wood", 93, 84, 13),
    ],
)
def test_the_detector_on_real_surfaces(surface, least_auroc, least_found, most_false_alarms):
    scores = defects.score_surface(*sets.read_surface(sets.data_folder() / "defects" / surface))
    auroc, found, *false_alarms, found_if_misled = scores
    assert auroc >= least_auroc
    assert found >= least_found
    assert max(false_alarms) <= most_false_alarms
    assert found_if_misled >= 0.9 * found
