"""What `texdesc describe` does for objects and volumes."""

import functools
from pathlib import Path
from typing import Any

from ..io.folders import collect_images, require_masks
from ..io.writing import check_destination, spare_name, write_columns
from .reporting import count_bad_files, salvage, shows_progress, tell


def write_table_of(
    sources: list[Path],
    output: Path,
    labels: Path | None,
    masks: Path | None,
    spacing: Any,
    descriptor: str | None,
    params: dict[str, Any],
    color: bool,
    channel: int | None,
    workers: int | None,
) -> None:
    from .._engine import threads
    from ..descriptors import as_descriptor
    from ..features import files

    check_destination(output, (".csv",))
    (chosen := as_descriptor(descriptor or "robust", **params)).check_fitted()
    paths = collect_images(sources, None, labels or masks)[0]
    partners = require_masks(paths, labels or masks, "label image" if labels else "mask") or [None] * len(paths)
    if labels:
        measure = functools.partial(files.objects_in, descriptor=chosen, channel=channel, color=color, spacing=spacing)
    elif color:
        raise ValueError("A volume has no colour. Choose one of its channels with --channel.")
    else:
        measure = functools.partial(files.whole_volume, descriptor=chosen, channel=channel, spacing=spacing)
    with threads.limit(workers):
        table, _ = salvage(files.table_of_files, measure, paths, partners, progress=shows_progress())
    if not table:
        raise ValueError("There are no images to describe.")
    write_columns(output := spare_name(output) if count_bad_files() else output, table)
    n_rows = len(table["path"])
    tell(f"Wrote {n_rows} {'row' if n_rows == 1 else 'rows'} of {chosen.name} features to {output}.")
