"""Inspecting image files: their scores, their defects and their heat maps, from one pass."""

import copy
from collections.abc import Sequence
from pathlib import Path

from ..._engine import threads
from ..._shared.types import Array
from ...io.batches import Batch, Item, map_images, read_item
from ...io.overlays import write_score_overlay
from ...io.writing import distinct_names
from .estimator import DefectDetector, list_defects


def inspect_files(
    detector: DefectDetector, paths: Sequence[Path], masks: Sequence[Path | None] | None, folder: Path | None
) -> list[tuple[float, dict[str, Array] | None]]:
    """Each file's score, and its table of defects if it has any. With a folder, the heat maps are written there."""
    names = distinct_names(paths, "_map.png")
    unlimited = copy.copy(detector).set_params(workers=None)  # Each image keeps within its own thread's share.

    def inspect(item: Item) -> tuple[float, dict[str, Array] | None]:
        picture = read_item(item)
        heat = unlimited.score_map(picture)
        if folder is not None:
            destination = folder / names[picture.position]
            destination.parent.mkdir(parents=True, exist_ok=True)
            write_score_overlay(destination, picture, heat / detector.threshold_)
        score = float(heat.max())
        return score, list_defects(heat, detector.threshold_) if score > detector.threshold_ else None

    with threads.limit(detector.workers):
        outcome = map_images(inspect, Batch(paths, masks, channel=detector.channel), progress=detector.progress)
    return outcome.deliver(outcome.results)
