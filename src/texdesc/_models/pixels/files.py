"""Segmenting many files by one model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._engine import threads
from ..._shared.types import Array
from ...io import overlays
from ...io.batches import Batch, Item, map_images, read_item
from ...io.writing import check_not_input, distinct_names
from .estimator import PixelClassifier


def segment_files(model: PixelClassifier, paths: Sequence[Path], masks: Any, folder: Path) -> list[Array]:
    """Write each file's labels and overlay into the folder, and give each class's share of its pixels that count."""
    label_files, overlay_files = (
        [folder / name for name in distinct_names(paths, end)] for end in ("_labels.png", "_overlay.png")
    )
    for source in (*paths, *filter(None, masks or ())):
        if source.name.endswith(("_labels.png", "_overlay.png")):
            check_not_input(source, label_files + overlay_files)

    def segment_file(item: Item) -> Array:
        picture = read_item(item)
        labels = model.predict(picture)
        label_files[item[0]].parent.mkdir(parents=True, exist_ok=True)
        overlays.write_labels(label_files[item[0]], labels)
        overlays.write_label_overlay(overlay_files[item[0]], picture, labels)
        return np.array([np.count_nonzero(labels == each) for each in model.classes_]) / np.count_nonzero(labels)

    with threads.limit(model.workers):
        outcome = map_images(segment_file, Batch(paths, masks, channel=model.channel), progress=model.progress)
    return outcome.deliver(outcome.results)
