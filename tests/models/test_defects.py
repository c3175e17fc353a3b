import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data

from texdesc import BadImagesError, DefectDetector, load_model, noise
from texdesc._kernels.marks import strongest_marks
from texdesc._models.defects import zones
from texdesc._models.defects.calibration import gumbel_limit
from texdesc.cli import main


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
    assert ndimage.distance_transform_edt(truth == 0).flat[scores.argmax()] < 20


def test_few_false_alarms_at_any_exposure_or_depth(detector):
    assert detector.is_defective([cloth(seed) for seed in range(100, 160)]).mean() <= 0.05
    assert_allclose(detector.score_images([cloth(99) / 300]), detector.score_images([cloth(99)]), atol=0.01)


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


def test_a_stain_of_the_same_brightness_shows_in_color():
    *good, new = ((cloth(seed)[..., None] * [0.9, 0.7, 0.5]).astype(np.uint8) for seed in range(8))
    in_color = DefectDetector().fit(good)
    stained = flawed(np.s_[40:70, 40:70], lambda x: x * [0.9, 1.03, 1.1], new)
    assert in_color.is_defective([new, stained]).tolist() == [False, True]
    with pytest.raises(ValueError, match="it is grey"):
        in_color.score_map(cloth(0))


def test_a_blank_margin_is_passed_over_only_if_good_images_have_one(detector):
    def web(seed, width):
        return flawed(np.s_[:, :width], lambda x: 255, cloth(seed, (64, 500)))

    with_margins = DefectDetector().fit([web(seed, 36 + 5 * seed) for seed in range(6)])
    assert with_margins.is_defective([web(9, 50), flawed(np.s_[9:13, 300:304], lambda x: 0, web(9, 40))]).tolist() == [
        False,
        True,
    ]
    assert detector.is_defective([web(9, 40)]).all()
    assert with_margins.is_defective([web(9, 200), web(9, 40)[:, ::-1]]).all()


def test_values_outside_the_mask_never_matter(detector):
    mask = np.hypot(*np.ogrid[-60:71, -80:70]) < 55
    scores = detector.score_map(np.where(mask, cloth(99), np.nan), mask=mask)
    assert_array_equal(scores > 0, mask)
    assert_array_equal(scores, detector.score_map(np.where(mask, cloth(99), 1e9), mask=mask))


def test_saving(detector, tmp_path):
    detector.save(tmp_path / "d.npz")
    assert_array_equal(load_model(tmp_path / "d.npz").score_map(cloth(99)), detector.score_map(cloth(99)))
    stored = dict(np.load(tmp_path / "d.npz"))
    for change, message in (({"revision": 2}, "Fit it again"), ({"usual": stored["usual"][:1]}, "damaged")):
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
    with pytest.raises(ValueError, match="images is empty"):
        DefectDetector().fit([])


@pytest.mark.parametrize("count", [5, 10, 100])
def test_the_threshold_keeps_its_promise_on_maxima(count):
    scores = np.random.default_rng(0).gumbel(1.2, 0.3, (400, count + 50))
    assert 0.002 < np.mean([each[count:] > gumbel_limit(each[:count], 0.05) for each in scores]) < 0.05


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
def test_a_black_or_white_frame_of_a_color_camera_is_defective(level):
    detector = DefectDetector().fit((cloth(seed)[..., None] * [0.9, 0.7, 0.5]).astype(np.uint8) for seed in range(8))
    assert detector.is_defective([np.full((128, 128, 3), level, np.uint8)]).tolist() == [True]


GRASS = [data.grass()[y : y + 128, x : x + 128] for y in range(0, 512, 128) for x in range(0, 512, 128)]
GOOD, NEW = GRASS[:12], GRASS[12:]
SCRATCHED = [flawed(np.s_[60:63, 30:90], lambda x: 0, each) for each in NEW]
UNBELIEVABLE = {
    "a blank frame": np.zeros_like(GOOD[0]),
    "a hot pixel": flawed((60, 60), lambda x: 65535, GOOD[0].T.astype(np.uint16)),
    "a scratch": flawed(np.s_[20:90, 60:63], lambda x: 0, GOOD[0].T),
    "a blank strip": flawed(np.s_[:, :24], lambda x: 255, GOOD[0].T),
    "another surface": data.brick()[:128, :128],
}


@pytest.mark.parametrize("name", UNBELIEVABLE)
def test_one_bad_training_image_is_set_aside_and_blinds_nothing(name):
    fitted = DefectDetector().fit([*GOOD[:5], UNBELIEVABLE[name], *GOOD[5:]])
    assert 5 in fitted.set_aside_
    assert len(fitted.set_aside_) <= 2
    assert fitted.is_defective([*SCRATCHED, *(flawed(np.s_[-32:], lambda x: 0, each) for each in NEW)]).all()


@pytest.mark.parametrize("pedestal", [300, 1000, 30_000])
def test_a_pedestal_blinds_nothing(pedestal):
    good, queries = ([image + np.uint16(pedestal) for image in each] for each in (GOOD, [NEW[0], *SCRATCHED]))
    assert DefectDetector().fit(good).is_defective(queries).tolist() == [False, True, True, True, True]


def test_one_grey_training_image_does_not_drop_hue():
    good = [(cloth(seed)[..., None] * [0.9, 0.7, 0.5]).astype(np.uint8) for seed in range(9)]
    fitted = DefectDetector().fit([cloth(50), *good[:8]])
    assert fitted.set_aside_.tolist() == [0]
    assert fitted.is_defective([flawed(np.s_[40:70, 40:70], lambda x: x * [0.9, 1.03, 1.1], good[8])]).all()


def test_missing_material_and_grossly_wrong_exposure_are_defects(detector):
    dead_lamp = np.random.default_rng(0).poisson(3, (131, 150)).astype(np.uint8)
    gaps = [flawed(where, lambda x, v=value: v) for where in (np.s_[:, 60:90], np.s_[:33]) for value in (0, 255)]
    assert detector.is_defective([*gaps, dead_lamp, cloth(99) // 5, np.minimum(cloth(99) * 3.0, 255)]).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x[:, 5:],
        lambda x: x * np.linspace(0.95, 1, x.shape[1]),
        lambda x: noise.gaussian_blur(x, 0.7),
        lambda x: (x, np.hypot(*np.ogrid[-60:71, -80:70]) < 55),
        lambda x: (x, np.tri(*x.shape, 20)),
    ],
)
def test_small_changes_raise_no_alarm(detector, change):
    assert detector.is_defective([change(cloth(seed)) for seed in range(100, 120)]).mean() <= 0.05


def test_the_table_of_defects_and_the_least_area(detector):
    image = flawed(np.s_[100:102, 20:22], lambda x: x // 3, flawed(np.s_[30:33, 70:140], lambda x: 0))
    table = detector.find_defects(image)
    assert list(table) == ["area", "centroid-0", "centroid-1", "bbox-0", "bbox-1", "bbox-2", "bbox-3", "score"]
    assert_allclose([table["centroid-0"], table["centroid-1"]], [[31, 100], [105, 20]], atol=10)
    assert table["area"].sum() == np.sum(detector.score_map(image) > 1)
    assert table["score"][0] == detector.score_images([image])[0]
    assert not len(detector.find_defects(cloth(99))["area"])
    for min_area, count in ((table["area"][1] + 1, 1), (table["area"][0] + 1, 0)):
        choosy = DefectDetector(min_area=min_area).fit(cloth(seed) for seed in range(10))
        assert (len(choosy.find_defects(image)["area"]), choosy.is_defective([image])[0]) == (count, bool(count))


def test_the_rate_of_false_alarms_is_a_parameter():
    good, new = [cloth(seed) for seed in range(30)], [cloth(seed) for seed in range(100, 160)]
    assert DefectDetector(false_alarms=0.01).fit(good).is_defective(new).mean() < 0.02
    assert 0.1 < DefectDetector(false_alarms=0.4).fit(good).is_defective(new).mean() < 0.5
    with pytest.raises(ValueError, match="false_alarms must be"):
        DefectDetector(false_alarms=5).fit(good)


def test_a_region_is_saved_with_the_detector(tmp_path):
    region = np.indices((131, 150))[1] < 90
    DefectDetector(region=region, min_area=3).fit(cloth(seed) for seed in range(8)).save(tmp_path / "d.npz")
    loaded = load_model(tmp_path / "d.npz")
    queries = [flawed(np.s_[60:64, x : x + 4], lambda x: 0) for x in (40, 120)]
    assert (loaded.is_defective(queries).tolist(), loaded.min_area) == ([True, False], 3)
    with pytest.raises(ValueError, match="region: mask has shape"):
        loaded.score_map(cloth(0)[:100])


def test_known_defects_set_the_threshold_and_give_a_recall(detector):
    def stained(seed, gain):
        return flawed(np.s_[30:70, 30:70], lambda x: gain * x, cloth(seed))

    images = [*map(cloth, range(10)), stained(20, 0.3), stained(21, 0.3)]
    tolerant = DefectDetector().fit(images, defective=[False] * 10 + [True] * 2)
    assert (tolerant.recall_, len(tolerant.set_aside_), np.isnan(detector.recall_)) == (1, 0, True)
    queries = [stained(30, 0.3), stained(30, 0.9)]
    assert (tolerant.is_defective(queries).tolist(), detector.is_defective(queries).all()) == ([True, False], True)


@pytest.mark.parametrize("shape", [(1, 1), (5, 40), (16, 19)])
def test_zones_match_their_twin(shape):
    maps, n_bands = np.random.default_rng(0).random((2, *shape), np.float32), (2, 3)

    def band(i, side, count):
        depth = min(min(i, side - 1 - i).bit_length(), count - 1)
        return depth if i <= side - 1 - i else 2 * count - 1 - depth

    expected = np.full((2, 4, 6), -np.inf)
    for y, x in np.ndindex(shape):
        zone = np.s_[:, band(y, shape[0], 2), band(x, shape[1], 3)]
        expected[zone] = np.maximum(expected[zone], maps[:, y, x])
    assert_array_equal(zones.zone_maxima(maps, n_bands), expected)
    assert (zones.at_squares(expected, shape) >= maps).all()


@pytest.mark.parametrize(("good", "bad"), [("good", "NG/scratch"), ("train/good", "flawed"), (".", "new")])
def test_the_command_learns_no_query_or_mask_and_reports_defects(tmp_path, good, bad):
    files = {f"{good}/{i}": each for i, each in enumerate(GOOD)} | {f"{bad}/q{i}": SCRATCHED[i] for i in (0, 1)}
    files |= {f"ground_truth/q{i}_mask": (SCRATCHED[i] == 0) * np.uint8(255) for i in (0, 1)}
    for name, image in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    args = ["inspect", tmp_path, tmp_path / bad, "--check", "--defects", tmp_path / "d.csv", "--bad", tmp_path / bad]
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert (result.exit_code, [line.split("\t")[1] for line in result.stdout.splitlines()]) == (3, ["defective"] * 2)
    assert f"good images in {tmp_path / good}." in result.stderr
    assert "is 100%" in result.stderr
    assert_allclose(pd.read_csv(tmp_path / "d.csv")["centroid-0"], [61, 61], atol=5)
