"""From the files and folders on a command line to images, their classes and their masks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from .io import find_images


def collect_images(sources: Iterable[Path], masks: Path | None = None) -> tuple[list[Path], list[str]]:
    """The images, and for each the subfolder of its source that it lies in, or else its own folder's name."""
    paths, labels = [], []
    for source in sources:
        if not source.is_dir():
            paths.append(source)
            labels.append(source.absolute().parent.name)
            continue
        found = without_masks(find_images(source), masks)
        if not found:
            raise ValueError(f"{source} holds no images.")
        parts = [image.relative_to(source).parts for image in found]
        # Beside the folders of classes, a loose image has no class.
        loose_label = "" if any(len(where) > 1 for where in parts) else source.resolve().name
        paths += found
        labels += [where[0] if len(where) > 1 else loose_label for where in parts]
    return paths, labels


def without_masks(images: list[Path], masks: Path | None) -> list[Path]:
    if masks is None:
        return images
    folder = masks.resolve()
    return [image for image in images if folder not in image.resolve().parents]


def find_masks(images: Sequence[Path], folder: Path) -> list[Path | None]:
    """The mask with each image's stem. Where stems repeat, the mask's subfolders must be the image's too."""
    by_stem, by_place = defaultdict(list), defaultdict(list)
    for mask in find_images(folder):
        by_stem[mask.stem].append(mask)
        by_place[mask.relative_to(folder).parent.parts, mask.stem].append(mask)
    n_images = Counter(image.stem for image in images)

    def find(image: Path) -> Path | None:
        if len(by_stem[image.stem]) == n_images[image.stem] == 1:
            return by_stem[image.stem][0]
        folders = image.absolute().parent.parts
        for start in range(len(folders) + 1):  # The longest run of subfolders first.
            fitting = by_place.get((folders[start:], image.stem), [])
            if len(fitting) > 1:
                raise ValueError(f"{image} has several masks: {', '.join(map(str, fitting))}. Keep one.")
            if fitting:
                return fitting[0]
        return None

    return [find(image) for image in images]


def require_masks(images: Sequence[Path], folder: Path | None) -> list[Path | None] | None:
    if folder is None:
        return None
    masks = find_masks(images, folder)
    if None in masks:
        image = images[masks.index(None)]
        raise ValueError(f"{image} has no mask: {folder} must hold an image with the stem {image.stem!r}.")
    return masks
