"""The tables and charts of docs/robust.md."""

import functools

import matplotlib.pyplot as plt
import numpy as np

import texdesc
from tests.synthetic import damage, light
from texdesc import noise, plot
from texdesc._restoration.repair import Repaired
from texdesc.descriptors import Robust

from ..data.sets import held_out, load
from ..markdown import table
from .scoring import by_descriptor, evaluate, headings, save, score_table


def restored_mrelbp(image):
    return texdesc.describe(texdesc.restore(image, workers=1), "mrelbp", workers=1)


RIVALS = {"robust": "robust", "MRELBP": "mrelbp", "`restore`, then MRELBP": restored_mrelbp}
TEN_CONDITIONS = {
    "none": [0],
    "salt_and_pepper": [0.3, 0.5, 0.7, 0.9],
    "gaussian_noise": [5, 20],
    "gaussian_blur": [1, 1.25],
    "random_impulse": [0.3],
}


def robust_held_out():
    scores = {}
    for name in ("TC10", "Brodatz", "USPTex"):
        runs = [by_descriptor(evaluate(dataset, RIVALS, TEN_CONDITIONS)) for dataset in held_out(name)]
        scores |= {f"{name}, {key}": np.mean([run[key] for run in runs], axis=0) for key in RIVALS}
    yield ("robust_held_out", score_table(headings(TEN_CONDITIONS), scores))


def beside_mrelbp(kinds):
    kinds = {"none": lambda image, _rng: image} | kinds
    conditions = {}
    for kind, apply in kinds.items():
        degrade = functools.partial(lambda image, _level, rng, apply: apply(image, rng), apply=apply)
        degrade.__name__ = kind
        conditions[degrade] = 1
    columns = {}
    for name in ("TC10", "Brodatz", "USPTex"):
        rows = evaluate(next(held_out(name)), {"robust": "robust", "MRELBP": "mrelbp"}, conditions)
        columns |= {f"{name}, {key}": values for key, values in by_descriptor(rows).items()}
    scores = dict(zip(kinds, np.transpose(list(columns.values())), strict=True))
    scores["**mean of the changed**"] = np.mean(list(scores.values())[1:], axis=0)
    return score_table(columns, scores)


def robust_damage():
    yield ("robust_damage", beside_mrelbp(damage.FOREIGN_PARTS | damage.INEXACT_IMPULSES))


def robust_light():
    yield ("robust_light", beside_mrelbp(light.TUNED_ON | damage.THIN_PARTS | damage.UNMENDED))
    yield ("robust_untuned", beside_mrelbp(light.UNSEEN | damage.UNSEEN))


def restore_on_clean_images():
    rows = []
    for name in ("TC10", "Brodatz", "USPTex", "NEU"):
        shares = np.array([np.mean(texdesc.restore(image) != image) for image in load(name).images])
        rows.append([name, len(shares), np.sum(shares > 0), np.sum(shares > 0.01)])
    yield ("restore_clean", table(["clean set", "images", "altered at all", "altered in over 1% of the pixels"], rows))


def mixed(image, level, rng):
    blurred = noise.gaussian_blur(image, 0.5 + level / 4)
    return noise.salt_and_pepper(noise.gaussian_noise(blurred, 5 * level, rng=rng), 0.15 * level, rng=rng)


def robust_unseen():
    conditions = {
        mixed: [1, 2],
        "motion_blur": [3, 7],
        "jpeg": [50, 10],
        "gaussian_blur": [2],
        "scale": [0.8],
        damage.gamma: [2],
    }
    scores = {}
    for name in ("TC10", "Brodatz", "USPTex"):
        scores |= {
            f"{name}, {key}": values for key, values in by_descriptor(evaluate(load(name), RIVALS, conditions)).items()
        }
    yield ("robust_unseen", score_table(headings(conditions), scores))


class Unrepaired(Robust):
    def repair(self, blank, image, inside):
        return Repaired(image)


class Unfiltered(Robust):
    def denoise(self, images, noise_powers):
        return images


class Unbalanced(Robust):
    def balancing_factors(self, band_powers):
        return np.eye(4)[:, :1].repeat(band_powers.shape[1], axis=1)


def without(*measures):
    class Reduced(Robust):
        measurements = tuple(each for each in Robust.measurements if each.measure not in measures)

    return Reduced()


def robust_ablation():
    variants = {
        "everything": Robust(),
        "no repair": Unrepaired(),
        "no Wiener filter": Unfiltered(),
        "no balancing": Unbalanced(),
        "no directions": without("edges", "ridges"),
        "no rings": without("rings"),
        "no derivative codes": without("strength", "structure"),
    }
    conditions = {"none": [0], "salt_and_pepper": [0.7], "gaussian_noise": [20], "gaussian_blur": [1.25]}
    names = ("TC10", "USPTex")
    scores = by_descriptor(row for name in names for row in evaluate(load(name), variants, conditions))
    yield (
        "robust_ablation",
        score_table([f"{name}, {each}" for name in names for each in headings(conditions)], scores),
    )


def robust_curves():
    conditions = {
        "salt_and_pepper": [0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95],
        "random_impulse": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
        "gaussian_noise": [0, 5, 10, 20, 30, 40, 60],
        "gaussian_blur": [0, 0.5, 1, 1.25, 1.5, 2, 2.5],
    }
    methods = {"robust": "robust", "restore, then MRELBP": restored_mrelbp}
    methods |= {"MRELBP": "mrelbp", "BRINT": "brint", "RAMBP": "rambp", "LBP riu2": ("lbp", {"method": "uniform"})}
    rows = evaluate(load("TC10"), methods, conditions)
    figure, axes = plt.subplots(1, 4, figsize=(13, 3.4), layout="constrained", sharey=True)
    for name, ax in zip(conditions, axes, strict=True):
        plot.accuracy_by_level(rows, name, ax=ax)
        ax.label_outer()
        ax.get_legend().remove()
    figure.legend(axes[0].lines, by_descriptor(rows), loc="outside upper center", ncols=6, frameon=False)
    save("robust_curves", figure)


SECTIONS = [
    robust_curves,
    robust_ablation,
    robust_unseen,
    robust_held_out,
    robust_damage,
    robust_light,
    restore_on_clean_images,
]
