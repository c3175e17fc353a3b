"""The tables of docs/classify.md."""

import functools
import itertools

import numpy as np
from sklearn.metrics import roc_auc_score

import texdesc
from tests.synthetic import camera, damage
from texdesc import TextureClassifier, noise

from ..data.sets import color_usptex, held_out, kth_tips, load
from ..markdown import table
from .scoring import score_table

TAUGHT = {
    "clean": lambda x, rng: x,
    "s&p 50%": lambda x, rng: noise.salt_and_pepper(x, 0.5, rng=rng),
    "s&p 90%": lambda x, rng: noise.salt_and_pepper(x, 0.9, rng=rng),
    "noise 20": lambda x, rng: noise.gaussian_noise(x, 20, rng=rng),
    "noise 40": lambda x, rng: noise.gaussian_noise(x, 40, rng=rng),
    "blur 2": lambda x, rng: noise.gaussian_blur(x, 2),
    "impulses 50%": lambda x, rng: noise.random_impulse(x, 0.5, rng=rng),
    "blur 1, noise 10, s&p 30%": lambda x, rng: noise.salt_and_pepper(
        noise.gaussian_noise(noise.gaussian_blur(x, 1), 10, rng=rng), 0.3, rng=rng
    ),
}
FURTHER = {
    "motion 7": lambda x, rng: noise.motion_blur(x, 7, rng=rng),
    "JPEG 50": lambda x, rng: noise.jpeg(x, 50),
    "JPEG 10": lambda x, rng: noise.jpeg(x, 10),
    "scale 0.8": lambda x, rng: noise.rescale(x, 0.8),
    "gamma 2": lambda x, rng: damage.gamma(x, 2, rng),
    "speckle 20%": lambda x, rng: damage.as_8bit(x * rng.normal(1, 0.2, x.shape)),
}
DAMAGE = damage.FOREIGN_PARTS | damage.INEXACT_IMPULSES
DAMAGED_QUERIES = 150


def calibration_error(confidences, is_right):
    """The expected calibration error in points, over ten equal bins."""
    bins = np.minimum((10 * confidences).astype(int), 9)
    return 100 * np.abs(np.bincount(bins, confidences - is_right)).sum() / len(bins)


def fit(dataset, train):
    return TextureClassifier(workers=1).fit([dataset.images[i] for i in train], dataset.labels[train])


@functools.cache
def fitted_splits(name):
    return [(dataset, fit(dataset, dataset.train)) for dataset in list(held_out(name))[:2]]


def right_and_known(model, images, labels):
    report = model.report(images)
    return [100 * np.mean(report["label"] == labels), 100 * report["is_known"].mean()]


def degraded_scores(dataset, model):
    """For each condition, the classifier's accuracy, the nearest neighbour's, the calibration error and the unknown."""
    rng = np.random.default_rng(1)
    known = texdesc.describe_many([dataset.images[i] for i in dataset.train], workers=1)
    scores = {}
    for name, degrade in (TAUGHT | FURTHER | DAMAGE).items():
        test = rng.choice(dataset.test, DAMAGED_QUERIES, replace=False) if name in DAMAGE else dataset.test
        queries = [degrade(dataset.images[i], rng) for i in test]
        report = model.report(queries)
        is_right = report["label"] == dataset.labels[test]
        nearest = texdesc.knn_classify(known, dataset.labels[dataset.train], texdesc.describe_many(queries, workers=1))
        scores[name] = [
            100 * is_right.mean(),
            100 * np.mean(nearest == dataset.labels[test]),
            calibration_error(report["confidence"], is_right),
            100 * np.mean(~report["is_known"]),
        ]
    return scores


def classifier_degraded():
    taught, further = {}, {}
    for name in ("TC10", "USPTex"):
        runs = [degraded_scores(*split) for split in fitted_splits(name)]
        means = {key: np.mean([run[key] for run in runs], axis=0) for key in runs[0]}
        of_damage = np.array([means[key] for key in DAMAGE])
        for i, row in enumerate([f"**{name}, classifier**", f"{name}, nearest robust vector"]):
            taught[row] = [means[key][i] for key in TAUGHT]
            further[row] = [*(means[key][i] for key in FURTHER), of_damage[:, i].mean(), of_damage[:, i].min()]
        taught[f"{name}, calibration error"] = [means[key][2] for key in TAUGHT]
        taught[f"{name}, called unknown"] = [means[key][3] for key in TAUGHT]
    yield "classifier_taught", score_table(TAUGHT, taught)
    yield "classifier_further", score_table([*FURTHER, "damage, mean", "damage, worst"], further)


def draw(labels, classes, count, rng):
    return np.concatenate([rng.permutation(np.flatnonzero(labels == each))[:count] for each in classes])


def classifier_camera():
    (dataset, model), rng = fitted_splits("USPTex")[0], np.random.default_rng(1)
    images, labels = [dataset.images[i] for i in dataset.test], dataset.labels[dataset.test]
    for key, changes in (("classifier_camera", camera.TUNED_ON), ("classifier_unseen", camera.UNSEEN)):
        scores = [right_and_known(model, [change(x, rng) for x in images], labels) for change in changes.values()]
        right, known = np.transpose([*scores, np.mean(scores, axis=0)])
        yield key, score_table([*changes, "mean"], {"right": right, "known": known})


def classifier_distance_and_color():
    dataset = kth_tips()
    images, labels = [dataset.images[i] for i in dataset.test], dataset.labels[dataset.test]
    scores = {"KTH-TIPS, eight other distances": right_and_known(fit(dataset, dataset.train), images, labels)}

    dataset, rng = color_usptex(), np.random.default_rng(1)
    classes = np.unique(dataset.labels)[1::2]
    model = fit(dataset, train := draw(dataset.labels, classes, 6, rng))
    test = np.setdiff1d(np.flatnonzero(np.isin(dataset.labels, classes)), train)
    for name, gains in (
        ("white balance off by 5%", (1.05, 1, 0.95)),
        ("white balance off by 15%", (0.85, 1, 1.15)),
        ("exposure ×0.6", 0.6),
        ("exposure ×1.3", 1.3),
    ):
        images = [damage.as_8bit(dataset.images[i] * np.array(gains)) for i in test]
        scores[f"colour USPTex, {name}"] = right_and_known(model, images, dataset.labels[test])
    yield "classifier_distance_and_colour", score_table(["right", "known"], scores)


def empty_frames(rng):
    """Pure noise of several kinds, and flat frames."""
    for side, mean in itertools.product((64, 128, 200), (40, 128, 200)):
        shape = (side, side)
        yield from (damage.as_8bit(rng.normal(mean, sigma, shape)) for sigma in (0, 0.5, 2, 10, 40))
        yield from (damage.as_8bit(rng.poisson(mean / 10, shape)), damage.as_8bit(rng.uniform(0, 255, shape)))
        yield noise.salt_and_pepper(np.full(shape, mean, np.uint8), 0.3, rng=rng)


def classifier_strangers():
    rng, rows = np.random.default_rng(1), []
    collections = {name: load(name) for name in ("TC10", "USPTex", "NEU", "Brodatz")} | {"KTH-TIPS": kth_tips()}
    strangers = {name: [each.images[i] for i in rng.permutation(len(each))[:100]] for name, each in collections.items()}
    strangers["noise and blanks"] = list(empty_frames(rng))

    def scores(name, dataset, model, test):
        is_new = ~np.isin(dataset.labels[test], model.classes_)
        is_known = model.is_known([dataset.images[i] for i in test])
        foreign = [np.nan if key == name else np.mean(~model.is_known(images)) for key, images in strangers.items()]
        return [is_known[~is_new].mean(), np.mean(~is_known[is_new]) if is_new.any() else np.nan, *foreign]

    def add_row(title, runs):
        rows.append([title, *("" if np.isnan(each) else f"{100 * each:.0f}" for each in np.mean(runs, axis=0))])

    for name, title in (("TC10", "TC10, 24 classes of 20"), ("USPTex", "grey USPTex, 96 of 6")):
        dataset, model = fitted_splits(name)[0]
        add_row(title, [scores(name, dataset, model, dataset.test)])
    dataset = load("NEU")
    for count in (20, 5):
        runs = []
        for pair in list(itertools.combinations(np.unique(dataset.labels), 2))[1::2]:
            train = draw(dataset.labels, pair, count, rng)
            runs.append(scores("NEU", dataset, fit(dataset, train), np.setdiff1d(range(len(dataset)), train)[::6]))
        add_row(f"NEU, 2 of {count}", runs)
    yield "classifier_strangers", table(["trained on", "own classes kept", "its other classes", *strangers], rows)


def classifier_clean():
    rows = []
    for title, dataset, count, n_splits in (
        ("colour USPTex", color_usptex(), 6, 1),
        ("colour USPTex", color_usptex(), 1, 3),
        ("Brodatz", load("Brodatz"), 5, 1),
        ("NEU", load("NEU"), 5, 5),
    ):
        classes, rng, scores = np.unique(dataset.labels), np.random.default_rng(1), []
        for _ in range(n_splits):
            train = draw(dataset.labels, classes, count, rng)
            tested = np.isin(dataset.labels, classes if title == "NEU" else classes[1::2])
            test = np.setdiff1d(np.flatnonzero(tested), train)
            report = fit(dataset, train).report([dataset.images[i] for i in test])
            is_right = report["label"] == dataset.labels[test]
            scores.append([100 * is_right.mean(), calibration_error(report["confidence"], is_right)])
        rows.append([title, count, n_splits, *(f"{each:.1f}" for each in np.mean(scores, axis=0))])
    yield "classifier_clean", table(["", "examples a class", "splits", "accuracy", "calibration error"], rows)


def classifier_novelty():
    dataset, rng, rows = color_usptex(), np.random.default_rng(1), []
    classes = np.unique(dataset.labels)
    for n_known, count in ((48, 6), (5, 6), (48, 2), (48, 1)):
        known = rng.choice(classes, n_known, replace=False)
        train = draw(dataset.labels, known, count, rng)
        test = np.setdiff1d(range(len(dataset)), train)
        novelty = fit(dataset, train).novelty([dataset.images[i] for i in test])
        is_new = ~np.isin(dataset.labels[test], known)
        scores = roc_auc_score(is_new, novelty), np.mean(novelty[~is_new] <= 1), np.mean(novelty[is_new] > 1)
        rows.append([n_known, count, *(f"{100 * each:.1f}" for each in scores)])
    header = ["known classes", "examples a class", "AUROC", "known kept", "unknown rejected"]
    yield "classifier_novelty", table(header, rows, 0)


SECTIONS = [
    classifier_degraded,
    classifier_camera,
    classifier_distance_and_color,
    classifier_strangers,
    classifier_clean,
    classifier_novelty,
]
