"""The subcommands that make and use galleries."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..io.folders import collect_images, has_masks_beyond, require_masks
from ..io.writing import check_destination, locked, write_lines
from . import options
from .reporting import salvage, shows_progress, spare_if_partial, tell
from .tables import write_table_of

if TYPE_CHECKING:
    from .._models.gallery import Gallery


@click.command()
@options.paths("sources", "PATH...")
@click.option("-o", "--output", required=True, type=options.OUTPUT, help="The file to write: .npz (a gallery) or .csv.")
@click.option("--append", is_flag=True, help="Add to the gallery that the .npz already holds, if it exists.")
@click.option(
    "--labels", type=options.EXISTING, help="A label image, or a folder of them by stem. Each object gets a row."
)
@click.option("--volumes", is_flag=True, help="The files are TIFF stacks or scans. Each gets a row.")
@click.option(
    "--spacing",
    metavar="Z,Y,X",
    help="The size of a voxel, in place of each file's own. To ignore that, give none.",
)
@click.option("--voxel-size", type=float, help="The side of the cubes to resample to.  [default: the files' median]")
@options.one_descriptor
@options.describing
def describe(
    sources: list[Path],
    output: Path,
    append: bool,
    labels: Path | None,
    volumes: bool,
    spacing: str | None,
    voxel_size: float | None,
    class_pattern: str | None,
    masks: Path | None,
    **choices: Any,
) -> None:
    """Describe image files and folders, and save the features.

    An image's class is the subfolder that it lies in, or else the name of its own folder.
    With --labels or --volumes, the output is a .csv table, and volumes are resampled to one voxel size.
    The default descriptor for --labels is glcm.
    """
    if labels is not None or volumes:
        if append or class_pattern or (labels and masks):
            raise ValueError(
                "A table of objects or volumes takes no --append or --class-pattern, and --labels no --masks."
            )
        return write_table_of(sources, output, labels, masks, spacing, voxel_size, **choices)
    if spacing is not None or voxel_size is not None:
        raise ValueError("--spacing goes with --labels or --volumes, and so does --voxel-size.")
    check_destination(output, (".npz",) if append else (".npz", ".csv"))
    paths, classes = collect_images(sources, class_pattern, masks)
    with locked(output) if append else contextlib.nullcontext():
        if append and output.exists():
            gallery = _open(output, choices["descriptor"], choices["params"], choices["color"], None)
            if choices["channel"] not in (None, gallery.channel):
                raise ValueError(
                    f"{output} was described with another --channel. Leave that out, or describe it again."
                )
            salvage(gallery.add, paths, classes, **batch_options_for(paths, masks, choices["workers"]))
        else:
            gallery = _build(paths, classes, masks, **choices)
            output = spare_if_partial(output)
        gallery.save(output)
    n_images, n_features = gallery.features.shape
    tell(f"Wrote {n_images} × {n_features} {gallery.descriptor} features to {output}.")


@click.command()
@click.argument("source", metavar="GALLERY", type=options.EXISTING)
@options.paths("queries", "QUERY...")
@click.option("-k", type=click.IntRange(1), help="The number of matches.  [default: 5]")
@options.one_descriptor
@options.describing
def search(source: Path, queries: list[Path], k: int | None, masks: Path | None, **choices: Any) -> None:
    """Print the best matches of each query: file, class and distance.

    GALLERY is a folder of images, or an .npz from `texdesc describe`. With several queries, or a folder of them, each
    line begins with its query.
    """
    import numpy as np

    paths, _ = collect_images(queries, None, masks)
    batch_options = batch_options_for(paths, masks, choices["workers"])
    gallery = find_gallery(source, paths, masks, **choices)
    matches, good = salvage(gallery.search, paths, k, **batch_options)
    is_one_file = len(queries) == 1 and not queries[0].is_dir()
    for query, distances, indices in zip(np.array(paths, str)[good], *matches, strict=True):
        texts = (f"{distance:.6f}" for distance in distances)
        rows = zip(gallery.paths[indices], gallery.labels[indices], texts, strict=True)
        write_lines(sys.stdout, rows if is_one_file else ((query, *row) for row in rows))


def batch_options_for(paths: list[Path], masks: Path | None, workers: int | None) -> dict[str, Any]:
    return {"masks": require_masks(paths, masks), "progress": shows_progress(), "workers": workers}


def _build(
    paths: list[Path],
    labels: list[str],
    masks: Path | None,
    descriptor: str | None,
    params: dict[str, Any],
    color: bool,
    channel: int | None,
    workers: int | None,
) -> "Gallery":
    from .._models.gallery import Gallery

    batch_options = batch_options_for(paths, masks, workers)
    return salvage(
        Gallery.build, paths, labels, descriptor or "robust", params, color=color, channel=channel, **batch_options
    )[0]


def _open(
    source: Path, descriptor: str | None, params: dict[str, Any], color: bool, channel: int | None, **_others: Any
) -> "Gallery":
    from .._models.gallery import Gallery
    from .._shared.errors import blaming

    with blaming(str(source)):
        gallery = Gallery.load(source)
        gallery.check_matches(descriptor, params, color=color)
    gallery.channel = gallery.channel if channel is None else channel
    return gallery


def find_gallery(
    source: Path, queries: list[Path], masks: Path | None, class_pattern: str | None, **choices: Any
) -> "Gallery":
    if not source.is_dir():
        return _open(source, **choices)
    members, labels = collect_images([source], class_pattern, masks)
    return _build(members, labels, masks if has_masks_beyond(members, queries, masks) else None, **choices)
