"""Heat maps of image files."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..._engine import threads
from ..._shared.errors import BAD_INPUT, BadImagesError
from ..._shared.progress import progress_bar
from ..._shared.types import Array
from ...io.overlays import write_score_overlay
from ...io.sources import blamed, load
from ...io.writing import distinct_names
from .estimator import DefectDetector


def write_heat_maps(
    detector: DefectDetector, paths: Sequence[Path], folder: Path, masks: Sequence[Path | None] | None
) -> Array:
    """Write each file's map into the folder, and give the scores as `score_images` does."""
    destinations = [folder / name for name in distinct_names(paths, "_map.png")]
    errors: dict[int, Exception] = {}

    def inspect(position: int) -> float:
        try:
            picture = load(paths[position], None if masks is None else masks[position])
            heat = detector.score_map(picture.pixels, mask=picture.mask)
        except BAD_INPUT as error:
            errors[position] = blamed(error.with_traceback(None), str(paths[position]))
            return np.nan
        finally:
            advance(1)
        destinations[position].parent.mkdir(parents=True, exist_ok=True)
        write_score_overlay(destinations[position], picture, heat / detector.threshold_)
        return float(heat.max())

    with threads.limit(detector.workers), progress_bar(len(paths), "image", shown=detector.progress) as advance:
        detector = copy.copy(detector)
        detector.workers = None  # Each image keeps within its own thread's share.
        scores = np.array(threads.run_all(inspect, range(len(paths))), np.float32)
    if errors:
        raise BadImagesError(errors, len(paths), np.delete(scores, list(errors)))
    return scores
