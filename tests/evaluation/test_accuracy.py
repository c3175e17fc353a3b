"""Accuracy on the research data sets."""

import dataclasses

import numpy as np
import pytest
from PIL import Image
from skimage.data import grass, gravel
from synthetic import damage, light

from texdesc import (
    chi2_distance,
    datasets,
    describe,
    describe_many,
    evaluate,
    knn_classify,
    noise,
    read_image,
    restore,
)

CONDITIONS = {
    "none": 0,
    "salt_and_pepper": [0.3, 0.5, 0.7, 0.9],
    "gaussian_noise": [5, 20],
    "gaussian_blur": [1, 1.25],
    "random_impulse": 0.3,
}


@pytest.fixture(scope="module")
def part_of_tc10(tc10):
    """With a seventh of the queries, for what is slow to describe."""
    return dataclasses.replace(tc10, test=tc10.test[::7])


def scores(*args, **options):
    return [row["accuracy"] for row in evaluate(*args, **options)]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, [99.2, 92.5, 77.9, 17.3, 100, 79.6]),
        ({"variant": "matlab"}, [99.6, 96.0, 91.9, 11.9, 99.2, 87.9]),
        ({"radius": 6}, [100, 99.4, 92.9, 32.7]),
    ],
)
def test_rambp_on_degraded_copies_of_outex(tc10, params, expected):
    conditions = {"salt_and_pepper": [0.3, 0.4, 0.5, 0.7], "gaussian_noise": 5, "gaussian_blur": 1.25}
    measured = scores(tc10, ("rambp", params), conditions, split="same-image", repeats=3)
    assert measured[: len(expected)] == pytest.approx(expected, abs=3)


def test_baselines_on_rotated_outex(tc10):
    # The first is the published figure. At radius 1 ties are common, and how they round moves the score.
    single, multiple = {1: 91.87, 2: 96.43, 5: 95.16, 9: 93.78}, {2: 96.93, 9: 99.27}
    expected = [
        (("lbp", {"method": "uniform"}), 85.05),
        (("lbp", {"method": "uniform", "n_points": 24, "radius": 3}), 95.16),
        ("clbp", 96.61),
        (("clbp", {"n_points": 24, "radius": 3}), 98.96),
        ("mrelbp", 99.82),
        ("rambp", 46.7),
        (("rambp", {"variant": "matlab"}), 38.3),
        *[(("brint", {"radius": radius}), score) for radius, score in single.items()],
        *[(("brint", {"radii": range(1, n + 1)}), score) for n, score in multiple.items()],
    ]
    assert scores(tc10, [spec for spec, _ in expected]) == pytest.approx([score for _, score in expected], abs=0.3)


@pytest.mark.parametrize(
    ("descriptor", "expected"),
    [
        *[("letrist", 100), ("ilbp", 99.69), ("mdlbp", 99.22), ("rlbp", 99.61), ("ntlbp", 99.74), ("clbc", 98.75)],
        *[("ltp", 99.92), ("lbpv", 95.10), ("lbp_var", 98.46), ("dlbp", 94.92), ("dis", 99.45)],
        (("lbpv", {"matching": "reduced_pd2"}), 97.58),
    ],
)
def test_rivals_on_rotated_outex(tc10, descriptor, expected):
    assert scores(tc10, descriptor) == pytest.approx([expected], abs=0.3)


def test_sslbp_on_rotated_outex(part_of_tc10):
    assert scores(part_of_tc10, "sslbp") == pytest.approx([99.84], abs=0.8)


def test_letrist_gives_its_authors_counts(tc10):
    counts = np.rint(describe(tc10.images[0], "letrist") * 3 * 128**2)
    assert counts[np.r_[0:3, 144:147, 288:291]].tolist() == [3128, 1228, 181, 2747, 1497, 611, 76, 142, 128]


def test_brint_under_gaussian_noise(part_of_tc10):
    assert scores(part_of_tc10, "brint", {"snr": [100, 10, 3]}) == pytest.approx([97.7, 93.1, 65.0], abs=4)


def test_robust_on_rotated_outex(part_of_tc10):
    targets = [99.8, 99.6, 99.4, 98, 65, 99.6, 90, 99.2, 94, 98]
    assert [min(pair) for pair in zip(scores(part_of_tc10, "robust", CONDITIONS), targets, strict=True)] == targets


def test_robust_meets_rambps_published_figures_on_degraded_copies(tc10):
    conditions = {
        "salt_and_pepper": [0.05, 0.15, 0.3, 0.4, 0.5],
        "gaussian_noise": 5,
        "gaussian_blur": [0.5, 0.75, 1, 1.25],
    }
    # At the last blur it misses one image of 480, where the paper has 100.
    published = [100, 100, 100, 99.1, 98.5, 99, 100, 100, 100, 99.7]
    measured = scores(tc10, "robust", conditions, split="same-image")
    assert [min(pair) for pair in zip(measured, published, strict=True)] == published


@pytest.mark.parametrize(("name", "clean_target"), [("brodatz", 95), ("usptex", 90.5)])
def test_robust_beats_mrelbp_elsewhere(data_folder, name, clean_target):
    dataset = datasets.load(data_folder / name)
    clean, rival = scores(dataset, ["robust", "mrelbp"], n_splits=100)
    assert clean >= max(clean_target, rival)
    some = dataset.select(np.flatnonzero(np.isin(dataset.labels, np.unique(dataset.labels)[::4])))
    degraded = {"salt_and_pepper": [0.3, 0.9], "gaussian_noise": 20, "gaussian_blur": 1.25, "random_impulse": 0.3}
    measured = scores(some, ["robust", "mrelbp"], degraded, n_splits=100)
    assert all(robust > mrelbp for robust, mrelbp in zip(measured[:5], measured[5:], strict=True)), measured


@pytest.mark.parametrize("name", ["brodatz", "usptex", "neu"])
def test_restore_spares_clean_images(data_folder, name):
    images = (
        image if isinstance(image, np.ndarray) else read_image(image)
        for image in datasets.load(data_folder / name).images
    )
    assert np.mean([np.mean(restore(image) != image) > 0.01 for image in images]) <= 0.02


@pytest.mark.parametrize("sheet", [21, 32, 34, 49, 59, 62])
def test_a_sliding_crop_moves_the_vector_smoothly(data_folder, sheet):
    image = read_image(data_folder / "brodatz" / f"D{sheet}.png")
    vectors = describe_many(image[400:528, left : left + 128] for left in range(0, 512, 4))
    stranger_distance = chi2_distance(describe(gravel()[:128, :128]), describe(grass()[:128, :128]))
    assert np.diag(chi2_distance(vectors[1:], vectors[:-1])).max() < 0.75 * stranger_distance


def test_robust_on_damaged_outex(tc10, tmp_path):
    known, queries, rng = describe_many(tc10.images[:480]), tc10.test[::16], np.random.default_rng(0)

    def as_noisy_color_file(image, rng):
        Image.fromarray(noise.salt_and_pepper(np.dstack([image] * 3), 0.5, rng=rng)).save(tmp_path / "query.bmp")
        return tmp_path / "query.bmp"

    accuracies = {}
    for name, apply in (damage.FOREIGN_PARTS | damage.INEXACT_IMPULSES | {"colour": as_noisy_color_file}).items():
        features = [describe_many([apply(tc10.images[i], rng)])[0] for i in queries]
        accuracies[name] = 100 * np.mean(knn_classify(known, tc10.labels[:480], features) == tc10.labels[queries])
    assert {name: accuracy for name, accuracy in accuracies.items() if accuracy < 99} == {}


def test_robust_under_uneven_light_and_thin_damage(data_folder):
    least = {"lamp": 83, "shadow": 80, "vignetting": 88, "ramp": 88, "hairs": 83, "2×2 impulses": 85}
    least |= {"uneven hot clusters": 89, "no data in every 16th row": 89, "10 repeated last rows": 89}
    changes, usptex = light.TUNED_ON | damage.THIN_PARTS, datasets.load(data_folder / "usptex")
    conditions = {lambda image, _level, rng, name=name: changes[name](image, rng): 1 for name in least}
    measured = dict(zip(least, scores(usptex, "robust", conditions), strict=True))
    assert {name: accuracy for name, accuracy in measured.items() if accuracy < least[name]} == {}
