import numpy as np
import pandas as pd
import pytest
import samples
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

from texdesc import (
    BadImagesError,
    describe,
    describe_many,
    descriptors,
    evaluate,
    knn_classify,
    noise,
    precision_recall,
    retrieve,
)
from texdesc.datasets import Dataset, load_demo, load_folder
from texdesc.evaluation import evaluate_retrieval
from texdesc.evaluation.degradations import DEGRADATIONS
from texdesc.evaluation.splits import make_split

DEMO = load_demo()
UNSPLIT = Dataset(DEMO.images[::4], DEMO.labels[::4])


def make_trials(dataset, split, n_splits, seed):
    return make_split(dataset, split, np.arange(len(dataset)), n_splits, seed).trials


def test_scores_equal_those_worked_out_by_hand():
    table = evaluate(DEMO, "lbp", {"gaussian_blur": 0.7}, k=[1, 4])
    train = describe_many([DEMO.images[i] for i in DEMO.train], "lbp")
    test = describe_many([noise.gaussian_blur(DEMO.images[i], 0.7) for i in DEMO.test], "lbp")
    for row in table:
        right = knn_classify(train, DEMO.labels[DEMO.train], test, row["k"]) == DEMO.labels[DEMO.test]
        assert 40 < row["accuracy"] == pytest.approx(100 * right.mean())


def test_random_splits_equal_those_worked_out_by_hand():
    (row,) = evaluate(UNSPLIT, "mbp", k=5, n_splits=4, seed=3)
    features, labels = describe_many(UNSPLIT.images, "mbp"), UNSPLIT.labels
    folds = [trial[0] for trial in make_trials(UNSPLIT, "random", 4, 3)]
    scores = [100 * np.mean(knn_classify(features[a], labels[a], features[b], 5) == labels[b]) for a, b in folds]
    assert (row["accuracy"], row["std"], row["runs"]) == pytest.approx((np.mean(scores), np.std(scores), 4))


def test_each_image_is_described_once_for_each_condition():
    calls = []

    def mine(image):
        calls.append(1)
        features = describe(image, "lbp")
        image[:] = 0  # The data set must not suffer.
        return features

    table = evaluate(
        UNSPLIT, [mine, "lbp"], {"salt_and_pepper": [0, 0.1], "gaussian_blur": 1}, k=range(1, 6), repeats=2, n_splits=30
    )
    assert len(calls) == len(UNSPLIT) * (1 + 2 + 1)
    frame = pd.DataFrame(table)
    assert frame[frame.descriptor == "mine"].accuracy.tolist() == frame[frame.descriptor == "lbp"].accuracy.tolist()
    assert frame.runs.tolist()[:15:5] == [30, 60, 30]


def test_rows_depend_on_the_seed_and_on_nothing_else():
    alone = evaluate(DEMO, "rambp", {"salt_and_pepper": 0.6}, repeats=3, workers=1)
    among_others = evaluate(DEMO, ["lbp", "rambp"], {"none": 0, "salt_and_pepper": [0.1, 0.6]}, repeats=3, workers=3)
    assert alone == among_others[-1:]
    assert alone[0]["std"] > 0
    assert alone != evaluate(DEMO, "rambp", {"salt_and_pepper": 0.6}, repeats=3, seed=1)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 4095), (np.float32, 1)])
def test_noise_levels_are_255ths_of_the_range_and_training_stays_clean(dtype, white):
    image, spreads = np.full((99, 99), white / 2).astype(dtype), []
    image[0, :2] = 0, white
    dataset = Dataset([image, image[:, ::-1]], [0, 0], train=[0], test=[1])
    evaluate(dataset, lambda image: spreads.append(image[1:].std() * 255 / white) or [1], {"gaussian_noise": 10})
    assert spreads == pytest.approx([0, 10], abs=0.3)


def test_snr_degrades_the_training_images_too():
    seen = set()
    evaluate(DEMO, lambda image: seen.add(image.tobytes()) or [1], {"snr": 10})
    assert len(seen - {image.tobytes() for image in DEMO.images}) == len(DEMO)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 4095), (np.float32, 1)])
def test_a_function_gets_one_dtype_under_every_degradation(dtype, white):
    seen, images = [], [(image * (white / 255)).astype(dtype) for image in DEMO.images[-2:]]
    conditions = dict.fromkeys(DEGRADATIONS) | {lambda image, level, _rng: image * level: 1.5}
    evaluate(Dataset(images, [0, 0], train=[0], test=[1]), lambda image: seen.append(image) or [1], conditions)
    assert {image.dtype for image in seen} == {np.dtype(dtype)}
    assert dtype == np.float32 or max(image.max() for image in seen) == white


def test_predictions_add_up_to_the_scores():
    images = ["no such file", *UNSPLIT.images]
    with pytest.raises(BadImagesError) as caught:
        options = {"n_splits": 3, "repeats": 2, "k": [1, 3], "predictions": True}
        evaluate(dataset := Dataset(images, ["brick", *UNSPLIT.labels]), "lbp", {"salt_and_pepper": 0.1}, **options)
    for row in caught.value.result:
        tests = pd.DataFrame(row["predictions"])
        scores = 100 * (tests.true == tests.predicted).groupby(tests.run).mean()
        assert (len(scores), scores.mean(), scores.std(ddof=0)) == pytest.approx((6, row["accuracy"], row["std"]))
        assert tests.true.tolist() == dataset.labels[tests.image].tolist()


def test_length_and_time():
    table = evaluate(UNSPLIT, ["lbp", lambda image: [image.mean(), 1]], n_splits=1, timed=True)
    assert [(row["n_features"], row["ms_per_image"] > 0) for row in table] == [(256, True), (2, True)]


def test_retrieval_equals_that_worked_out_by_hand():
    table = evaluate_retrieval(UNSPLIT, "lbp", {"gaussian_blur": 0.7}, n_splits=3)
    database, labels, curves = describe_many(UNSPLIT.images, "lbp"), UNSPLIT.labels, []
    queries = describe_many([noise.gaussian_blur(image, 0.7) for image in UNSPLIT.images], "lbp")
    for ((train, test),) in make_trials(UNSPLIT, "random", 3, 0):
        curves.append(
            precision_recall(retrieve(database[train], queries[test], 23).indices, labels[train], labels[test])
        )
    assert [row["k"] for row in table] == list(range(1, 24, 2))
    assert np.allclose([(row["precision"], row["recall"]) for row in table], np.mean(curves, axis=0).T[::2])


def test_own_degradation_and_labels():
    def darken(image, level, _rng):
        return image // level

    (row,) = evaluate(DEMO, {"mine": ("rambp", {"max_window": 7})}, {darken: 2})
    assert (row["descriptor"], row["family"], row["max_window"], row["degradation"]) == ("mine", "rambp", 7, "darken")


@pytest.mark.parametrize("split", ["random", "leave-one-group-out"])
@pytest.mark.parametrize("groups", [np.arange(48) // 4, np.arange(48) % 5])
def test_groups_never_straddle_a_split(split, groups):
    for trial in make_trials(Dataset(UNSPLIT.images, UNSPLIT.labels, groups), split, 20, 0):
        for train, test in trial:
            assert len(train) + len(test) == 48
            assert not set(groups[train]) & set(groups[test])


def test_random_splits_train_on_five_of_nine():
    labels = np.arange(27) // 9
    for ((train, _),) in make_trials(Dataset(range(27), labels), "random", 5, 0):
        assert np.bincount(labels[train]).tolist() == [5, 5, 5]


def test_a_folder_and_its_default_splits(class_folder):
    assert evaluate(class_folder, "rambp", color=True)[0]["split"] == "random"
    (row,) = evaluate(load_folder(class_folder, groups="photo."), "clbp")
    assert (row["split"], row["runs"], row["accuracy"]) == ("leave-one-group-out", 1, 100)


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (DEMO, {"degradations": {"fog": 1}}, "degradation must be one of 'none'"),
        (DEMO, {"degradations": {"salt_and_pepper": 30}}, "salt_and_pepper at level 30: density must be"),
        (DEMO, {"degradations": "snr", "split": "same-image"}, "with itself"),
        (DEMO.images, {}, "dataset must be"),
        (DEMO, {"k": 97}, "only 96 training images"),
        (DEMO, {"split": "leave-one-group-out"}, "needs a data set with groups"),
        (DEMO, {"descriptors": ["lbp", "lbp"]}, "a name of its own"),
        (DEMO, {"descriptors": lambda image: [-1], "metric": "chi2"}, "negative"),
        (DEMO, {"descriptors": np.unique}, r"images\[\d+\]: unique gives \d+ features"),
        (UNSPLIT, {"split": "fixed"}, "needs a data set with train and test"),
        (Dataset(UNSPLIT.images, UNSPLIT.labels, UNSPLIT.labels), {}, "tested but never trained on"),
        (Dataset(DEMO.images, DEMO.labels, DEMO.labels, DEMO.train, DEMO.test), {}, "one group in both"),
    ],
)
def test_bad_input(dataset, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(dataset, **{"descriptors": "lbp"} | options)


def test_series_pair_up_by_position():
    table = pd.DataFrame({"image": UNSPLIT.images, "label": UNSPLIT.labels}).sample(frac=1, random_state=0)
    table["mask"] = [image > np.quantile(image, 0.1) for image in table.image]
    as_lists = Dataset(list(table.image), list(table.label), masks=list(table["mask"]))
    assert evaluate(Dataset(table.image, table.label, masks=table["mask"]), "lbp") == evaluate(as_lists, "lbp")


def meaningless_copies(**fields):
    tiles = [samples.GRAVEL[64 * (i // 8) :, 64 * (i % 8) :][:64, :64] for i in range(64)]
    labels = [(i + i // 8) % 4 for i in range(64)]
    return Dataset(tiles + [tile * np.uint16(257) for tile in tiles], labels * 2, **fields)


@pytest.mark.parametrize("options", [{}, {"train_size": 0.8}])
def test_copies_stay_on_one_side_of_a_random_split(options):
    assert evaluate(meaningless_copies(), "lbp", **options)[0]["accuracy"] < 50


def test_copies_are_not_tested_in_other_splits():
    with pytest.warns(UserWarning, match="copies of them were trained on"):
        assert evaluate(meaningless_copies(), "lbp", split=KFold(2, shuffle=True, random_state=0))[0]["accuracy"] < 50
    with pytest.warns(UserWarning, match="32 images were not tested"):
        assert evaluate(meaningless_copies(train=np.arange(32), test=np.arange(64, 128)), "lbp")[0]["accuracy"] < 50
    with pytest.warns(UserWarning, match="same-image"):
        assert evaluate(meaningless_copies(train=np.arange(64), test=[64]), "lbp")[0]["split"] == "same-image"
    with pytest.raises(ValueError, match="groups png, raw hold copies"):
        evaluate(meaningless_copies(groups=["raw"] * 64 + ["png"] * 64), "lbp")


@pytest.mark.parametrize("name", ["gaussian_noise", "random_impulse", "salt_and_pepper", "jpeg"])
@pytest.mark.parametrize(("gain", "dtype"), [(257, "u2"), (16.06, "u2"), (1, "f4"), (1, "i4"), (1 / 255, "f8")])
def test_a_level_means_the_same_for_every_copy_of_the_pictures(name, gain, dtype):
    def seen(gain, dtype):
        images = []
        pictures = [((image // 4 + 40) * np.float64(gain)).astype(dtype) for image in DEMO.images[:2]]
        conditions = {name: 0.2 if name in ("random_impulse", "salt_and_pepper") else 20}
        evaluate(Dataset(pictures, [0, 0], train=[0], test=[1]), lambda image: images.append(image) or [1], conditions)
        return images[-1] / gain - (DEMO.images[1] // 4 + 40)

    assert seen(gain, dtype).std() == pytest.approx(seen(1, "u1").std(), rel=0.1)


def test_a_descriptor_learns_from_each_folds_training_images_alone():
    seen = []

    class Spy(descriptors.VZPatch):
        def learn(self, images, labels):
            images = list(images)
            seen.append({image.tobytes() for image, _ in images})
            super().learn(iter(images), labels)

    (row,) = evaluate(UNSPLIT, Spy(window=3, n_textons=5), n_splits=2)
    folds = [trial[0] for trial in make_trials(UNSPLIT, "random", 2, 0)]
    assert seen == [{UNSPLIT.images[i].tobytes() for i in fold.train} for fold in folds]
    assert (row["descriptor"], row["accuracy"] > 80) == ("vz_patch(window=3, n_textons=5)", True)


def test_a_classifier_and_a_splitter_score_as_in_scikit_learn():
    (row,) = evaluate(UNSPLIT, "glcm", classifier=RidgeClassifier(), split=StratifiedKFold(3))
    scores = 100 * cross_val_score(RidgeClassifier(), describe_many(UNSPLIT.images, "glcm"), UNSPLIT.labels, cv=3)
    assert (row["accuracy"], row["std"], row["split"]) == (
        pytest.approx(scores.mean()),
        pytest.approx(scores.std()),
        "StratifiedKFold",
    )


@pytest.mark.parametrize(
    ("descriptor", "metric", "used"),
    [
        ("glcm", None, "seuclidean"),
        ("lbp", "euclidean", "euclidean"),
        (lambda image: [image.std(), -image.mean()], None, "seuclidean"),
    ],
)
def test_metrics_and_results_by_class(descriptor, metric, used):
    (row,) = evaluate(DEMO, descriptor, metric=metric, per_class=True)
    features, truth = describe_many(DEMO.images, descriptor), DEMO.labels[DEMO.test]
    right = knn_classify(features[DEMO.train], DEMO.labels[DEMO.train], features[DEMO.test], metric=used) == truth
    assert row["per_class"] == pytest.approx({label: 100 * right[truth == label].mean() for label in set(truth)})


@pytest.mark.parametrize(("train_size", "count"), [(1, 1), (3, 3), (0.25, 4)])
def test_train_size(train_size, count):
    for ((train, _),) in make_split(UNSPLIT, None, np.arange(48), train_size=train_size).trials:
        assert np.unique(UNSPLIT.labels[train], return_counts=True)[1].tolist() == [count] * 3


@pytest.mark.parametrize("name", ["rotation", "scale", "motion_blur", "jpeg", "gaussian_noise"])
def test_degradations_move_the_mask_and_ignore_what_is_outside(name):
    disc = np.hypot(*np.ogrid[-32:32, -32:32]) < 28
    tables = [
        evaluate(
            Dataset([np.where(disc, image, outside) for image in UNSPLIT.images], UNSPLIT.labels, masks=[disc] * 48),
            "mrelbp",
            [name],
        )
        for outside in (np.nan, 1e6)
    ]
    assert tables[0] == tables[1]
    assert tables[0][0]["accuracy"] > 60


def test_bad_images_leave_the_table_of_the_others():
    with pytest.raises(BadImagesError, match=r"(?s)images\[48\]: image contains NaN.*no such file") as caught:
        evaluate(
            Dataset([*UNSPLIT.images, np.full((9, 9), np.nan), "no such file"], [*UNSPLIT.labels, "a", "b"]), "lbp"
        )
    assert caught.value.result == evaluate(UNSPLIT, "lbp")
