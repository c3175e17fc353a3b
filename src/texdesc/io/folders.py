"""Finding the images in folders, their classes and their masks."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .._shared.types import PathLike

#: The endings, in either case, of the files in a folder that count as images.
SUFFIXES = frozenset(
    ".png .apng .jpg .jpeg .jpe .jif .jfif .mpo .tif .tiff .btf .tf2 .tf8 .bmp .pbm .pgm .ppm .pnm .ras .gif .webp "
    ".jp2 .j2k .j2c .jpc .jpf .jpx .avif".split()
)
# Images that we cannot read are still listed, so that they cause an error and are not left out unnoticed.
_FOREIGN_SUFFIXES = frozenset(
    ".heic .heif .hif .jxl .jxr .dcm .dicom .nii .nrrd .nhdr .mha .mhd "
    ".mrc .fit .fits .cr2 .cr3 .nef .arw .orf .raf .rw2 .dng "
    ".czi .nd2 .lif .lsm .oib .oir .vsi .ims .dm3 .dm4 .stk .svs .ndpi .scn .psd .xcf .exr .pfm .pam .tga .pcx .sgi "
    ".dds .dib .qoi .xbm .xpm".split()
)
_LISTED_SUFFIXES = SUFFIXES | _FOREIGN_SUFFIXES
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")
_SUFFIX = re.compile(r"(\.ome|\.nii)?\.[^.]*$", re.IGNORECASE)
_MASK_NAME = re.compile(r"(.+?)[-_. ](cp_masks?|masks?|labels?|seg|segmentation|gt)", re.IGNORECASE)
_GOOD_FOLDERS = ("good", "ok", "normal", "pass")

#: The folders of a ready-made split, and the side that each is.
_SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SIDES |= dict.fromkeys(("val", "valid", "validation"), "val")


def find_images(folder: PathLike) -> list[Path]:
    """List the image files in a folder and below it, in order of their names on every platform.

    Hidden files and folders, such as ``.DS_Store`` and ``._brick.png``, and files that are not images, such as
    ``Thumbs.db``, are passed over. Links are followed, and one that leads nowhere is an error.

    Parameters
    ----------
    folder : path

    Returns
    -------
    paths : list of pathlib.Path
    """

    def walk(current: Path, ancestors: frozenset[str]) -> list[Path]:
        found = []
        for entry in sorted(current.iterdir(), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if entry.is_dir():
                if (target := os.path.realpath(entry)) not in ancestors:
                    found += walk(entry, ancestors | {target})
            elif entry.suffix.lower() in _LISTED_SUFFIXES or entry.name.lower().endswith(".nii.gz"):
                found.append(entry)
            elif not entry.exists():
                raise ValueError(f"{entry} is a link that leads nowhere. If it was a folder, its images are missing.")
        return found

    return walk(Path(folder), frozenset([os.path.realpath(folder)]))


class Entry(NamedTuple):
    """An image in a folder of classes."""

    path: Path
    label: str  # Empty if it has no class.
    below: tuple[str, ...]  # Its path below its class's folder.
    side: str | None = None  # Of a ready-made split, if it lies in one.


def list_classes(folder: Path, pattern: str | None = None, masks: Path | None = None) -> list[Entry]:
    """The images in a folder, whose classes are their subfolders, or what `pattern` finds in their names.

    Folders named train, val and test are the sides of a split, and not classes, if the classes lie within them.
    """
    paths = without_masks(find_images(folder), masks)
    if not paths:
        raise ValueError(f"{folder} holds no images.")
    routes = [path.relative_to(folder).parts for path in paths]
    depth_of_classes = 2 if pattern is None else 1
    sides = {_SIDES.get(route[0].lower()) for route in routes if len(route) > depth_of_classes}
    is_split = "train" in sides and bool(sides & {"test", "val"})

    entries = []
    for path, route in zip(paths, routes, strict=True):
        side = _SIDES.get(route[0].lower()) if is_split else None
        route = route[1:] if side else route
        if pattern is not None:
            entries.append(Entry(path, find_in_name(pattern, path.name, "labels"), route, side))
        else:
            entries.append(Entry(path, route[0], route[1:], side) if len(route) > 1 else Entry(path, "", route, side))
    return entries


def find_in_name(pattern: str, name: str, argument: str) -> str:
    """The first bracketed part of the pattern's match, or else all of it."""
    try:
        match = re.search(pattern, name)
    except re.error as error:
        raise ValueError(f"{argument} must be a regular expression, but {pattern!r} is not: {error}.") from error
    if match is None:
        raise ValueError(f"The pattern for {argument} is {pattern!r}, which does not match {name}.")
    return match[1 if match.re.groups else 0] or ""


def collect_images(
    sources: Iterable[PathLike], pattern: str | None = None, masks: Path | None = None
) -> tuple[list[Path], list[str]]:
    """The images in some files and folders, and their classes. Where no subfolder tells, an image's own folder does."""
    entries: list[Entry] = []
    for source in map(Path, sources):
        if source.is_dir():
            found, folder_name = list_classes(source, pattern, masks), Path(os.path.realpath(source)).name
            is_flat = pattern is None and not any(entry.label for entry in found)
            entries += [entry._replace(label=folder_name) for entry in found] if is_flat else found
        else:
            label = source.absolute().parent.name if pattern is None else find_in_name(pattern, source.name, "labels")
            entries.append(Entry(source, label, ()))
    return [entry.path for entry in entries], [entry.label for entry in entries]


def as_volumes(paths: Sequence[Path]) -> list[Path]:
    """The paths, with the files of each DICOM series replaced by their folder."""
    return list(dict.fromkeys(path.parent if path.suffix.lower() in (".dcm", ".dicom") else path for path in paths))


def find_good_images(folder: Path, others: Sequence[Path], not_images: Sequence[Path | None]) -> list[Path]:
    """The images to learn a surface from. `others` are queries and known bad ones, and `not_images` masks and maps."""
    excluded = [os.path.realpath(each) for each in not_images if each is not None]
    found = find_images(folder)
    if not found:
        raise ValueError(f"{folder} holds no images.")
    for names in (("train", "training"), _GOOD_FOLDERS):
        named = [path for path in found if any(part.lower() in names for part in path.relative_to(folder).parts[:-1])]
        found = named or found
    stems = set(map(_stem, (*found, *others)))
    found = [path for path in found if _stem_of_its_image(path) not in stems]
    found = [
        path for path in found if not any(Path(os.path.realpath(path)).is_relative_to(each) for each in excluded)
    ] or found
    real_others = set(map(os.path.realpath, others))
    # If nothing else is left, the user is checking the good images themselves.
    return [path for path in found if os.path.realpath(path) not in real_others] or found


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else _SUFFIX.sub("", path.name)


def _stem_of_its_image(mask: Path) -> str | None:
    """If it has one of the usual endings."""
    match = _MASK_NAME.fullmatch(_stem(mask))
    return match and match[1]


def without_masks(images: list[Path], masks: Path | None) -> list[Path]:
    """The images, less those in the folder of masks. If all lie there, the masks are told by their endings."""
    if masks is None:
        return images
    folder = os.path.realpath(masks)
    outside = [image for image in images if not Path(os.path.realpath(image)).is_relative_to(folder)]
    return outside or [image for image in images if _stem_of_its_image(image) is None]


def find_masks(images: Sequence[Path], folder: Path) -> list[Path | None]:
    """The mask with each image's stem, or else with that and an ending such as ``_mask``."""
    real_images = set(map(os.path.realpath, images))
    masks = [mask for mask in find_images(folder) if os.path.realpath(mask) not in real_images]
    exact, with_ending = (_match(images, masks, folder, stem_of) for stem_of in (_stem, _stem_of_its_image))
    return [exact(image) or with_ending(image) for image in images]


def _match(
    images: Sequence[Path], masks: list[Path], folder: Path, stem_of: Callable[[Path], str | None]
) -> Callable[[Path], Path | None]:
    """A function that finds an image's mask. Where stems repeat, the mask's subfolders must be the image's too."""
    by_stem, by_place = defaultdict(list), defaultdict(list)
    for mask in masks:
        by_stem[stem_of(mask)].append(mask)
        by_place[mask.relative_to(folder).parent.parts, stem_of(mask)].append(mask)
    n_images = Counter(map(_stem, images))

    def find(image: Path) -> Path | None:
        if len(by_stem[stem := _stem(image)]) == n_images[stem] == 1:
            return by_stem[stem][0]
        folders = image.absolute().parent.parts
        for start in range(len(folders) + 1):  # The longest run of subfolders first.
            fitting = by_place.get((folders[start:], stem), [])
            if len(fitting) > 1:
                raise ValueError(f"{image} has several masks: {', '.join(map(str, fitting))}. Keep one.")
            if fitting:
                return fitting[0]
        return None

    return find


def require_masks(images: Sequence[Path], folder: Path | None, noun: str = "mask") -> list[Path | None] | None:
    if folder is None:
        return None
    masks = find_masks(images, folder)
    if None in masks:
        image = images[masks.index(None)]
        raise ValueError(
            f"{image} has no {noun}: {folder} must hold an image with the stem {_stem(image)!r}, or that and _mask."
        )
    return masks


def has_masks_beyond(images: Sequence[Path], others: Sequence[Path], folder: Path | None) -> bool:
    """Whether the folder has masks for some of the images, beyond those that serve the others."""
    return folder is not None and bool(set(find_masks(images, folder)) - {None, *find_masks(others, folder)})
