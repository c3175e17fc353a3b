"""Tables of the objects or the volumes in files."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._shared.types import Array
from ..descriptors import Descriptor
from ..io.batches import Batch, Item, map_images
from ..io.decoding import is_stack
from ..io.labels import read_labels
from ..io.sources import read_picture
from ..io.stacks import read_volume
from .extractor import Extractor
from .table import regions_table, table_of_picture
from .volumes import describe_volume, volume_feature_names

Table = dict[str, Array]


def objects_in(path: Path, labels_path: Path, descriptor: Descriptor, channel: int | None, color: bool) -> Table:
    """A row for each object. The label file tells whether the image is a volume."""
    labels = read_labels(labels_path)
    if labels.ndim == 3:
        if color:
            raise ValueError("a volume has no colour. Choose one of its channels.")
        values, spacing = read_volume(path, channel=channel)
        return regions_table(values, labels, descriptor, spacing=spacing)
    if is_stack(path):  # The channels of one image are pages too.
        values, _ = read_volume(path, channel=channel)
        return regions_table(values[0] if len(values) == 1 else values, labels, descriptor)

    picture = read_picture(path)
    if channel is not None:
        if channel >= (n_channels := np.atleast_3d(picture.pixels).shape[-1]):
            raise ValueError(f"it has no channel {channel}, but only {n_channels}, which are numbered from 0.")
        picture = picture._replace(pixels=np.atleast_3d(picture.pixels)[..., channel])
    return table_of_picture(Extractor(descriptor, by_channel=color and channel is None), picture, labels)


def whole_volume(path: Path, mask_path: Path | None, descriptor: Descriptor, channel: int | None) -> Table:
    """A table of one row."""
    values, spacing = read_volume(path, channel=channel)
    mask = None if mask_path is None else read_volume(mask_path).values
    features = describe_volume(values, descriptor, mask=mask, spacing=spacing)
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
