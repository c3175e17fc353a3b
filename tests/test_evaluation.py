import numpy as np
import pandas as pd
import pytest

from texdesc import describe, describe_many, evaluate, knn_classify, noise
from texdesc._splits import make_trials
from texdesc.datasets import Dataset, load_demo, load_folder

DEMO = load_demo()
UNSPLIT = Dataset(DEMO.images[::4], DEMO.labels[::4])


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
    dataset = Dataset([image, image], [0, 0], train=[0], test=[1])
    evaluate(dataset, lambda image: spreads.append(image[1:].std() * 255 / white) or [1], {"gaussian_noise": 10})
    assert spreads == pytest.approx([0, 10], abs=0.3)


def test_snr_degrades_the_training_images_too():
    dtypes = set()
    evaluate(DEMO, lambda image: dtypes.add(image.dtype) or [1], {"snr": 10})
    assert dtypes == {np.dtype(float)}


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
        (DEMO, {"descriptors": lambda image: [-1]}, "negative"),
        (DEMO, {"descriptors": np.unique}, r"images\[\d+\]: unique gives \d+ features"),
        (UNSPLIT, {"split": "fixed"}, "needs a data set with train and test"),
        (Dataset(UNSPLIT.images, UNSPLIT.labels, UNSPLIT.labels), {}, "tested but never trained on"),
        (Dataset(DEMO.images, DEMO.labels, DEMO.labels, DEMO.train, DEMO.test), {}, "one group in both"),
    ],
)
def test_bad_input(dataset, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(dataset, **{"descriptors": "lbp"} | options)
