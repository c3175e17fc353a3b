"""What `texdesc describe` does for objects and volumes."""

from pathlib import Path
from typing import Any

from ..io.folders import as_volumes, collect_images, require_masks
from ..io.writing import check_destination, write_columns
from . import options
from .reporting import salvage, shows_progress, spare_if_partial, tell


def write_table_of(
    sources: list[Path],
    output: Path,
    labels: Path | None,
    masks: Path | None,
    spacing: Any,
    voxel_size: float | None,
    descriptor: str | None,
    params: dict[str, Any],
    color: bool,
    channel: int | None,
    workers: int | None,
) -> None:
    from .._engine import threads
    from .._features import files
    from ..descriptors import as_descriptor

    check_destination(output, (".csv",))
    chosen = as_descriptor(descriptor or ("glcm" if labels else "robust"), **params)
    chosen.check_fitted()
    partner, noun = (labels, "label image") if labels else (masks, "mask")
    if partner is not None and partner.is_file():
        if len(paths := as_volumes(collect_images(sources)[0])) > 1:
            raise ValueError(f"{partner} is one {noun}, and there are {len(paths)} images. Give a folder of them.")
        partners: Any = [partner]
    else:
        paths = as_volumes(collect_images(sources, None, partner)[0])
        partners = require_masks(paths, partner, noun) or [None] * len(paths)
    spacing = (1, 1, 1) if spacing == "none" else spacing and options.literal(spacing)
    with threads.limit(workers):
        measuring = files.Measuring(chosen, channel, color, spacing, voxel_size, False).with_common_voxel_size(paths)
        if measuring.voxel_size is not None:
            tell(f"The voxel size is {measuring.voxel_size:g}. To compare other runs, give them that as --voxel-size.")
        measure = measuring.objects if labels else measuring.whole_volume
        table, _ = salvage(files.table_of_files, measure, paths, partners, progress=shows_progress())
    if not table:
        raise ValueError("There are no images to describe.")
    output = spare_if_partial(output)
    write_columns(output, table)
    n_rows = len(table["path"])
    tell(f"Wrote {n_rows} {'row' if n_rows == 1 else 'rows'} of {chosen.name} features to {output}.")
