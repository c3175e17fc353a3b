"""A user's own folder of classes."""

import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .._shared.types import PathLike
from ..io.folders import Entry, find_in_name, list_classes, require_masks, without_masks
from .dataset import Dataset

_KTH_TIPS2_NAME = re.compile(r"\d+([a-d])-scale_\d+_im_\d+")  # The letter is that of the physical sample.
_NAMES_BY_SIZE = {(11, 4752): "KTH-TIPS2b", (61, 5612): "CUReT", (250, 25000): "ALOT"}  # Classes and images.


def load_folder(
    path: PathLike, *, labels: str | None = None, groups: str | None = None, masks: PathLike | None = None
) -> Dataset:
    """Load a folder that has a subfolder for each class, or the classes in its file names.

    Parameters
    ----------
    path : path
        The folder. If the classes lie within ``train`` and ``test``, those are its fixed split. ``val`` stands in for
        ``test`` where there is none, and is otherwise on neither side. If most classes keep their images in several
        further subfolders, those are the groups. So are the samples of KTH-TIPS2, which its files' names tell.
    labels : str, optional
        A regular expression that finds an image's class in its file name: the first bracketed part of the match, or
        else all of it. For ``crazing_12.bmp``, use ``"(.*)_"``.
    groups : str, optional
        One that finds an image's group in its path below the class's folder. For ``photo3_tile12.png``, use
        ``"(.*)_tile"``.
    masks : path, optional
        A folder of masks, matched to the images by file stem.

    Returns
    -------
    dataset : Dataset
        Its images are paths.
    """
    entries = list_classes(Path(path), labels)
    if any(entry.side for entry in entries) and (strays := [entry.path for entry in entries if not entry.side]):
        warnings.warn(f"Left out {len(strays)} images that lie beside the split, such as {strays[0]}.", stacklevel=2)
        entries = [entry for entry in entries if entry.side]
    paths, classes = [entry.path for entry in entries], [entry.label for entry in entries]
    if "" in classes:
        raise ValueError(
            f"{paths[classes.index('')]} has no class. Move it into a subfolder of {path}, one for each class. If the "
            "classes are in the file names, give their pattern (labels=, or --class-pattern)."
        )
    if len(set(classes)) < 2:
        raise ValueError(f"{path} holds only one class, {classes[0]}. It must have a subfolder of images for each.")
    mask_folder = None if masks is None else Path(masks)
    if len(without_masks(paths, mask_folder)) < len(paths):
        raise ValueError(f"{masks} lies in {path}, where it would count as a class. Move it out.")

    if groups is None:
        names = _natural_groups(entries)
    else:
        names = np.array([find_in_name(groups, "/".join(entry.below), "groups") for entry in entries])
    train = test = None
    if entries[0].side:
        sides = np.array([entry.side for entry in entries])
        train, test = np.flatnonzero(sides == "train"), np.flatnonzero(sides == ("test" if "test" in sides else "val"))
    dataset = Dataset(paths, np.array(classes), names, train, test, require_masks(paths, mask_folder))
    dataset.name = _NAMES_BY_SIZE.get((dataset.n_classes, len(dataset)), "")
    return dataset


def _natural_groups(entries: list[Entry]) -> Any:
    """The groups that the folder itself shows, if they are the rule. An image in none is a group of its own."""
    for groups in (list(map(_subfolder, entries)), list(map(_kth_tips2_sample, entries))):
        grouped = [(entry.label, group) for entry, group in zip(entries, groups, strict=True) if group]
        n_groups = Counter(label for label, _ in set(grouped))
        n_divided = sum(count > 1 for count in n_groups.values())
        if 2 * len(grouped) > len(entries) and 2 * n_divided > len({entry.label for entry in entries}):
            return np.array(list(map(_group_name, entries, groups)))
    return None


def _subfolder(entry: Entry) -> str | None:
    return entry.below[0] if len(entry.below) > 1 else None


def _kth_tips2_sample(entry: Entry) -> str | None:
    match = _KTH_TIPS2_NAME.match(entry.path.name)
    return f"sample_{match[1]}" if match else None


def _group_name(entry: Entry, group: str | None) -> str:
    name = group or "/".join((entry.label, *entry.below))
    return f"{entry.side}/{name}" if entry.side else name  # One name on both sides of a split is two groups.
