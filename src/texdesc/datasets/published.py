"""The data sets of the literature, and a small one that comes with scikit-image."""

import math
import re
from pathlib import Path

import numpy as np

from .._shared.types import Array, PathLike
from .._shared.validation import check_integer
from ..io.folders import find_images
from ..io.images import read_image
from .dataset import Dataset
from .folders import load_folder

_OUTEX_SIZES = {"10": 4320, "11": 960, "12": 4800, "23": 2720}  # The suites that the papers use.
_BRODATZ_SIZE = (111, 999)  # Classes and tiles.


def load_kth_tips2(path: PathLike) -> Dataset:
    """Load KTH-TIPS2b, with each physical sample as a group, so that `evaluate` leaves one sample out.

    Parameters
    ----------
    path : path
        The folder that holds ``<class>/sample_a`` to ``<class>/sample_d``, or else flat class folders with names such
        as ``16a-scale_10_im_1_col.png``.

    Returns
    -------
    dataset : Dataset
        Its images are paths.
    """
    dataset = load_folder(path)
    if dataset.groups is None:
        raise ValueError(
            f"{path} shows no samples: neither folders such as sample_a, nor names such as 16a-scale_1_im_1."
        )
    return dataset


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
    labels = np.array([label for _, label in train + test])
    dataset = Dataset(images, labels, None, indices[: len(train)], indices[len(train) :])
    suite = re.search(r"TC_?0*(\d+)", Path(path).resolve().name, re.IGNORECASE)
    if normalize and suite and _OUTEX_SIZES.get(suite[1]) == len(dataset):
        dataset.name = f"TC12_{problem}" if suite[1] == "12" else f"TC{suite[1]}"
    return dataset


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
    sheets, tiles = find_sheets(Path(path)), check_integer(tiles, "tiles", 1, 64)
    if not sheets:
        raise ValueError(f"{path} holds no Brodatz sheets, which are named D1.png, D2.png and so on.")
    images, labels = [], []
    for number in sorted(sheets.keys() - {14}):
        images += _cut(read_image(sheets[number]), tiles)
        labels += [f"D{number}"] * tiles**2
    if rotate:
        angles = np.random.default_rng(seed).uniform(0, 360, len(images))
        images = [_turned_centre(image, angle) for image, angle in zip(images, angles, strict=True)]
    dataset = Dataset(images, np.array(labels))
    if (dataset.n_classes, len(dataset)) == _BRODATZ_SIZE:
        dataset.name = "BrodatzRot" if rotate else "Brodatz"
    return dataset


def find_sheets(folder: Path) -> dict[int, Path]:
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
