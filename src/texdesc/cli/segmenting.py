"""The subcommand that segments."""

import sys
from pathlib import Path

import click

from ..io.writing import check_destination, check_not_input, write_lines
from . import options
from .reporting import tell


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
