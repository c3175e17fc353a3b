import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data

from texdesc import BadImagesError, DefectDetector, load_model
from texdesc._kernels.marks import strongest_marks
from texdesc.cli import main
from texdesc.models.defects.estimator import _upper_limit


def cloth(seed, shape=(131, 150)):
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    weave = 25 * np.sin(0.9 * x + rng.uniform(0, 7)) + 12 * np.sin(0.5 * y + rng.uniform(0, 7))
    return (rng.uniform(0.8, 1.1) * (130 + weave + ndimage.gaussian_filter(rng.normal(0, 25, shape), 0.8))).astype("u1")


def flawed(where, change, image=None):
    image = cloth(99) if image is None else image.copy()
    image[where] = change(image[where])
    return image


@pytest.fixture(scope="module")
def detector():
    return DefectDetector().fit(cloth(seed) for seed in range(10))


@pytest.mark.parametrize(
    ("where", "change"),
    [
        (np.s_[60:63, 70:73], lambda x: 0),
        (np.s_[-3:, -3:], lambda x: 0),
        (np.s_[:2, 20:60], lambda x: 255),
        (np.s_[30:70, 30:70], lambda x: 0.88 * x),
        (np.s_[80:110, 10:40], np.transpose),
    ],
)
def test_specks_stains_and_changes_of_weave_are_found_where_they_are(detector, where, change):
    image, truth = flawed(where, change), flawed(where, lambda x: 1, np.zeros((131, 150)))
    scores = detector.score_map(image)
    assert scores.shape == image.shape
    assert scores.max() == detector.score_images([image])[0] > detector.threshold_
    assert ndimage.distance_transform_edt(truth == 0).flat[scores.argmax()] < 12


def test_few_false_alarms_at_any_exposure_or_depth(detector):
    assert detector.is_defective([cloth(seed) for seed in range(100, 160)]).mean() <= 0.05
    assert_allclose(detector.score_map(cloth(99) / 999), detector.score_map(cloth(99)), atol=0.01)


def test_another_surface_altogether_is_defective(detector):
    assert detector.is_defective([data.gravel(), cloth(99).T, np.full((64, 64), 128), np.zeros((64, 64))]).all()


@pytest.mark.parametrize("count", [1, 2, 3])
def test_one_good_image_or_twins_of_it_are_enough(count):
    few = DefectDetector().fit([cloth(seed, (256, 256)) for seed in range(count)] * 3)
    assert few.is_defective([cloth(seed) for seed in range(100, 120)]).sum() <= 1
    assert few.is_defective([flawed(np.s_[60:64, 70:74], lambda x: 0)]).all()


def test_a_speck_on_a_flat_or_signed_surface():
    for good in ([np.full((64, 64), 200, np.uint8)] * 2, [(cloth(seed) - 130.0) / 20 for seed in range(6)]):
        speck = flawed(
            np.s_[30:33, 30:33], lambda x, good=good: good[0].min() - np.ptp(good[0]) - good[0].mean(), good[0]
        )
        assert DefectDetector().fit(good).is_defective([good[0], speck]).tolist() == [False, True]


def test_a_stain_of_the_same_brightness_shows_in_colour():
    *good, new = ((cloth(seed)[..., None] * [0.9, 0.7, 0.5]).astype(np.uint8) for seed in range(8))
    in_colour = DefectDetector().fit(good)
    stained = flawed(np.s_[40:70, 40:70], lambda x: x * [0.9, 1.03, 1.1], new)
    assert in_colour.is_defective([new, stained]).tolist() == [False, True]
    with pytest.raises(ValueError, match="it is grey"):
        in_colour.score_map(cloth(0))


def test_a_blank_margin_is_passed_over_only_if_good_images_have_one(detector):
    def web(seed, width):
        return flawed(np.s_[:, :width], lambda x: 255, cloth(seed, (64, 500)))

    with_margins = DefectDetector().fit([web(seed, 40) for seed in range(6)])
    assert with_margins.is_defective([web(9, 150), flawed(np.s_[9:13, 300:304], lambda x: 0, web(9, 40))]).tolist() == [
        False,
        True,
    ]
    assert detector.is_defective([web(9, 40)]).all()


def test_values_outside_the_mask_never_matter(detector):
    mask = np.hypot(*np.ogrid[-60:71, -80:70]) < 55
    scores = detector.score_map(np.where(mask, cloth(99), np.nan), mask=mask)
    assert_array_equal(scores > 0, mask)
    assert_array_equal(scores, detector.score_map(np.where(mask, cloth(99), 1e9), mask=mask))


def test_saving(detector, tmp_path):
    detector.save(tmp_path / "d.npz")
    assert_array_equal(load_model(tmp_path / "d.npz").score_map(cloth(99)), detector.score_map(cloth(99)))
    stored = dict(np.load(tmp_path / "d.npz"))
    for change, message in (({"revision": 2}, "Fit it again"), ({"surface.means": np.zeros(3)}, "damaged")):
        np.savez(tmp_path / "bad.npz", **stored | change)
        with pytest.raises(ValueError, match=f"bad.npz: .*{message}"):
            load_model(tmp_path / "bad.npz")


def test_bad_input(detector):
    with pytest.raises(BadImagesError, match=r"images\[1\]: .* at least 32×32") as caught:
        detector.is_defective([cloth(99), cloth(99)[:20]])
    assert caught.value.result.tolist() == [False]
    with pytest.raises(ValueError, match="looks like a single image"):
        detector.is_defective(cloth(99))
    with pytest.raises(ValueError, match="Call fit"):
        DefectDetector().score_map(cloth(99))
    with pytest.raises(ValueError, match="good_images is empty"):
        DefectDetector().fit([])


@pytest.mark.parametrize("count", [5, 10, 100])
def test_the_threshold_keeps_its_promise_on_maxima(count):
    scores = np.random.default_rng(0).gumbel(1.2, 0.2, (400, count + 50))
    assert 0.002 < np.mean([each[count:] > _upper_limit(each[:count], 0.05, count) for each in scores]) < 0.05


def test_the_marks_match_their_twin():
    plane, out = np.random.default_rng(0).random((48, 64), np.float32), np.full((10, 12, 64), -np.inf, np.float32)
    strongest_marks(plane, 6, 16, 4, out)
    pairs = np.array(
        [
            [np.roll(plane, sign * np.array(offset), (0, 1)) for sign in (1, -1)]
            for offset in ((6, 0), (0, 6), (4, 4), (4, -4))
        ]
    )
    depths, heights = pairs.min(axis=1) - plane, plane - pairs.max(axis=1)
    expected = np.array([*depths, depths.min(axis=0), *heights, heights.min(axis=0)]).reshape(10, 12, 4, 64).max(axis=2)
    assert_array_equal(out[:, 4:-4, 16:-16], expected[:, 4:-4, 16:-16])


def test_the_command(tmp_path, monkeypatch):
    def run(*args):
        return CliRunner().invoke(main, ["inspect", *args], catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    images = {f"train/good/{seed}": cloth(seed) for seed in range(6)}
    images |= {"test/good/0": cloth(99), "test/speck/0": flawed(np.s_[60:64, 70:74], lambda x: 0)}
    for name, image in images.items():
        (tmp_path / "cloth" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"cloth/{name}.png")
    first = run("cloth", "cloth/test", "--maps", "maps", "-o", "d.npz").stdout
    assert [line.split("\t")[1] for line in first.splitlines()] == ["good", "defective"]
    assert run("d.npz", "cloth/test").stdout == first
    red, green, _ = np.array(Image.open("maps/speck/0.png_map.png"))[62, 72]
    assert red > 100 > green
    assert "nothing to do" in run("cloth").stderr
    (tmp_path / "cloth/test/good/1.png").write_text("damaged")
    result = run("d.npz", "cloth/test", "--maps", "more")
    assert (result.exit_code, result.stdout, len(list(tmp_path.glob("more/*/*")))) == (1, first, 2)
    assert "1.png: not an image" in result.stderr


def test_a_copy_at_another_depth_counts_once():
    images = [cloth(seed) for seed in range(4)]
    with_copy = DefectDetector().fit([images[0].astype(np.float32), *images])
    assert_allclose(with_copy.score_map(cloth(99)), DefectDetector().fit(images).score_map(cloth(99)), rtol=1e-4)


@pytest.mark.parametrize("level", [0, 255])
def test_a_black_or_white_frame_of_a_colour_camera_is_defective(level):
    detector = DefectDetector().fit((cloth(seed)[..., None] * [0.9, 0.7, 0.5]).astype(np.uint8) for seed in range(8))
    assert detector.is_defective([np.full((128, 128, 3), level, np.uint8)]).tolist() == [True]
