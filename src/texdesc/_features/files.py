"""Tables of the objects or the volumes in files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from .._engine.voxels import NEARLY_CUBIC, check_sides
from .._shared.types import Array
from ..descriptors import Descriptor
from ..io.batches import Batch, Item, map_images
from ..io.labels import read_labels
from ..io.scans import is_scan
from ..io.sources import Voxels, in_channel, read_picture, read_voxels, select_voxels
from ..io.stacks import read_spacing
from .extractor import Extractor
from .names import as_columns
from .table import table_of_picture, table_of_volume
from .volumes import describe_selected, name_volume_runs

Table = dict[str, Array]


class Measuring(NamedTuple):
    """How one run measures all of its files."""

    descriptor: Descriptor
    channel: int | None
    color: bool
    spacing: Any  # In place of each file's own.
    voxel_size: float | None
    spares_near_misses: bool  # Whether voxels that are nearly of that size stay as they are.

    def with_common_voxel_size(self, paths: Sequence[Path]) -> "Measuring":
        """Unless one was given: the median of the files' finest sides."""

        def finest_side(item: Item) -> float | None:
            spacing = read_spacing(item[1])
            return None if spacing is None else min(check_sides(spacing))

        if self.voxel_size is not None:
            return self
        # A bad file is reported when it is measured.
        sides = (
            [min(check_sides(self.spacing))] if self.spacing else map_images(finest_side, Batch(paths, None)).results
        )
        if not (known := sorted(filter(None, sides))):
            return self
        return self._replace(voxel_size=float(f"{known[len(known) // 2]:.6g}"), spares_near_misses=True)

    def _read(self, path: Path, partner: Path | None) -> tuple[Voxels, float | None]:
        """A volume, and the size to resample it to, if any."""
        if self.color:
            raise ValueError("a volume has no colour. Choose one of its channels with --channel.")
        voxels = read_voxels(in_channel(path, self.channel), self.spacing, "image", partner=partner)
        if self.voxel_size is None or not self.spares_near_misses:
            return voxels, self.voxel_size
        sides = [self.voxel_size, *(voxels.spacing or ())]
        return voxels, None if max(sides) <= (1 + NEARLY_CUBIC) * min(sides) else self.voxel_size

    def objects(self, path: Path, labels_path: Path) -> Table:
        """A row for each object. The label file tells whether the image is a volume."""
        labels = read_labels(labels_path)
        if labels.ndim == 2 and not is_scan(path):
            extractor = Extractor(self.descriptor, by_channel=self.color and self.channel is None)
            table = table_of_picture(extractor, read_picture(in_channel(path, self.channel)), labels)
            return table | self._record(table["area"], None, None)
        voxels, voxel_size = self._read(path, labels_path)
        table = table_of_volume(self.descriptor, voxels, labels.reshape(-1, *labels.shape[-2:]), voxel_size)
        return table | self._record(table["area"], voxels.spacing, voxel_size)

    def whole_volume(self, path: Path, mask: Path | None) -> Table:
        """A table of one row."""
        voxels, voxel_size = self._read(path, mask)
        selected = select_voxels(voxels, mask)
        features = describe_selected(voxels, selected, self.descriptor, voxel_size)
        area = voxels.values.size if selected is None else np.count_nonzero(selected)
        columns = as_columns(features[None], name_volume_runs(self.descriptor, len(features)))
        return columns | self._record(np.array([area]), voxels.spacing, voxel_size)

    def _record(self, areas: Array, spacing: Any, voxel_size: float | None) -> Table:
        """The last columns, which let someone else repeat the measurement."""
        settings = ", ".join(f"{key}={value!r}" for key, value in self.descriptor.params.items())
        constants = {
            "spacing": " ".join(f"{side:g}" for side in spacing or ()),
            "resampled_to": voxel_size or np.nan,
            "settings": f"{self.descriptor.name}({settings})",
            "version": f"texdesc {__version__}",
        }
        sizes = areas * (np.nan if spacing is None else np.prod(spacing))
        return {"physical_size": sizes} | {key: np.full(len(areas), value, object) for key, value in constants.items()}


def table_of_files(
    measure: Callable[[Path, Any], Table], paths: Sequence[Path], partners: Sequence[Any], *, progress: bool
) -> Table:
    """The tables of many files, one below another, with a first column of their paths."""

    def table_of(item: Item) -> tuple[int, Table]:
        position, path, partner = item
        table = measure(path, partner)
        return position, {"path": np.full(len(next(iter(table.values()))), str(path), object)} | table

    outcome = map_images(table_of, Batch(paths, partners), progress=progress)
    tables: list[Table] = []
    for position, table in outcome.results:
        if tables and list(table) != list(tables[0]):
            cause = "its features differ from the first file's, as an image's do from a volume's."
            outcome.errors[position] = ValueError(f"{paths[position]}: {cause}")
        else:
            tables.append(table)
    return outcome.deliver(
        {key: np.concatenate([each[key] for each in tables]) for key in (tables[0] if tables else ())}
    )
