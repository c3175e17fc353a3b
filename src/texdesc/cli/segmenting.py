"""The subcommand that segments, and the training of a model for it."""

import sys
from pathlib import Path
from typing import Any

import click

from ..io.folders import collect_images, find_images, find_masks, require_masks, without_masks
from ..io.writing import check_destination, check_not_input, write_csv, write_lines
from . import options
from .reporting import count_bad_files, salvage, shows_progress, spare_if_partial, tell


@click.command()
@options.paths("images", "IMAGE...")
@click.option("--model", type=options.FILE, help="An .npz from `texdesc train --labels`, for any number of images.")
@click.option("--regions", type=click.IntRange(1), help="The number of textures.  [default: as many as are distinct]")
@click.option("--markers", type=options.FILE, help="An image of scribbles, with a value or colour for each label.")
@click.option("--window", type=int, help="The side in pixels of what to look at.  [default: chosen]")
@click.option("--mask", type=options.FILE, help="An image that is not zero where to segment.")
@options.masks
@click.option("-o", "--output", required=True, type=options.OUTPUT, help="A .png file or, with --model, a folder.")
@click.option("--overlay", type=options.OUTPUT, help="Also write the image with its regions tinted, a .png file.")
@options.channel
@options.workers
def segment(
    images: list[Path],
    model: Path | None,
    mask: Path | None,
    masks: Path | None,
    output: Path,
    channel: int | None,
    workers: int | None,
    **for_one_image: Any,
) -> None:
    """Divide an image into regions of one texture each, or many images by a trained model.

    A label image's values are the labels, and its palette gives each a colour. For one image, prints each label and its
    share of the pixels. With --model, the folder gets each image's labels and overlay, and shares.csv.
    """
    if mask is not None and masks is not None:
        raise ValueError("Give --mask or --masks, but not both.")
    if model is None:
        if len(images) > 1 or images[0].is_dir():
            raise ValueError("Several images need --model. Make one with: texdesc train IMAGES --labels DIR -o MODEL.")
        (mask,) = require_masks(images, masks) or [mask]
        return _segment_one(images[0], mask, output, channel, workers, **for_one_image)
    if given := [name for name, value in for_one_image.items() if value is not None]:
        raise ValueError(f"--{given[0]} does not go with --model.")
    paths = without_masks(collect_images(images, None, masks)[0], output)
    settings = {"workers": workers, "progress": shows_progress()} | ({} if channel is None else {"channel": channel})
    return _segment_many(paths, require_masks(paths, masks) or [mask] * len(paths), model, output, settings)


def _segment_one(
    image: Path,
    mask: Path | None,
    output: Path,
    channel: int | None,
    workers: int | None,
    *,
    regions: int | None,
    markers: Path | None,
    window: int | None,
    overlay: Path | None,
) -> None:
    import numpy as np

    from .._models import segmentation
    from .._shared.errors import blaming
    from ..io import overlays
    from ..io.labels import read_labels
    from ..io.sources import in_channel, read_picture

    for path, others in ((output, []), (overlay, [output])):
        if path is not None:
            check_destination(path, (".png",))
            check_not_input(path, [image, markers, mask, *others])
    scribbles = None if markers is None else read_labels(markers)
    with blaming(str(image)):
        picture = read_picture(in_channel(image, channel), mask)
        labels = segmentation.segment(picture, regions, markers=scribbles, window=window, workers=workers)
    overlays.write_labels(output, labels)
    if overlay is not None:
        overlays.write_label_overlay(overlay, picture, labels)
    found, areas = np.unique(labels[labels > 0], return_counts=True)
    write_lines(sys.stdout, zip(found, (f"{area / labels.size:.1%}" for area in areas), strict=True))
    tell(f"Wrote {len(found)} {'region' if len(found) == 1 else 'regions'} to {output}.")


def _segment_many(paths: list[Path], masks: Any, source: Path, folder: Path, settings: dict[str, Any]) -> None:
    import numpy as np

    from .._models.loading import load_model
    from .._models.pixels.estimator import PixelClassifier
    from .._models.pixels.files import segment_files

    if not isinstance(model := load_model(source), PixelClassifier):
        raise ValueError(f"{source}: not a pixel classifier, but a saved {type(model).__name__}.")
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / "shares.csv"
    check_destination(table, (".csv",))
    shares, good = salvage(segment_files, model.set_params(**settings), paths, masks, folder)
    rows = [(name, *own.tolist()) for name, own in zip(np.array(paths, str)[good].tolist(), shares, strict=True)]
    header = ("path", *(f"class_{label}" for label in model.classes_))
    table = spare_if_partial(table)
    write_csv(table, [header, *rows])
    tell(f"Wrote the labels and overlays of {len(rows)} of {len(paths)} images to {folder}, and the shares to {table}.")


def train_pixels(folder: Path, labels: Path, masks: Path | None, output: Path, **settings: Any) -> None:
    """`texdesc train --labels`. Images without a label file are passed over, since people scribble on only a few."""
    from .._models.pixels.estimator import PixelClassifier

    found = without_masks(without_masks(find_images(folder), masks), labels)
    pairs = {image: own for image, own in zip(found, find_masks(found, labels), strict=True) if own is not None}
    if not pairs:
        raise ValueError(f"No image in {folder} has a file in {labels} with its stem, or with that and _labels.")
    model, images = PixelClassifier(progress=shows_progress(), **settings), list(pairs)
    salvage(model.fit, images, pairs.values(), masks=require_masks(images, masks))
    output = spare_if_partial(output)
    model.save(output)
    n_learnt, classes = len(pairs) - count_bad_files(), ", ".join(map(str, model.classes_))
    tell(f"Learnt the classes {classes} from the labels of {n_learnt} of {len(found)} images. Wrote {output}.")
