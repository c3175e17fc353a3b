"""The subcommand that finds defects."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..io.folders import collect_images, find_good_images, has_masks_beyond, require_masks
from ..io.writing import check_destination, write_csv, write_lines
from . import options
from .reporting import count_bad_files, salvage, shows_progress, spare_if_partial, tell

if TYPE_CHECKING:
    from .._models.defects import DefectDetector

_COLUMNS = ("area", "centroid-0", "centroid-1", "bbox-0", "bbox-1", "bbox-2", "bbox-3", "score")
_STATUS_FOR_DEFECTS = 3  # 1 is for errors, and 2 for wrong usage.


@click.command()
@click.argument("source", metavar="GOOD_FOLDER_OR_MODEL", type=options.EXISTING)
@options.paths("queries", "[QUERY]...", required=False)
@click.option("--bad", type=options.FOLDER, help="A folder of known defective images, which set the threshold.")
@click.option("--region", type=options.FILE, help="One mask for all images, which is saved with the detector.")
@click.option("--false-alarms", metavar="P", type=float, help="The share of good images to reject.  [default: 0.05]")
@click.option("--min-area", type=click.IntRange(0), help="The least area of a defect, in pixels.")
@click.option("--defects", type=options.OUTPUT, help="Write each defect's place, size and score to this .csv file.")
@click.option("--maps", type=click.Path(file_okay=False, path_type=Path), help="A folder to write heat maps to.")
@click.option("--check", is_flag=True, help=f"Exit with status {_STATUS_FOR_DEFECTS} if any query is defective.")
@click.option("-o", "--output", type=options.OUTPUT, help="Save the detector as this .npz file.")
@options.masks
@options.channel
@options.workers
def inspect(
    source: Path,
    queries: list[Path],
    bad: Path | None,
    defects: Path | None,
    maps: Path | None,
    check: bool,
    output: Path | None,
    masks: Path | None,
    **params: Any,
) -> None:
    """Find defects, by a folder of good images or a saved detector.

    Prints each query, "good" or "defective", and its score, which is above 1 for a defect. It never learns from a query
    or from --bad, and of a folder with subfolders named train, good or ok, only from those. In a heat map, near misses
    are blue, and defects are red with a yellow line around them.
    """
    from .._models.defects.maps import inspect_files

    if not queries and output is None:
        raise ValueError("There is nothing to do. Give images to inspect, or -o to save the detector.")
    for path, suffix in ((output, ".npz"), (defects, ".csv")):
        if path is not None:
            check_destination(path, (suffix,))
    paths = collect_images(queries, None, masks)[0]
    own_masks = require_masks(paths, masks)
    params = {key: value for key, value in params.items() if value is not None} | {"progress": shows_progress()}
    detector = _learn(source, paths, bad, masks, maps, params) if source.is_dir() else _open(source, bad, params)
    if output is not None:
        output = spare_if_partial(output)
        detector.save(output)
        tell(f"Wrote the detector to {output}.")
    if not paths:
        return

    results, good = salvage(inspect_files, detector, paths, own_masks, maps)
    inspected = paths if isinstance(good, slice) else [paths[i] for i in good]
    findings = [(str(path), score, table) for path, (score, table) in zip(inspected, results, strict=True)]
    if maps is not None:
        tell(f"Wrote the heat maps to {maps}.")
    if defects is not None:
        rows = [
            (name, *row)
            for name, _, table in findings
            if table
            for row in zip(*(table[key].tolist() for key in _COLUMNS), strict=True)
        ]
        defects = spare_if_partial(defects)
        write_csv(defects, [("path", *_COLUMNS), *rows])
        tell(f"Wrote {len(rows)} {'defect' if len(rows) == 1 else 'defects'} to {defects}.")
    # Last, so that a closed pipe loses no file.
    write_lines(
        sys.stdout, [(name, "defective" if table else "good", f"{score:.3f}") for name, score, table in findings]
    )
    if check and not count_bad_files() and any(table for _, _, table in findings):
        raise click.exceptions.Exit(_STATUS_FOR_DEFECTS)


def _open(source: Path, bad: Path | None, params: dict[str, Any]) -> "DefectDetector":
    from .._models.defects import DefectDetector
    from .._models.loading import load_model

    if not isinstance(detector := load_model(source), DefectDetector):
        raise ValueError(f"{source}: not a defect detector, but a saved {type(detector).__name__}.")
    if bad is not None or params.keys() & {"region", "false_alarms"}:
        raise ValueError(f"{source} has learnt already. --bad, --region and --false-alarms go with a folder.")
    return detector.set_params(**params)


def _learn(
    folder: Path, queries: list[Path], bad: Path | None, masks: Path | None, maps: Path | None, params: dict[str, Any]
) -> "DefectDetector":
    from .._models.defects import DefectDetector

    defective = [] if bad is None else collect_images([bad], None, masks)[0]
    good = find_good_images(folder, [*queries, *defective], [masks, maps, params.get("region")])
    images = good + defective
    own_masks = require_masks(images, masks if has_masks_beyond(images, queries, masks) else None)
    marks = [False] * len(good) + [True] * len(defective)
    n_bad_files = count_bad_files()
    detector, _ = salvage(DefectDetector(**params).fit, images, marks, masks=own_masks)

    for position in detector.set_aside_:
        tell(f"Set aside {images[position]}, which is too unlike the other good images.")
    folders = ", ".join(sorted({str(path.parent) for path in good}))
    unread = " less those that could not be read" if count_bad_files() > n_bad_files else ""
    tell(f"Learnt from {len(good) - len(detector.set_aside_)} good images in {folders}{unread}.")
    if not math.isnan(detector.recall_):
        tell(f"Its recall on the known defective images in {bad} is {detector.recall_:.0%}.")
    return detector
