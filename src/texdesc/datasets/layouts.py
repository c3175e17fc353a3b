"""Telling from a folder which kind of data set it holds."""

from pathlib import Path

from .._shared.types import PathLike
from ..io.sources import is_path
from .dataset import Dataset
from .folders import load_folder
from .published import find_sheets, load_brodatz, load_outex


def load(
    path: PathLike,
    *,
    labels: str | None = None,
    groups: str | None = None,
    masks: PathLike | None = None,
    problem: str | None = None,
) -> Dataset:
    """Load an Outex suite, a folder of Brodatz sheets or a folder of classes, whichever the path holds.

    Parameters
    ----------
    path : path
    labels, groups, masks : optional
        As in `load_folder`. With any of them, the path is a folder of classes.
    problem : str, optional
        As in `load_outex`.

    Returns
    -------
    dataset : Dataset
    """
    folder, is_plain = Path(path), (labels, groups, masks) == (None, None, None)
    if is_plain and (folder / "images").is_dir() and any(folder.glob("*/train.txt")):
        return load_outex(folder, "000" if problem is None else problem)
    if problem is not None:
        raise ValueError(f"problem is for an Outex suite, without labels, groups or masks, and {path} is not one.")
    if is_plain and find_sheets(folder):
        return load_brodatz(folder)
    return load_folder(folder, labels=labels, groups=groups, masks=masks)


def as_dataset(dataset: Dataset | PathLike) -> Dataset:
    if not (isinstance(dataset, Dataset) or is_path(dataset)):
        raise TypeError("dataset must be a folder's path, or texdesc.datasets.Dataset(images, labels).")
    dataset = dataset if isinstance(dataset, Dataset) else load(dataset)
    if not len(dataset):
        raise ValueError("dataset is empty.")
    return dataset
