"""The rows, conditions and splits of each paper's tables and curves."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...datasets import Dataset
from ...descriptors import DLBP, NGF

#: The RAMBP paper says half of a Brodatz sheet's nine tiles, but its rivals' figures are those of three.
TRAINING_TILES = 3


class Row(NamedTuple):
    descriptors: list[Any]  # One for each column, or else one that every condition tests.
    classifier: Any = None


class Table(NamedTuple):
    """A table of a paper, or without `columns`, the points of a curve."""

    name: str
    title: str
    columns: list[str]
    rows: dict[str, Row]
    options: dict[str, Any]  # For `evaluate`.
    published_set: str = ""  # The set whose published figures stand beside ours.
    digits: int = 2


def rings(radii: Iterable[int]) -> dict[str, list[int]]:
    """The literature's usual rings: 8 points at radius 1, 16 at radius 2, and 24 beyond."""
    radii = list(radii)
    return {"radii": radii, "n_points": [min(8 * radius, 24) for radius in radii]}


def _rows(descriptors: Mapping[str, Any]) -> dict[str, Row]:
    return {label: Row([descriptor]) for label, descriptor in descriptors.items()}


# The paper quotes its rivals without their settings. These are the ones that give its figures.
RAMBP_RIVALS = {
    "LBP": "lbp",
    "LBP riu2": ("lbp", {"method": "uniform", **rings(range(1, 10))}),
    "LBP ri": ("lbp", {"method": "ror", "radii": (1, 2, 3)}),
    "ILBP": "ilbp",
    "CLBP": ("clbp", rings(range(1, 5))),
    "MBP riu2": ("mbp", rings(range(1, 10))),
    "MBP": "mbp",
    "RLBP": "rlbp",
    "NTLBP": "ntlbp",
    "MDLBP": "mdlbp",
    "DLBP": ("dlbp", {"by_pattern": True}),
    "BRINT": "brint",
    "LBPD": "lbpd",
    "SSLBP": "sslbp",
    "AMBP": "ambp",
    "MRELBP": "mrelbp",
    "RAMBP": "rambp",
}
RAMBP_CONDITIONS: dict[str, list[float]] = {
    "salt_and_pepper": [0.05, 0.15, 0.3, 0.4, 0.5],
    "gaussian_noise": [5],
    "gaussian_blur": [0.5, 0.75, 1, 1.25],
}
_RAMBP_HEADINGS = {"salt_and_pepper": "s&p {:.0%}", "gaussian_noise": "noise {}", "gaussian_blur": "blur {}"}
_CURVE_CONDITIONS = {"salt_and_pepper": [0.3, 0.4, 0.5], "gaussian_noise": [5], "gaussian_blur": [1.25]}
_MOST_NEIGHBOURS = 21


def rambp_tables(dataset: Dataset, own: Mapping[str, Any], n_training_images: int) -> list[Table]:
    rows, noisy_set, noisy_split, remark = _rows(RAMBP_RIVALS | dict(own)), dataset.name, {}, ""
    if dataset.name == "TC10":
        noisy_set, noisy_split = "TC11", {"split": "same-image"}
        remark = ", on copies of the training images. That stands in for TC11, and is far easier"
    headings = [_RAMBP_HEADINGS[name].format(level) for name, levels in RAMBP_CONDITIONS.items() for level in levels]
    noise = {"degradations": RAMBP_CONDITIONS} | noisy_split
    curves = {"degradations": _CURVE_CONDITIONS} | noisy_split
    ks = range(1, min(_MOST_NEIGHBOURS, n_training_images) + 1, 2)
    windows = [("rambp", {"max_window": side}) for side in range(3, 12, 2)]
    return [
        Table("rambp_clean", "Table V: clean images", [dataset.name or "clean"], rows, {}, dataset.name),
        Table("rambp_noise", f"Tables II to IV: noise and blur{remark}", headings, rows, noise, noisy_set, digits=1),
        Table("rambp_k", "Neighbours", [], _rows({"RAMBP": "rambp"}), curves | {"k": ks}),
        Table("rambp_window", "The largest window", [], {"RAMBP": Row(windows)}, curves),
        Table("rambp_retrieval", "Retrieval", [], _rows({"RAMBP": "rambp"}), curves),
    ]


def brint_rivals() -> dict[str, Row]:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.svm import SVC

    by_neighbours = {
        "BRINT": "brint",
        "CLBP": ("clbp", rings(range(1, 4))),
        "CLBC": "clbc",
        "LBP/VAR": "lbp_var",
        "LBPV": ("lbpv", {"matching": "reduced_pd2"}),
        "dis(S+M)": "dis",
        "VZ-MR8": "vz_mr8",
        "VZ-Patch": "vz_patch",
    }
    svm = make_pipeline(FunctionTransformer(np.sqrt), SVC(C=100))
    return _rows(by_neighbours) | {"DLBP+NGF": Row([DLBP(radius=3, by_pattern=True) + NGF()], svm)}


def _at_scales(columns: list[Any]) -> dict[str, Row]:
    """BRINT and its two CLBP rows, for each column's radii."""
    return {
        "BRINT": Row([("brint", {"radii": radii}) for radii in columns]),
        "CLBP ri": Row([("clbp", {"radii": radii, "mapping": "ri", "joint": "CS_CM"}) for radii in columns]),
        "CLBP riu2": Row([("clbp", {**rings(radii), "joint": "CS_CM"}) for radii in columns]),
    }


def brint_tables(dataset: Dataset, own: Mapping[str, Any], _n_training_images: int) -> list[Table]:
    single = {f"r = {radius}": [radius] for radius in range(1, 10)}
    several = {f"1–{radius}": list(range(1, radius + 1)) for radius in range(2, 10)}
    ratios, name = [100, 30, 15, 10, 5, 3], dataset.name
    noisy = _at_scales([several["1–9"]]) | _rows({"LBP riu2": ("lbp", {"method": "uniform", **rings(range(1, 4))})})
    del noisy["CLBP ri"]
    snr_headings, snr = [f"SNR {ratio}" for ratio in ratios], {"degradations": {"snr": ratios}}
    return [
        Table("brint_single", "Table 2: single scales", list(single), _at_scales([*single.values()]), {}, name),
        Table("brint_multiple", "Table 3: several scales", list(several), _at_scales([*several.values()]), {}, name),
        Table("brint_rivals", "Table 4: rivals", [name or "clean"], brint_rivals() | _rows(own), {}, name),
        Table("brint_noise", "Table 5: Gaussian noise", snr_headings, noisy | _rows(own), snr, name),
    ]


PAPERS = {"rambp": rambp_tables, "brint": brint_tables}
