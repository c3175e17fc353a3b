import csv
import pickle

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from sklearn.base import clone
from synthetic.regions import mean_iou, strokes

from texdesc import BadImagesError, PixelClassifier, load_model, noise
from texdesc._kernels.sampling import interpolate
from texdesc._models.pixels.features import Jet
from texdesc.cli import main
from texdesc.io import read_labels


def scene(seed, shape=(192, 200)):
    """A smooth ground, rough patches of the same brightness, and rare dark dots."""
    rng = np.random.default_rng(seed)
    truth = 1 + (ndimage.gaussian_filter(rng.normal(size=shape), 14) > 0)
    truth[(ndimage.distance_transform_edt(rng.random(shape) > 1e-3) < 3) & (truth == 1)] = 3
    values = np.choose(truth - 1, [140, 140, 80]) + np.choose(truth - 1, [4, 20, 4]) * rng.normal(size=shape)
    return ndimage.gaussian_filter(values, 0.6).round().astype(np.uint8), truth


IMAGES, TRUTHS = zip(*map(scene, range(3)), strict=True)
MARKS = list(map(strokes, TRUTHS))
QUERY, TRUTH = scene(9)


@pytest.fixture(scope="module")
def model():
    return PixelClassifier().fit(IMAGES, MARKS)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x // 2,
        lambda x: x + np.uint8(50),
        lambda x: noise.salt_and_pepper(x, 0.2, rng=0),
    ],
)
def test_strokes_carry_over_to_other_images(model, change):
    assert mean_iou([model.predict(change(QUERY))], [TRUTH]) > 75


def test_the_answers_agree_with_each_other_and_with_the_strokes(model):
    probabilities = model.predict_proba(IMAGES[0])
    assert_allclose(probabilities.sum(axis=-1), 1, rtol=1e-5)
    assert_array_equal(labels := model.predict(IMAGES[0]), model.classes_[probabilities.argmax(axis=-1)])
    assert np.mean((labels == MARKS[0])[MARKS[0] > 0]) > 0.95


def test_a_frame_of_one_class_is_not_taken_for_a_dim_one(model):
    ground = ndimage.gaussian_filter(np.random.default_rng(0).normal(140, 4, (100, 100)), 0.6)
    assert np.mean(model.predict(ground.round().astype(np.uint8)) == 1) > 0.99


def test_a_class_may_show_in_one_of_many_channels():
    def bands(image, seed):
        stack = np.random.default_rng(seed).integers(100, 120, (*image.shape, 16), np.uint8)
        stack[..., 11] = image
        return stack

    fitted = PixelClassifier().fit([bands(IMAGES[0], 0)], [TRUTHS[0] * 100])
    assert np.mean(fitted.predict(bands(QUERY, 1)) == TRUTH * 100) > 0.9
    with pytest.raises(ValueError, match="it has 1 channels, and the training images have 16"):
        fitted.predict(QUERY)


def test_values_outside_a_mask_never_matter():
    disc, answers = np.hypot(*np.ogrid[-96:96, -100:100]) < 90, []
    for outside in (1e9, np.nan):
        fitted = PixelClassifier().fit([np.where(disc, IMAGES[0], outside)], TRUTHS[:1], masks=[disc])
        answers.append(fitted.predict(np.where(disc, QUERY, outside), mask=disc))
    assert_array_equal(*answers)
    assert_array_equal(answers[0] > 0, disc)


@pytest.mark.parametrize("chunks", [(100, 70), 500])
def test_dask_gives_the_same_and_tiles_leave_no_seam(model, chunks):
    (image, truth), mask = scene(5, (200, 1000)), np.arange(1000) < np.full((200, 1), 900)
    expected = model.predict_proba(image, mask=mask)
    for lazy in (da.from_array(image, chunks), da.from_array(image, chunks) + 0):
        assert_array_equal(model.predict_proba(lazy, mask=mask).compute(), expected)
    labels = model.predict(da.from_array(image, chunks)).compute()
    assert np.mean(labels[:, 508:516] == truth[:, 508:516]) > 0.9


def test_it_is_saved_cloned_and_pickled_and_threads_leave_no_trace(model, tmp_path):
    model.save(tmp_path / "pixels.npz")
    others = load_model(tmp_path / "pixels.npz"), pickle.loads(pickle.dumps(model))
    for other in (*others, clone(model).set_params(workers=3).fit(images=IMAGES, label_images=MARKS)):
        assert_array_equal(other.predict_proba(QUERY), model.predict_proba(QUERY))


def test_tiny_and_flat_images_can_be_learnt():
    fitted = PixelClassifier().fit([np.zeros((1, 2)), np.eye(3, dtype=bool)], [[[1, 2]], np.zeros((3, 3), int)])
    assert np.isfinite(fitted.predict_proba(np.ones((1, 1)))).all()


def test_bad_input():
    with pytest.raises(BadImagesError, match=r"images\[1\]: label_images has shape") as caught:
        PixelClassifier().fit([IMAGES[0], IMAGES[1], "gone.png"], [MARKS[0], MARKS[1][1:], MARKS[2]])
    assert list(caught.value.result.classes_) == [1, 2, 3]
    assert sorted(caught.value.errors) == [1, 2]
    with pytest.raises(ValueError, match="from 2 to 64 classes beside 0, not 1"):
        PixelClassifier().fit(IMAGES[:1], [MARKS[0] == 1])
    with pytest.raises(ValueError, match="label_images has 3 items"):
        PixelClassifier().fit(IMAGES[:1], MARKS)
    with pytest.raises(TypeError, match=r"pass \[labels\]"):
        PixelClassifier().fit(IMAGES[:1], MARKS[0])


def test_interpolation_is_linear_between_the_centres_of_cells():
    rng = np.random.default_rng(0)
    cells, (rows, columns) = rng.random((9, 7, 5), np.float32), rng.integers(0, 28, (2, 200), np.int32)
    interpolate(cells, 4, rows, columns, out := np.zeros((200, 7), np.float32), 2)
    expected = ndimage.zoom(cells, (4, 4, 1), order=1, grid_mode=True, mode="nearest")
    assert_allclose(out[:, 2:], expected[rows, columns], atol=1e-6)
    assert not out[:, :2].any()


def test_a_jet_has_the_derivatives_of_a_quadratic():
    y, x = np.mgrid[-20:21, -20:21].astype(np.float32)
    jet = Jet.of(3 * y + 4 * x + x * x - 2 * y * y + 4 * x * y, 2)
    assert [each[20, 20] for each in jet[3:]] == pytest.approx([2 * 5, 4 * -2, 4 * np.hypot(6, 8)], rel=1e-3)


def test_the_command_trains_on_a_folder_and_segments_another(tmp_path, monkeypatch, model):
    def run(*args):
        return CliRunner().invoke(main, args, catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    files = {f"train/{i}.png": image for i, image in enumerate([*IMAGES, QUERY])} | {"new/=a.png": QUERY}
    for name, image in (files | {f"train/marks/{i}_labels.png": each for i, each in enumerate(MARKS)}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(image.astype(np.uint8)).save(name)
    assert "labels of 3 of 4 images" in run("train", "train", "--labels", "train/marks", "-o", "pixels.npz").stderr
    for _ in range(2):  # The second run must not take the results of the first for images.
        assert run("segment", "new", "--model", "pixels.npz", "-o", "new/out").exit_code == 0
    assert sorted(each.name for each in tmp_path.glob("new/out/*")) == ["=a_labels.png", "=a_overlay.png", "shares.csv"]
    assert_array_equal(labels := read_labels("new/out/=a_labels.png"), model.predict(QUERY))
    with (tmp_path / "new/out/shares.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert float(row["class_3"]) == pytest.approx(np.mean(labels == 3))
    assert "need --model" in run("segment", "new", "-o", "labels.png").stderr
    assert "--regions does not go" in run("segment", "new", "--model", "pixels.npz", "--regions", "2", "-o", "x").stderr
    assert "but a saved pixel classifier" in run("classify", "pixels.npz", "new").stderr
