"""A user's own folder of classes."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from .._shared.types import PathLike
from ..io.folders import Entry, find_in_name, list_classes, require_masks, without_masks
from .dataset import Dataset


def load_folder(
    path: PathLike, *, labels: str | None = None, groups: str | None = None, masks: PathLike | None = None
) -> Dataset:
    """Load a folder that has a subfolder for each class, or the classes in its file names.

    Parameters
    ----------
    path : path
        The folder. If the classes lie within ``train`` and ``test``, those are its fixed split. ``val`` stands in for
        ``test`` where there is none, and is otherwise on neither side. If most classes keep their images in several
        further subfolders, those are the groups.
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
        names = _subfolder_groups(entries)
    else:
        names = np.array([find_in_name(groups, "/".join(entry.below), "groups") for entry in entries])
    train = test = None
    if entries[0].side:
        sides = np.array([entry.side for entry in entries])
        train, test = np.flatnonzero(sides == "train"), np.flatnonzero(sides == ("test" if "test" in sides else "val"))
    return Dataset(paths, np.array(classes), names, train, test, require_masks(paths, mask_folder))


def _subfolder_groups(entries: list[Entry]) -> Any:
    """The subfolders within the classes, if they are the rule and not strays. A loose image is a group of its own."""
    nested = [entry for entry in entries if len(entry.below) > 1]
    n_subfolders = Counter(label for label, _ in {(entry.label, entry.below[0]) for entry in nested})
    n_divided = sum(count > 1 for count in n_subfolders.values())
    if 2 * len(nested) <= len(entries) or 2 * n_divided <= len({entry.label for entry in entries}):
        return None
    # Subfolders of one name on the two sides of a ready-made split are not the same.
    names = (entry.below[0] if len(entry.below) > 1 else f"{entry.label}/{entry.below[0]}" for entry in entries)
    return np.array(
        [f"{entry.side}/{name}" if entry.side else name for entry, name in zip(entries, names, strict=True)]
    )
