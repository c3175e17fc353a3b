"""Labelled sets of textures. Nothing is downloaded."""

import dataclasses
import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._shared.labels import as_labels
from ._shared.types import Array, PathLike
from ._shared.validation import by_position, check_integer
from .io.folders import Entry, find_images, find_in_name, list_classes, require_masks, without_masks
from .io.images import read_image

__all__ = ["Dataset", "load", "load_brodatz", "load_demo", "load_folder", "load_kth_tips2", "load_outex"]


@dataclasses.dataclass
class Dataset:
    """Images with their classes.

    Attributes
    ----------
    images : sequence of ndarray or path
        Paths are read when they are needed. Either kind can go to `describe_many`.
    labels : (n,) ndarray
        The class of each image.
    groups : (n,) ndarray, optional
        Images of one group, such as the tiles of one photograph, never lie on both sides of a split.
    train, test : ndarray of int, optional
        The indices of a fixed split, if the set has one.
    masks : sequence of ndarray, path or None, optional
        The region to describe in each image.
    """

    images: Sequence[Any] = dataclasses.field(repr=False)
    labels: Array
    groups: Array | None = None
    train: Array | None = None
    test: Array | None = None
    masks: Sequence[Any] | None = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.images, self.masks = by_position(self.images), by_position(self.masks)
        n_images = len(self.images)
        self.labels = as_labels(self.labels, "labels", n_images)
        self.groups = None if self.groups is None else as_labels(self.groups, "groups", n_images)
        if self.masks is not None and len(self.masks) != n_images:
            raise ValueError(f"masks must hold one mask for each of the {n_images} images, not {len(self.masks)}.")
        if (self.train is None) != (self.test is None):
            raise ValueError("A fixed split needs both train and test.")
        for name in ("train", "test") if self.train is not None else ():
            indices = np.asarray(getattr(self, name))
            if indices.ndim != 1 or indices.dtype.kind not in "iu" or not np.isin(indices, range(n_images)).all():
                raise ValueError(f"{name} must be a list of indices from 0 to {n_images - 1}.")
            setattr(self, name, indices)

    def __len__(self) -> int:
        return len(self.images)

    def select(self, indices: Array) -> "Dataset":
        """Make a data set of the images at these indices, which must be in rising order."""

        def renumbered(side: Array | None) -> Array | None:
            return None if side is None else np.searchsorted(indices, side[np.isin(side, indices)])

        groups = None if self.groups is None else self.groups[indices]
        masks = None if self.masks is None else [self.masks[i] for i in indices]
        images = [self.images[i] for i in indices]
        return Dataset(images, self.labels[indices], groups, renumbered(self.train), renumbered(self.test), masks)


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
    if is_plain and _find_sheets(folder):
        return load_brodatz(folder)
    return load_folder(folder, labels=labels, groups=groups, masks=masks)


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


def load_kth_tips2(path: PathLike) -> Dataset:
    """Load KTH-TIPS2b, with each physical sample as a group, so that `evaluate` leaves one sample out.

    Parameters
    ----------
    path : path
        The folder that holds ``<class>/sample_a`` to ``<class>/sample_d``.

    Returns
    -------
    dataset : Dataset
        Its images are paths.
    """
    return load_folder(path, groups="^(sample_[a-d])/")


def load_outex(path: PathLike, problem: str = "000", *, normalize: bool = True) -> Dataset:
    """Load a problem of an Outex classification suite, such as ``Outex_TC_00010``.

    Parameters
    ----------
    path : path
        The suite's folder, with ``images`` and a folder for each problem. The images may be Sun raster files,
        as Outex ships them, or copies of the same name in another format.
    problem : str, optional
        The folder that holds ``train.txt`` and ``test.txt``.
    normalize : bool, optional
        Bring each image to mean 128 and standard deviation 20, as the papers do.

    Returns
    -------
    dataset : Dataset
        With the problem's fixed split, and the class numbers as labels.
    """
    if problem not in (problems := sorted(each.parent.name for each in Path(path).glob("*/train.txt"))):
        raise ValueError(f"problem must be one of those in {path}, {', '.join(problems) or 'none'}, not {problem!r}.")
    files = {image.stem: image for image in find_images(Path(path, "images"))}
    train, test = (_read_outex_list(Path(path, problem, name), files) for name in ("train.txt", "test.txt"))
    images = [read_image(image) for image, _ in train + test]
    images = [_normalize(image) for image in images] if normalize else images
    indices = np.arange(len(images))
    return Dataset(
        images, np.array([label for _, label in train + test]), None, indices[: len(train)], indices[len(train) :]
    )


def _read_outex_list(path: Path, files: dict[str, Path]) -> list[tuple[Path, int]]:
    try:
        lines = [(number, line.split()) for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1)]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 or ASCII text. Save it as UTF-8.") from error
    lines = [(number, words) for number, words in lines if words]
    if not lines or len(lines[0][1]) != 1 or not lines[0][1][0].isdecimal():
        raise ValueError(f"{path} must begin with the number of images.")
    entries = []
    for number, words in lines[1:]:
        if len(words) != 2 or not words[1].isdecimal():
            raise ValueError(
                f"{path}, line {number}: expected a file name and a class number, not {' '.join(words)!r}."
            )
        if Path(words[0]).stem not in files:
            raise ValueError(f"{path}, line {number}: {words[0]} is not in the images folder.")
        entries.append((files[Path(words[0]).stem], int(words[1])))
    if not entries or len(entries) != int(lines[0][1][0]):
        raise ValueError(f"{path} announces {lines[0][1][0]} images, but lists {len(entries)}.")
    return entries


def _normalize(image: Array) -> Array:
    values = image - image.mean()
    values *= 20 / (math.sqrt(np.square(values).mean()) or 1)
    return np.rint(values + 128).clip(0, 255).astype(np.uint8)


def load_brodatz(path: PathLike, *, tiles: int = 3, rotate: bool = False, seed: int = 0) -> Dataset:
    """Cut the Brodatz sheets ``D1`` to ``D112`` into tiles, with a class for each sheet but D14.

    Parameters
    ----------
    path : path
        The folder of sheets.
    tiles : int, optional
        The tiles along each side of a sheet.
    rotate : bool, optional
        Make BrodatzRot: turn each tile by a random angle, bilinearly, and keep its central 128×128 pixels.
    seed : int, optional
        The seed of the angles.

    Returns
    -------
    dataset : Dataset
    """
    sheets, tiles = _find_sheets(Path(path)), check_integer(tiles, "tiles", 1, 64)
    if not sheets:
        raise ValueError(f"{path} holds no Brodatz sheets, which are named D1.png, D2.png and so on.")
    images, labels = [], []
    for number in sorted(sheets.keys() - {14}):
        images += _cut(read_image(sheets[number]), tiles)
        labels += [f"D{number}"] * tiles**2
    if rotate:
        angles = np.random.default_rng(seed).uniform(0, 360, len(images))
        images = [_turned_centre(image, angle) for image, angle in zip(images, angles, strict=True)]
    return Dataset(images, np.array(labels))


def _find_sheets(folder: Path) -> dict[int, Path]:
    images = [image for image in find_images(folder) if image.parent == folder]
    return {int(image.stem[1:]): image for image in images if re.fullmatch(r"[Dd]\d{1,3}", image.stem)}


def _cut(image: Array, tiles: int) -> list[Array]:
    height, width = image.shape[0] // tiles, image.shape[1] // tiles
    return [image[y * height :, x * width :][:height, :width].copy() for y in range(tiles) for x in range(tiles)]


def _turned_centre(image: Array, angle: float, side: int = 128) -> Array:
    from scipy.ndimage import rotate

    if min(image.shape) < side * math.sqrt(2):
        raise ValueError(f"Tiles of {image.shape} are too small to turn and crop to {side}×{side}. Lower tiles.")
    top, left = (image.shape[0] - side) // 2, (image.shape[1] - side) // 2
    return rotate(image, angle, reshape=False, order=1)[top : top + side, left : left + side].copy()


def load_demo() -> Dataset:
    """Cut scikit-image's bundled brick, grass and gravel into 64×64 patches.

    Returns
    -------
    dataset : Dataset
        192 patches. The upper half of each photograph trains, and the lower half tests.

    Examples
    --------
    >>> demo = load_demo()
    >>> len(demo.train), len(demo.test), str(demo.labels[0])
    (96, 96, 'brick')
    """
    from skimage import data

    names = ["brick", "grass", "gravel"]
    images = [patch for name in names for patch in _cut(getattr(data, name)(), 8)]
    is_upper = np.arange(len(images)) % 64 < 32
    return Dataset(images, np.repeat(names, 64), None, np.flatnonzero(is_upper), np.flatnonzero(~is_upper))
