"""Regenerate the tables and charts of docs/results.md and docs/robust.md from the data in TEXDESC_DATA.

python -m benchmarks.results [SECTION...]
"""

import dataclasses
import functools
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import texdesc
from texdesc import datasets, noise, plot
from texdesc.descriptors import Robust
from texdesc.restoration.repair import Repaired

from . import damage, published
from .markdown import DOCS, choose, place, table


def restored_mrelbp(image):
    return texdesc.describe(texdesc.restore(image, workers=1), "mrelbp", workers=1)


RIVALS = {"robust": "robust", "MRELBP": "mrelbp", "`restore`, then MRELBP": restored_mrelbp}
METHODS = {
    "LBP": "lbp",
    "LBP riu2": ("lbp", {"method": "uniform"}),
    "LBP ri": ("lbp", {"method": "ror"}),
    "CLBP": "clbp",
    "MBP riu2": ("mbp", {"mapping": "riu2"}),
    "MBP": "mbp",
    "BRINT": "brint",
    "AMBP": "ambp",
    "MRELBP": "mrelbp",
    "RAMBP": "rambp",
    "RAMBP, matlab": ("rambp", {"variant": "matlab"}),
    "RAMBP, radius=6": ("rambp", {"radius": 6}),
    "robust": "robust",
}
TEN_CONDITIONS = {
    "none": [0],
    "salt_and_pepper": [0.3, 0.5, 0.7, 0.9],
    "gaussian_noise": [5, 20],
    "gaussian_blur": [1, 1.25],
    "random_impulse": [0.3],
}
LABELS = {
    "none": "clean",
    "salt_and_pepper": "s&p {:.0%}",
    "random_impulse": "impulse {:.0%}",
    "gaussian_noise": "noise {}",
    "gaussian_blur": "blur {}",
    "snr": "SNR {}",
    "mixed": "mixed {}",
    "motion_blur": "motion {}",
    "jpeg": "JPEG {}",
    "scale": "scale {}",
    "gamma": "gamma {}",
}
evaluate = functools.partial(texdesc.evaluate, n_splits=100, workers=1)


@functools.cache
def load(name):
    root = Path(os.environ["TEXDESC_DATA"])
    if name.startswith("Brodatz"):
        return datasets.load_brodatz(root / "brodatz", rotate=name == "BrodatzRot")
    dataset = datasets.load(root / {"TC10": "Outex_TC_00010", "USPTex": "usptex", "NEU": "neu"}[name])
    return (
        dataset
        if name == "TC10"
        else dataclasses.replace(dataset, images=list(map(texdesc.read_image, dataset.images)))
    )


def headings(conditions):
    return [
        LABELS[getattr(key, "__name__", key)].format(level) for key, levels in conditions.items() for level in levels
    ]


def by_descriptor(rows):
    scores = {}
    for row in rows:
        scores.setdefault(row["descriptor"], []).append(row["accuracy"])
    return scores


def score_table(header, scores, printed=None, digits=1):
    """A row for each descriptor. Published figures follow in brackets."""
    rows = []
    for name, values in scores.items():
        cells = [f"{value:.{digits}f}" for value in values]
        if name in (printed or {}):
            cells = [f"{cell} ({value:.{digits}f})" for cell, value in zip(cells, printed[name], strict=False)] + cells[
                len(printed[name]) :
            ]
        rows.append([name, *cells])
    return table(["", *header], rows)


def save(name, figure):
    figure.savefig(DOCS / "charts" / f"{name}.png", dpi=90)


def rambp_tables():
    conditions = published.RAMBP_CONDITIONS
    scores = by_descriptor(evaluate(load("TC10"), METHODS, conditions, split="same-image", repeats=10))
    yield ("same_image", score_table(headings(conditions), scores, published.RAMBP_TC11))
    columns = [by_descriptor(evaluate(load(name), METHODS)) for name in ("TC10", "Brodatz", "BrodatzRot", "USPTex")]
    scores = {name: [column[name][0] for column in columns] for name in METHODS}
    yield ("clean", score_table(["TC10", "Brodatz", "BrodatzRot", "USPTex"], scores, published.RAMBP_CLEAN, 2))


def rambp_tables_rotated():
    scores = by_descriptor(evaluate(load("TC10"), METHODS, published.RAMBP_CONDITIONS))
    yield ("rotated", score_table(headings(published.RAMBP_CONDITIONS), scores))


def rambp_curves():
    tc10, conditions = (
        load("TC10"),
        {"salt_and_pepper": [0.3, 0.4, 0.5], "gaussian_noise": [5], "gaussian_blur": [1.25]},
    )
    figure, axes = plt.subplots(3, 2, figsize=(11, 11), layout="constrained")
    database = texdesc.describe_many(tc10.images[:480], "rambp")
    for (by_k, by_window, retrieval), split, title in zip(
        axes.T, ("same-image", "fixed"), ("same-image", "rotated"), strict=True
    ):
        plot.accuracy_by_k(evaluate(tc10, "rambp", conditions, k=range(1, 22, 2), split=split), ax=by_k)
        sides = [("rambp", {"max_window": side}) for side in range(3, 12, 2)]
        plot.accuracy_by_max_window(evaluate(tc10, sides, conditions, split=split), ax=by_window)
        asked, rng, curves = tc10.train if split == "same-image" else tc10.test, np.random.default_rng(0), {}
        for name, level in ((name, level) for name, levels in conditions.items() for level in levels):
            degrade = functools.partial(getattr(noise, name), **{} if name == "gaussian_blur" else {"rng": rng})
            queries = texdesc.describe_many((degrade(tc10.images[i], level) for i in asked), "rambp")
            matches = texdesc.retrieve(database, queries, 39).indices
            curve = texdesc.precision_recall(matches, tc10.labels[:480], tc10.labels[asked])
            curves[f"{name}, level {level}"] = [values[::2] for values in curve]
        plot.precision_recall(curves, ax=retrieval)
        by_k.set_title(f"RAMBP, {title} protocol")
    save("rambp_curves", figure)


def _at_scales(radii):
    points = [min(8 * radius, 24) for radius in radii]
    return {
        "BRINT": ("brint", {"radii": radii}),
        "CLBP ri": ("clbp", {"radii": radii, "mapping": "ri", "joint": "CS_CM"}),
        "CLBP riu2": ("clbp", {"radii": radii, "n_points": points, "joint": "CS_CM"}),
    }


def brint_tables():
    for name, printed, scales in (
        ("brint_single", published.BRINT_SINGLE, {f"r = {r}": [r] for r in range(1, 10)}),
        ("brint_multiple", published.BRINT_MULTIPLE, {f"1–{r}": range(1, r + 1) for r in range(2, 10)}),
    ):
        columns = [by_descriptor(evaluate(load("TC10"), _at_scales(radii))) for radii in scales.values()]
        yield (name, score_table(scales, {key: [column[key][0] for column in columns] for key in printed}, printed, 2))
    methods = _at_scales(range(1, 10)) | {
        "LBP riu2": ("lbp", {"radii": (1, 2, 3), "n_points": (8, 16, 24), "method": "uniform"})
    }
    methods = {name: methods[name] for name in published.BRINT_NOISY} | {"robust": "robust"}
    scores = by_descriptor(evaluate(load("TC10"), methods, {"snr": published.SNRS}, repeats=3))
    yield ("brint_noisy", score_table(headings({"snr": published.SNRS}), scores, published.BRINT_NOISY, 2))


def robust_tables():
    scores = {}
    for name in ("TC10", "Brodatz", "USPTex"):
        scores |= {
            f"{name}, {key}": values
            for key, values in by_descriptor(evaluate(load(name), RIVALS, TEN_CONDITIONS, repeats=3)).items()
        }
    yield ("robust", score_table(headings(TEN_CONDITIONS), scores, digits=2))


def held_out(name):
    """Splits whose queries are of the odd-numbered classes, and whose training images are of all classes."""
    dataset, rng = load(name), np.random.default_rng(0)
    classes = np.unique(dataset.labels, return_inverse=True)[1]
    for _ in range(1 if name == "TC10" else 5):
        train = dataset.train
        if train is None:
            members = [rng.permutation(np.flatnonzero(classes == c)) for c in np.unique(classes)]
            train = np.concatenate([each[: (len(each) + 1) // 2] for each in members])
        yield dataclasses.replace(dataset, train=train, test=np.setdiff1d(np.flatnonzero(classes % 2), train))


def robust_held_out():
    scores = {}
    for name in ("TC10", "Brodatz", "USPTex"):
        runs = [by_descriptor(evaluate(dataset, RIVALS, TEN_CONDITIONS)) for dataset in held_out(name)]
        scores |= {f"{name}, {key}": np.mean([run[key] for run in runs], axis=0) for key in RIVALS}
    yield ("robust_held_out", score_table(headings(TEN_CONDITIONS), scores))


def robust_damage():
    kinds = {"none": lambda image, _rng: image} | damage.FOREIGN_PARTS | damage.INEXACT_IMPULSES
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
    scores["**mean of the damaged**"] = np.mean(list(scores.values())[1:], axis=0)
    yield ("robust_damage", score_table(columns, scores))


def restore_on_clean_images():
    rows = []
    for name in ("TC10", "Brodatz", "USPTex", "NEU"):
        shares = np.array([np.mean(texdesc.restore(image) != image) for image in load(name).images])
        rows.append([name, len(shares), np.sum(shares > 0), np.sum(shares > 0.01)])
    yield ("restore_clean", table(["clean set", "images", "altered at all", "altered in over 1% of the pixels"], rows))


def mixed(image, level, rng):
    blurred = noise.gaussian_blur(image, 0.5 + level / 4)
    return noise.salt_and_pepper(noise.gaussian_noise(blurred, 5 * level, rng=rng), 0.15 * level, rng=rng)


def gamma(image, power, _rng):
    return np.rint(255 * (image / 255) ** power).astype(np.uint8)


def robust_unseen():
    conditions = {
        mixed: [1, 2],
        "motion_blur": [3, 7],
        "jpeg": [50, 10],
        "gaussian_blur": [2],
        "scale": [0.8],
        gamma: [2],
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
    def denoise(self, image, noise_power):
        return image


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
    methods |= {name: METHODS[name] for name in ("MRELBP", "BRINT", "RAMBP", "LBP riu2")}
    rows = evaluate(load("TC10"), methods, conditions)
    figure, axes = plt.subplots(1, 4, figsize=(13, 3.4), layout="constrained", sharey=True)
    for name, ax in zip(conditions, axes, strict=True):
        plot.accuracy_by_level(rows, name, ax=ax)
        ax.label_outer()
        ax.get_legend().remove()
    figure.legend(axes[0].lines, by_descriptor(rows), loc="outside upper center", ncols=6, frameon=False)
    save("robust_curves", figure)


SECTIONS = [robust_curves, robust_tables, robust_ablation, robust_unseen, rambp_tables, brint_tables]
SECTIONS += [rambp_tables_rotated, rambp_curves, robust_held_out, robust_damage, restore_on_clean_images]


def run(section):
    """The names and texts of a section's tables. Charts are saved as they are drawn."""
    return list(section() or ())


def main(names):
    sections = choose(SECTIONS, names)
    if "TEXDESC_DATA" not in os.environ:
        sys.exit("Set TEXDESC_DATA to the folder that holds Outex_TC_00010, brodatz, usptex and neu.")
    with ProcessPoolExecutor() as pool:
        for section, tables in zip(sections, pool.map(run, sections), strict=True):
            for name, text in tables:
                place(name, text)
            print("Finished", section.__name__, file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
