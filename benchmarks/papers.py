"""The tables and charts of the RAMBP and BRINT papers, for docs/results.md."""

import dataclasses
import functools

import matplotlib.pyplot as plt
import numpy as np

import texdesc
from texdesc import noise, plot
from texdesc.descriptors import as_descriptor

from . import published
from .scoring import by_descriptor, evaluate, headings, held_out, load, save, score_table


def scales(count):
    """The literature's usual rings: (8,1), (16,2), and 24 points from radius 3 on."""
    return {"radii": range(1, count + 1), "n_points": [min(8 * radius, 24) for radius in range(1, count + 1)]}


RAMBP_RIVALS = {
    "LBP": "lbp",
    "LBP riu2": ("lbp", {"method": "uniform", **scales(9)}),
    "LBP ri": ("lbp", {"method": "ror", "radii": (1, 2, 3)}),
    "ILBP": "ilbp",
    "CLBP": ("clbp", scales(4)),
    "MBP riu2": ("mbp", scales(9)),
    "MBP": "mbp",
    "RLBP": "rlbp",
    "NTLBP": "ntlbp",
    "MDLBP": "mdlbp",
    "DLBP": ("dlbp", {"by_pattern": True}),
    "BRINT": "brint",
    "SSLBP": "sslbp",
    "AMBP": "ambp",
    "MRELBP": "mrelbp",
    "RAMBP": "rambp",
    "RAMBP, matlab": ("rambp", {"variant": "matlab"}),
    "RAMBP, radius=6": ("rambp", {"radius": 6}),
}
BRINT_RIVALS = {
    "BRINT": "brint",
    "CLBP, 3 scales": ("clbp", scales(3)),
    "CLBC": "clbc",
    "LBP/VAR": "lbp_var",
    "LBPV, reduced PD2": ("lbpv", {"matching": "reduced_pd2"}),
    "dis(S+M)": "dis",
    "VZ-MR8": "vz_mr8",
    "VZ-Patch": "vz_patch",
    "VZ-Patch, turned": ("vz_patch", {"turned": True}),
}
OTHER_RIVALS = {"LTP": "ltp", "LPQ": "lpq", "LETRIST": "letrist"}
ROBUST = {"robust": "robust"}
TRAINING_TILES = 3  # Of a Brodatz sheet's nine.
FITTED_SPLITS = 3  # A descriptor that learns is fitted anew for each split, so it gets fewer.


def same_image():
    conditions, methods = published.RAMBP_CONDITIONS, RAMBP_RIVALS | ROBUST
    scores = by_descriptor(evaluate(load("TC10"), methods, conditions, split="same-image", repeats=3))
    yield ("same_image", score_table(headings(conditions), scores, published.RAMBP_TC11))


def clean():
    sets = {"TC10": {}, "Brodatz": {"train_size": TRAINING_TILES}, "BrodatzRot": {"train_size": TRAINING_TILES}}
    scores = {}
    for name, method in (RAMBP_RIVALS | OTHER_RIVALS | ROBUST).items():
        splits = {"n_splits": FITTED_SPLITS} if as_descriptor(method).learns else {}
        scores[name] = [evaluate(load(each), method, **splits, **sets[each])[0]["accuracy"] for each in sets]
    yield ("clean", score_table(sets, scores, published.RAMBP_CLEAN, 2))


def rotated():
    tc10, printed = next(held_out("TC10")), published.RAMBP_CONDITIONS
    harder = {"salt_and_pepper": [*printed["salt_and_pepper"], 0.9], "gaussian_noise": [5, 20], "random_impulse": [0.3]}
    conditions = {"none": [0]} | printed | harder
    methods = RAMBP_RIVALS | BRINT_RIVALS | OTHER_RIVALS | {"Fisher, filter bank": "fisher"} | ROBUST
    scores = by_descriptor(evaluate(dataclasses.replace(tc10, test=tc10.test[::4]), methods, conditions))
    yield ("rotated", score_table(headings(conditions), scores))


def brint_rivals():
    scores = by_descriptor(evaluate(load("TC10"), BRINT_RIVALS))
    yield ("brint_rivals", score_table(["TC10"], scores, published.BRINT_RIVALS, 2))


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
    for name, printed, rings in (
        ("brint_single", published.BRINT_SINGLE, {f"r = {r}": [r] for r in range(1, 10)}),
        ("brint_multiple", published.BRINT_MULTIPLE, {f"1–{r}": range(1, r + 1) for r in range(2, 10)}),
    ):
        columns = [by_descriptor(evaluate(load("TC10"), _at_scales(radii))) for radii in rings.values()]
        yield (name, score_table(rings, {key: [column[key][0] for column in columns] for key in printed}, printed, 2))
    methods = _at_scales(range(1, 10)) | {"LBP riu2": ("lbp", {"method": "uniform", **scales(3)})}
    methods = {name: methods[name] for name in published.BRINT_NOISY} | ROBUST
    scores = by_descriptor(evaluate(load("TC10"), methods, {"snr": published.SNRS}, repeats=3))
    yield ("brint_noisy", score_table(headings({"snr": published.SNRS}), scores, published.BRINT_NOISY, 2))


SECTIONS = [rotated, clean, same_image, brint_rivals, brint_tables, rambp_curves]
