"""The subcommands that tell where: segmentation and inspection."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..io.folders import collect_images, has_masks_beyond, list_classes, require_masks
from ..io.writing import check_destination, check_not_input, spare_name, write_lines
from . import options
from .reporting import count_bad_files, salvage, shows_progress, tell

if TYPE_CHECKING:
    from ..models.defects import DefectDetector


@click.command()
@click.argument("image", type=options.FILE)
@click.option("--regions", type=click.IntRange(1), help="The number of textures.  [default: as many as are distinct]")
@click.option("--markers", type=options.FILE, help="An image of scribbles, with a value or colour for each label.")
@click.option("--mask", type=options.FILE, help="An image that is not zero where to segment.")
@click.option("-o", "--output", required=True, type=options.OUTPUT, help="The label image to write, a .png file.")
@click.option("--overlay", type=options.OUTPUT, help="Also write the image with its regions tinted, a .png file.")
@options.channel
@options.workers
def segment(
    image: Path,
    regions: int | None,
    markers: Path | None,
    mask: Path | None,
    output: Path,
    overlay: Path | None,
    channel: int | None,
    workers: int | None,
) -> None:
    """Divide an image into regions of one texture each.

    The label image's values are the labels, and its palette gives each a colour. Prints each label and its share of
    the pixels.
    """
    import numpy as np

    from .._shared.errors import blaming
    from ..io import overlays
    from ..io.labels import read_labels
    from ..io.sources import in_channel, read_picture
    from ..models import segmentation

    for path, others in ((output, []), (overlay, [output])):
        if path is not None:
            check_destination(path, (".png",))
            check_not_input(path, [image, markers, mask, *others])
    scribbles = None if markers is None else read_labels(markers)
    with blaming(str(image)):
        picture = read_picture(in_channel(image, channel), mask)
        labels = segmentation.segment(picture, regions, markers=scribbles, workers=workers)
    overlays.write_labels(output, labels)
    if overlay is not None:
        overlays.write_label_overlay(overlay, picture, labels)
    found, areas = np.unique(labels[labels > 0], return_counts=True)
    write_lines(sys.stdout, zip(found, (f"{area / labels.size:.1%}" for area in areas), strict=True))
    tell(f"Wrote {len(found)} {'region' if len(found) == 1 else 'regions'} to {output}.")


@click.command()
@click.argument("source", metavar="GOOD_FOLDER_OR_MODEL", type=options.EXISTING)
@options.paths("queries", "[QUERY]...", required=False)
@click.option("--maps", type=click.Path(file_okay=False, path_type=Path), help="A folder to write heat maps to.")
@click.option("-o", "--output", type=options.OUTPUT, help="Save the detector as this .npz file.")
@options.masks
@options.channel
@options.workers
def inspect(
    source: Path,
    queries: list[Path],
    maps: Path | None,
    output: Path | None,
    masks: Path | None,
    channel: int | None,
    workers: int | None,
) -> None:
    """Find defects, by a folder of good images or a saved detector.

    Prints each query, "good" or "defective", and its score, which is above 1 for a defect. If the folder has train and
    test within it, only train is learnt from. In a heat map, defects are red and have a yellow line around them.
    """
    import numpy as np

    from ..models.defects.maps import write_heat_maps

    if not queries and output is None:
        raise ValueError("There is nothing to do. Give images to inspect, or -o to save the detector.")
    if output is not None:
        check_destination(output, (".npz",))
    paths = collect_images(queries, None, masks)[0]
    own_masks = require_masks(paths, masks)
    detector = _find_detector(source, paths, masks, channel, workers)
    if output is not None:
        detector.save(output := spare_name(output) if count_bad_files() else output)
        tell(f"Wrote the detector to {output}.")
    if not paths:
        return

    if maps is None:
        scores, good = salvage(detector.score_images, paths, masks=own_masks)
    else:
        scores, good = salvage(write_heat_maps, detector, paths, maps, own_masks)
    verdicts = np.where(scores > detector.threshold_, "defective", "good")
    write_lines(sys.stdout, zip(np.array(paths, str)[good], verdicts, (f"{each:.3f}" for each in scores), strict=True))
    if maps is not None:
        tell(f"Wrote the heat maps to {maps}.")


def _find_detector(
    source: Path, queries: list[Path], masks: Path | None, channel: int | None, workers: int | None
) -> "DefectDetector":
    from ..models.defects import DefectDetector
    from ..models.loading import load_model

    if not source.is_dir():
        if not isinstance(detector := load_model(source), DefectDetector):
            raise ValueError(f"{source}: not a defect detector, but a saved {type(detector).__name__}.")
        detector.progress, detector.workers = shows_progress(), workers
        detector.channel = detector.channel if channel is None else channel
        return detector
    entries = list_classes(source, None, masks)
    good = [entry.path for entry in entries if entry.side == "train"] or [entry.path for entry in entries]
    own_masks = require_masks(good, masks if has_masks_beyond(good, queries, masks) else None)
    return salvage(
        DefectDetector(channel=channel, progress=shows_progress(), workers=workers).fit, good, masks=own_masks
    )[0]
