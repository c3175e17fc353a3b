"""Heat maps of image files."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..._engine import threads
from ..._shared.types import Array
from ...io.batches import Batch, Item, map_images, read_item
from ...io.overlays import write_score_overlay
from ...io.writing import distinct_names
from .estimator import DefectDetector


def write_heat_maps(
    detector: DefectDetector, paths: Sequence[Path], folder: Path, masks: Sequence[Path | None] | None
) -> Array:
    """Write each file's map into the folder, and give the scores as `score_images` does."""
    destinations = [folder / name for name in distinct_names(paths, "_map.png")]
    unlimited = copy.copy(detector).set_params(workers=None)  # Each image keeps within its own thread's share.

    def inspect(item: Item) -> float:
        heat = unlimited.score_map(picture := read_item(item))
        destinations[picture.position].parent.mkdir(parents=True, exist_ok=True)
        write_score_overlay(destinations[picture.position], picture, heat / detector.threshold_)
        return float(heat.max())

    with threads.limit(detector.workers):
        outcome = map_images(inspect, Batch(paths, masks, channel=detector.channel), progress=detector.progress)
    return outcome.deliver(np.array(outcome.results, np.float32))
