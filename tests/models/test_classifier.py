import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from synthetic import camera, damage

from texdesc import BadImagesError, TextureClassifier, load_model, noise
from texdesc._models.classifier import experts, training
from texdesc._models.classifier.blanks import is_blank
from texdesc._models.classifier.discriminant import Discriminant
from texdesc.cli import main
from texdesc.descriptors import CLBP
from texdesc.io.picture import Picture

PHOTOGRAPHS = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}


def tiles(top, count=4, side=96, names=PHOTOGRAPHS):
    pairs = [(PHOTOGRAPHS[name][top:, 100 * i :][:side, :side], name) for name in names for i in range(count)]
    return [image for image, _ in pairs], [name for _, name in pairs]


def tinted(image, tint):
    return (image[..., None] * np.array(tint)).astype(np.uint8)


def contrast(image):
    return [image.std(), -1000 * np.abs(np.diff(image.astype(float), axis=0)).mean()]


QUERIES, TRUTH = tiles(300)


@pytest.fixture(scope="module")
def model():
    return TextureClassifier().fit(*tiles(0, 5))


@pytest.mark.parametrize(
    "degrade",
    [
        lambda x: x,
        lambda x: noise.salt_and_pepper(x, 0.8, rng=0),
        lambda x: noise.gaussian_noise(x, 30, rng=0),
        lambda x: noise.gaussian_blur(x, 2),
        lambda x: noise.random_impulse(x, 0.4, rng=0),
        lambda x: np.pad(x, 6),
        lambda x: noise.rotate(x, 30),
    ],
)
def test_it_recognises_degraded_images(model, degrade):
    assert model.score(list(map(degrade, QUERIES)), TRUTH) > 0.9


@pytest.mark.parametrize("change", camera.TUNED_ON)
def test_it_withstands_the_camera(model, change):
    rng = np.random.default_rng(0)
    assert model.score([camera.TUNED_ON[change](image, rng) for image in QUERIES], TRUTH) > 0.9


def gravel(rng, zoom=1):
    side = round(96 / zoom)
    top, left = rng.integers(0, 512 - side, 2)
    return noise.rescale(PHOTOGRAPHS["gravel"][top : top + side, left : left + side], zoom)


@pytest.mark.parametrize(
    ("kind", "second_class"),
    [
        ("scale", lambda rng: gravel(rng, 0.7)),
        ("gaussian_blur", lambda rng: noise.gaussian_blur(gravel(rng), 1)),
        ("light", lambda rng: tinted(gravel(rng), (0.7, 0.55, 0.39))),
    ],
)
def test_classes_keep_what_tells_them_apart(kind, second_class, tmp_path):
    def draw(count):
        first = [tinted(gravel(rng), TINT) if kind == "light" else gravel(rng) for _ in range(count)]
        return first + [second_class(rng) for _ in range(count)], np.repeat(["a", "b"], count)

    rng = np.random.default_rng(0)
    TextureClassifier().fit(*draw(8)).save(tmp_path / "model.npz")
    fitted = load_model(tmp_path / "model.npz")
    assert fitted.score(*draw(20)) == 1
    assert fitted.left_out_[kind] == ["a", "b"]
    assert "mixture" not in fitted.left_out_


def test_augment_names_the_kinds_of_copy(tmp_path):
    nearer = [noise.rescale(image, 2) for image in QUERIES]
    TextureClassifier(augment=["scale", "jpeg"]).fit(*tiles(0)).save(tmp_path / "model.npz")
    fitted = load_model(tmp_path / "model.npz")
    assert fitted.augment == ["scale", "jpeg"]
    assert fitted.is_known(nearer).mean() > 0.5
    assert TextureClassifier(augment="jpeg").fit(*tiles(0)).is_known(nearer).mean() < 0.2
    with pytest.raises(ValueError, match=r"augment must be one of .*'scale'.*not 'zoom'"):
        TextureClassifier(augment=["zoom"]).fit(*tiles(0))


def test_a_frame_is_blank_only_if_no_texture_shows_through():
    rng, flat = np.random.default_rng(0), np.full((96, 96), 90, np.uint8)
    noises = [
        lambda x: x,
        lambda x: noise.gaussian_noise(x, 60, rng=rng),
        lambda x: noise.salt_and_pepper(x, 0.85, rng=rng),
        lambda x: noise.random_impulse(x, 0.6, rng=rng),
    ]
    assert all(is_blank(Picture(add(flat))) for add in noises)
    assert not any(is_blank(Picture(add(image))) for add in noises for image in QUERIES)
    assert not is_blank(Picture(np.indices((20, 20)).sum(axis=0) % 2))


def test_noise_is_unknown_unless_a_class_is_of_noise(model):
    noises = list(damage.as_8bit(np.random.default_rng(0).normal(128, 20, (25, 96, 96))))
    assert not model.is_known(noises).any()
    with_noise = TextureClassifier(augment=False).fit(noises[:10] + QUERIES[:4], ["noise"] * 10 + ["brick"] * 4)
    assert with_noise.is_known(noises[10:]).mean() >= 0.93


def test_the_answers_agree(model):
    probabilities, report = model.predict_proba(QUERIES), model.report(QUERIES)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(QUERIES))
    assert_array_equal(report["confidence"], probabilities.max(axis=1))
    assert_array_equal(report["is_known"], model.novelty(QUERIES) <= 1)
    assert 0.8 < report["confidence"].mean() < 1
    assert model.predict([]).shape == (0,)


def test_it_tells_strangers(model):
    strangers = [
        data.text()[:96, :96],
        data.moon()[:96, :96],
        np.random.default_rng(0).random((96, 96)),
        np.ones((50, 50)),
    ]
    assert not model.is_known(strangers).any()


def test_it_keeps_93_percent_of_clean_images_like_its_own():
    corners = np.random.default_rng(0).permutation([(y, x) for y in range(0, 512, 64) for x in range(0, 512, 64)])
    images = [sheet[y : y + 64, x : x + 64] for y, x in corners for sheet in PHOTOGRAPHS.values()]
    fitted = TextureClassifier().fit(images[:30], list(PHOTOGRAPHS) * 10)
    assert fitted.is_known(images[30:]).mean() >= 0.93


def test_any_form_of_an_image_gives_the_same_answer(model, tmp_path):
    image, expected = QUERIES[5], model.predict_proba(QUERIES[5:6])
    Image.fromarray(np.dstack([image] * 3)).save(tmp_path / "rgb.png")
    forms = [image / 255, image * np.uint16(257), np.dstack([image] * 3), image[..., None], tmp_path / "rgb.png"]
    assert_allclose(model.predict_proba(iter(forms)), expected.repeat(len(forms), axis=0), atol=1e-3)


def test_values_outside_a_mask_never_matter():
    (images, labels), disc = tiles(0, 2), np.hypot(*np.ogrid[-48:48, -48:48]) < 40
    answers = []
    for outside in (0.0, np.nan):
        hidden, queries = ([np.where(disc, image, outside) for image in each] for each in (images, QUERIES))
        fitted = TextureClassifier().fit(hidden, labels, masks=[disc] * 6)
        answers.append(fitted.predict_proba(queries, masks=[disc] * 12))
    assert_array_equal(*answers)
    assert np.mean(fitted.classes_[answers[0].argmax(axis=1)] == TRUTH) > 0.9


def test_one_example_unequal_classes_and_mixed_sizes():
    images = [data.brick()[:200, :130], data.grass()[:70, :70], *tiles(0, 5, names=["gravel"])[0]]
    assert TextureClassifier().fit(images, ["brick", "grass"] + ["gravel"] * 5).score(QUERIES, TRUTH) > 0.9
    lone = TextureClassifier().fit(images[:3], list(PHOTOGRAPHS))
    assert lone.score(QUERIES, TRUTH) > 0.9
    assert np.isnan(lone.cv_accuracy_)


def test_tiny_and_flat_images_can_be_learnt():
    images = [np.zeros((5, 5)), np.ones((5, 9)), np.indices((6, 6)).sum(axis=0) % 2 == 0, np.eye(7, dtype=bool)]
    assert np.isfinite(TextureClassifier().fit(images, [0, 0, 1, 1]).predict_proba(images)).all()


def test_it_sees_color_and_judges_a_grey_query_by_its_texture():
    cloths = [("gravel", (1, 0.3, 0.3)), ("gravel", (0.3, 0.3, 1)), ("brick", (0.3, 1, 0.3))]
    train, test = (
        [tinted(image, tint) for name, tint in cloths for image in tiles(top, 2, 64, [name])[0]] for top in (0, 300)
    )
    labels = np.repeat(["red", "blue", "brick"], 2)
    fitted = TextureClassifier().fit(train, labels)
    assert fitted.uses_color_
    assert fitted.score([noise.salt_and_pepper(image, 0.4, rng=0) for image in test], labels) == 1
    assert fitted.predict(QUERIES[:1]).tolist() == ["brick"]


@pytest.mark.parametrize("misleads", [True, False])
def test_groups_decide_whether_color_helps(misleads):
    tints, images, groups = [(1, 0.3, 0.3), (0.3, 1, 0.3), (0.3, 0.3, 1)], [], []
    for label, group, tile in np.ndindex(3, 3, 2):
        photograph = list(PHOTOGRAPHS.values())[label if misleads else 0]
        pixels = photograph[160 * group :, 170 * label + 80 * tile :][:80, :80]
        images.append(tinted(pixels, tints[(label + group * misleads) % 3]))
        groups.append(group)
    fitted = TextureClassifier(augment=False).fit(images, np.repeat(range(3), 6), groups)
    assert fitted.uses_color_ is not misleads
    assert fitted.cv_accuracy_ > 0.85


def test_no_copy_or_twin_of_an_image_helps_to_calibrate_it(monkeypatch):
    images = [data.gravel()[y : y + 48, x : x + 48] for y in range(0, 480, 96) for x in range(0, 480, 96)][:24]
    held_out, train_expert = [], experts.train_expert

    def spy(kinds, classes, folds, has_originals):
        expert, own = train_expert(kinds, classes, folds, has_originals=has_originals)
        held_out.append(np.mean(own.log_distances.argmin(axis=1) == classes[own.images]))
        return expert, own

    monkeypatch.setattr(experts, "train_expert", spy)
    # The classes are arbitrary, so only a leak could beat chance by much.
    fitted = TextureClassifier().fit(images * 2, [0, 1, 2, 3, 3, 1, 0, 2] * 6)
    assert len(held_out) == 9
    assert max(held_out) < 0.55
    assert sum(count for _, _, count in fitted.confusions_) == round(48 * (1 - fitted.cv_accuracy_))


def test_copies_are_limited_but_every_class_gets_some():
    classes = np.repeat(range(4), [1, 12, 40, 50_000])
    chosen = np.bincount(classes[training._choose_to_copy(classes, np.random.default_rng(0))])
    assert chosen.tolist() == [1, 8, 14, 1977]


@pytest.mark.parametrize("n_rows", [30, 300])
def test_the_discriminant_is_shrunk_lda(n_rows):
    rng, classes = np.random.default_rng(0), np.arange(n_rows) % 3
    rows = (rng.normal(size=(n_rows, 60)) @ rng.normal(size=(60, 60)) + 3 * rng.normal(size=(3, 60))[classes]).astype(
        "f4"
    )
    means = np.array([rows[classes == each].mean(axis=0) for each in range(3)])
    within = np.cov((rows - means[classes]).T, bias=True)
    gaps = rows[:, None] - means
    expected = np.einsum("icf,fg,icg->ic", gaps, np.linalg.inv(within + np.trace(within) / 60 * np.eye(60)), gaps)
    distances = Discriminant.fit(rows, classes, pull=1).squared_distances(rows)
    assert_allclose(np.diff(distances), np.diff(expected), atol=0.01)


def test_it_is_a_scikit_learn_classifier_and_threads_leave_no_trace():
    images, labels = tiles(0)
    quick = TextureClassifier("lbp", augment=False)
    assert cross_val_score(quick, images, pd.Series(labels, index=range(12, 0, -1)), cv=2).min() > 0.8
    with pytest.raises(NotFittedError):
        quick.predict(images)
    one, three = (clone(quick).set_params(augment=True, workers=n).fit(images * 9, labels * 9) for n in (1, 3))
    assert_array_equal(one.predict_proba(QUERIES), pickle.loads(pickle.dumps(three)).predict_proba(QUERIES))


def test_a_function_and_a_learner_join_and_are_saved(tmp_path):
    fitted = TextureClassifier(["dlbp", contrast]).fit(*tiles(0, 3))
    assert fitted.score(QUERIES, TRUTH) > 0.9
    fitted.save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match=r"m\.npz: it needs your function contrast"):
        load_model(tmp_path / "m.npz")
    assert_array_equal(load_model(tmp_path / "m.npz", functions=[contrast]).novelty(QUERIES), fitted.novelty(QUERIES))


def test_a_damaged_newer_or_outdated_model_is_refused_by_name(model, tmp_path, monkeypatch):
    model.save(path := tmp_path / "m.npz")
    assert_array_equal(load_model(path).predict_proba(QUERIES), model.predict_proba(QUERIES))
    stored, bad = dict(np.load(path, allow_pickle=False)), tmp_path / "bad.npz"
    for change, message in (
        ({"format_version": 3}, "newer than this texdesc"),
        ({"classes": stored["classes"][:2]}, "damaged"),
        ({"main.expert3.axes": stored["main.expert3.axes"] * np.nan}, "damaged"),
    ):
        np.savez(bad, **stored | change)
        with pytest.raises(ValueError, match=f"bad.npz: .*{message}"):
            load_model(bad)
    bad.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(ValueError, match=r"bad\.npz: .*damaged"):
        load_model(bad)
    monkeypatch.setattr(CLBP, "revision", 2)
    with pytest.raises(ValueError, match=r"m\.npz: it was made by revision 1 of 'clbp'.*train it again"):
        load_model(path)


def test_bad_images_cost_the_others_nothing(model):
    with pytest.raises(BadImagesError, match=r"gone\.png") as caught:
        model.predict(["gone.png", QUERIES[0], np.zeros((2, 2)), np.zeros((3, 50, 50))])
    assert caught.value.result.tolist() == ["brick"]
    assert "channels last" in str(caught.value.errors[3])
    images, labels = tiles(0, 2)
    with pytest.raises(BadImagesError, match=r"images\[0\]: image contains NaN") as caught:
        TextureClassifier(augment=False).fit([np.full((9, 9), np.nan), *images], ["nothing", *labels])
    assert caught.value.result.classes_.tolist() == list(PHOTOGRAPHS)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 3, "at least two classes"),
        (["a", "b"], "one label for each"),
        (["a", None, "b"], r"labels\[1\] is None"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        TextureClassifier().fit(QUERIES[:3], labels)


def test_the_command_trains_and_classifies(class_folder, tmp_path):
    def run(*args):
        return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)

    trained = run("train", class_folder, "-o", tmp_path / "m.npz", "--groups", "(.*)_tile")
    assert (trained.exit_code, trained.stdout.splitlines()[0]) == (0, "Cross-validated accuracy: 100.0%")
    paths = [tmp_path / "grass.png", tmp_path / "text.png"]
    Image.fromarray(QUERIES[5]).save(paths[0])
    Image.fromarray(data.text()).save(paths[1])
    known, unknown = (line.split("\t") for line in run("classify", tmp_path / "m.npz", *paths).stdout.splitlines())
    assert (known[1], float(known[2]) > 0.8, known[3], unknown[3]) == ("=grass", True, "known", "unknown")
    assert 1 / 3 <= float(unknown[2]) <= 1
    assert "takes only --masks" in run("classify", tmp_path / "m.npz", paths[0], "-k", 3).stderr
    assert "but a saved classifier" in run("search", tmp_path / "m.npz", paths[0]).stderr


TINT = (0.9, 0.7, 0.5)


def noisy_12_bits(image):
    return image.astype(np.uint16) * 16 + np.random.default_rng(0).integers(0, 16, image.shape, np.uint16)


@pytest.mark.parametrize(
    "lift",
    [lambda x: x + np.uint16(700), lambda x: x + np.uint16(20000), lambda x: (x + 2e4) / 65535, lambda x: x - 1e3],
)
def test_a_pedestal_costs_no_robustness_to_noise(lift):
    (images, labels), noisy = tiles(0, 5), [noise.gaussian_noise(each, 35, rng=0) for each in QUERIES]
    assert TextureClassifier().fit(map(lift, images), labels).score(list(map(lift, noisy)), TRUTH) > 0.9


def test_fit_fixes_white_and_a_doubtful_query_is_told_what_to_pass():
    images, labels = tiles(0)
    images, queries = ([tinted(image, TINT) for image in each] for each in (images, QUERIES))
    in_8_bits, deep = TextureClassifier(augment=False).fit(images, labels), list(map(noisy_12_bits, queries))
    with pytest.raises(BadImagesError, match=r"white may be 4095 or more.*Pass image / white"):
        in_8_bits.predict(deep)
    assert in_8_bits.score([each / 4095 for each in deep], TRUTH) == 1

    in_12_bits = TextureClassifier(augment=False).fit(map(noisy_12_bits, images), labels)
    dim = deep[0] // 3  # By itself, it would pass for 10 bits.
    assert_allclose(in_12_bits.novelty([dim]), in_12_bits.novelty([dim / 4095]), rtol=0.02)


def test_one_image_does_not_decide_whether_a_model_has_color():
    images, labels = tiles(0)
    in_color = [tinted(image, TINT) for image in images]
    assert not TextureClassifier(augment=False).fit([in_color[0], *images[1:]], labels).uses_color_
    mostly_color = TextureClassifier(augment=False).fit([images[0], *in_color[1:]], labels)
    assert mostly_color.uses_color_
    marked = [np.dstack([each] * 3) for each in QUERIES]
    for each in marked:
        each[5, 5, 0] ^= 1
    assert_allclose(mostly_color.novelty(marked), mostly_color.novelty(QUERIES), rtol=0.01)


@pytest.mark.parametrize("descriptor", [None, "lbp+glcm"])
@pytest.mark.parametrize("flaw", ["pores", "cracks", "specks"])
def test_what_a_class_shows_is_no_damage(flaw, descriptor, tmp_path):
    rng = np.random.default_rng(0)

    def metal(is_flawed):
        surface = damage.as_8bit(170 + 20 * ndimage.gaussian_filter(rng.normal(size=(96, 96)), 1))
        field = ndimage.gaussian_filter(rng.normal(size=surface.shape), 1.5)
        if flaw == "pores":
            return damage.with_value(surface, is_flawed & (field > np.quantile(field, 0.98)), 0)
        if flaw == "specks":
            return damage.with_value(surface, is_flawed & (rng.random(surface.shape) < 0.01), 255)
        return damage.with_strokes(surface, rng, 3 * is_flawed, 1, 40)

    labels, truth = np.arange(16) >= 8, np.arange(40) >= 20
    TextureClassifier(descriptor, augment=False).fit(map(metal, labels), labels).save(tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz").score(list(map(metal, truth)), truth) > 0.95


def test_training_reports_recalls_and_mislabelled_images(tmp_path):
    images = [
        sheet[y : y + 96, x : x + 96]
        for sheet in (data.brick(), data.grass())
        for y in (0, 200, 400)
        for x in range(0, 400, 100)
    ]
    labels = ["brick"] * 12 + ["grass"] * 12
    labels[3] = "grass"
    TextureClassifier(augment=False).fit(images, labels).save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert model.suspects_[0] == 3
    assert len(model.suspects_) <= 2  # Its neighbour on the sheet may follow it.
    assert model.recalls_[1] == pytest.approx(12 / 13)
    assert model.cv_balanced_accuracy_ == pytest.approx(model.recalls_.mean())
