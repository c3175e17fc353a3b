"""Tables of the objects or the volumes in files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._shared.types import Array
from ..descriptors import Descriptor
from ..io.batches import Batch, Item, map_images
from ..io.labels import read_labels
from ..io.sources import in_channel, read_picture
from .extractor import Extractor
from .table import regions_table, table_of_picture
from .volumes import describe_volume, volume_feature_names

Table = dict[str, Array]


def objects_in(
    path: Path, labels_path: Path, descriptor: Descriptor, channel: int | None, color: bool, spacing: Any
) -> Table:
    """A row for each object. The label file tells whether the image is a volume."""
    labels = read_labels(labels_path)
    if labels.ndim == 2:
        extractor = Extractor(descriptor, by_channel=color and channel is None)
        return table_of_picture(extractor, read_picture(in_channel(path, channel)), labels)
    if color:
        raise ValueError("a volume has no colour. Choose one of its channels.")
    return regions_table(in_channel(path, channel), labels, descriptor, spacing=spacing)


def whole_volume(path: Path, mask: Path | None, descriptor: Descriptor, channel: int | None, spacing: Any) -> Table:
    """A table of one row."""
    features = describe_volume(in_channel(path, channel), descriptor, mask=mask, spacing=spacing)
    return dict(zip(volume_feature_names(descriptor, len(features)), features[:, None], strict=True))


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
