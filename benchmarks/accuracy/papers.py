"""The tables and charts of the RAMBP and BRINT papers, for docs/results.md."""

import dataclasses

import numpy as np
from scipy import ndimage

from texdesc import datasets, plot
from texdesc.evaluation import PaperExperiment
from texdesc.evaluation.papers.published import published_rows
from texdesc.evaluation.papers.tables import RAMBP_CONDITIONS, RAMBP_RIVALS, TRAINING_TILES, brint_rivals

from ..data.sets import data_folder, held_out, load
from .scoring import by_descriptor, evaluate, headings, save, score_table

OTHER_RAMBPS = {
    "RAMBP, matlab": ("rambp", {"variant": "matlab"}),
    "RAMBP, radius=6": ("rambp", {"radius": 6}),
    "RAMBP, riu2": ("rambp", {"mapping": "riu2", "radii": (3, 4, 6, 9, 12)}),
}
OTHER_RIVALS = {"LTP": "ltp", "LPQ": "lpq", "LETRIST": "letrist"}
TURNED_PATCHES = {"VZ-Patch, turned": ("vz_patch", {"turned": True})}
ROBUST = {"robust": "robust"}


def run(set_name, paper, names, descriptors=None):
    """Some of a paper's tables."""
    experiment = PaperExperiment(load(set_name), paper, descriptors, repeats=3)
    experiment.tables = [table for table in experiment.tables if table.name in names]
    return experiment.run(workers=1)


def as_markdown(experiment, table):
    published = published_rows(table.name, table.published_set)
    return score_table(table.columns, by_descriptor(experiment.rows_of(table.name)), published, table.digits)


def same_image():
    experiment = run("TC10", "rambp", ["rambp_noise"], OTHER_RAMBPS | ROBUST)
    yield ("same_image", as_markdown(experiment, *experiment.tables))


def clean():
    sets, own = ["TC10", "Brodatz", "BrodatzRot"], OTHER_RAMBPS | OTHER_RIVALS | ROBUST
    scores = by_descriptor(row for name in sets for row in run(name, "rambp", ["rambp_clean"], own).rows)
    yield ("clean", score_table(sets, scores, published_clean(sets), 2))


def published_clean(sets):
    return {label: [published_rows("rambp_clean", name)[label][0] for name in sets] for label in RAMBP_RIVALS}


def rotated():
    tc10, printed = next(held_out("TC10")), RAMBP_CONDITIONS
    harder = {"salt_and_pepper": [*printed["salt_and_pepper"], 0.9], "gaussian_noise": [5, 20], "random_impulse": [0.3]}
    conditions = {"none": [0]} | printed | harder
    rivals = {name: row.descriptors[0] for name, row in brint_rivals().items() if name not in RAMBP_RIVALS}
    del rivals["DLBP+NGF"]  # It needs its own classifier.
    methods = RAMBP_RIVALS | OTHER_RAMBPS | rivals | TURNED_PATCHES | OTHER_RIVALS | {"Fisher, filter bank": "fisher"}
    scores = by_descriptor(evaluate(dataclasses.replace(tc10, test=tc10.test[::4]), methods | ROBUST, conditions))
    yield ("rotated", score_table(headings(conditions), scores))


def mixed_angles():
    """The RAMBP paper's own four rows, under splits whose training images have the angles of their test images."""
    tc10, brodatz = dataclasses.replace(load("TC10"), train=None, test=None), load("Brodatz")
    copies = [datasets.load_brodatz(data_folder() / "brodatz", rotate=True, seed=seed) for seed in range(9)]
    nine_angles = datasets.Dataset([tile for each in copies for tile in each.images], np.tile(brodatz.labels, 9))
    angles = np.repeat(np.random.default_rng(0).uniform(0, 360, brodatz.n_classes), 9)
    turned = (ndimage.rotate(*each, reshape=False, order=1) for each in zip(brodatz.images, angles, strict=True))
    one_angle = datasets.Dataset([tile[42:170, 42:170] for tile in turned], brodatz.labels)
    splits = {
        "TC10, 60 of 180": (tc10, 60),
        "TC10, 90 of 180": (tc10, 90),
        "BrodatzRot, 5 of 9": (load("BrodatzRot"), 5),
        "nine angles a tile, 27 of 81": (nine_angles, 27),
        "one angle a sheet, 3 of 9": (one_angle, TRAINING_TILES),
    }
    own = {label: RAMBP_RIVALS[label] for label in ("LBP", "MBP", "AMBP", "RAMBP")}
    scores = by_descriptor(
        row for each, size in splits.values() for row in evaluate(each, own, train_size=size, n_splits=5)
    )
    yield ("mixed_angles", score_table(splits, scores, published_clean(["TC10"] * 2 + ["BrodatzRot"] * 3)))


def rambp_curves():
    experiment = run("TC10", "rambp", ["rambp_k", "rambp_window", "rambp_retrieval"])
    save("rambp_curves", plot.paper_curves(experiment))


def brint():
    for names, own in (
        (["brint_single", "brint_multiple"], None),
        (["brint_rivals"], TURNED_PATCHES),
        (["brint_noise"], ROBUST),
    ):
        experiment = run("TC10", "brint", names, own)
        yield from ((table.name, as_markdown(experiment, table)) for table in experiment.tables)


SECTIONS = [rotated, clean, same_image, mixed_angles, brint, rambp_curves]
