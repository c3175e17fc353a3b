"""Learning to classify pixels, and doing it."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ..._engine import threads
from ..._shared.types import Array
from ...io.archives import check_shapes, under_prefix, with_prefix
from ...io.depth import CommonDepth
from ...io.picture import Picture
from . import exposure
from .features import LocalFeatures
from .network import MOST_ROWS_A_CLASS, Network
from .tiles import Preprocessor, Tile, overview_of, tiles_of

MAX_CLASSES = 64  # As many as `segment` has regions.

_RANDOM_PIXELS = 20_000  # Of all training images together.
_LEAST_ROWS_AN_IMAGE = 50  # So that each of very many images still has a say.
_PIXELS_AT_ONCE = 2048  # Their features and hidden values stay in the cache.
_NANOSECONDS_A_PIXEL = 500  # Roughly as measured. It decides when threads pay.


class ImageFormat(NamedTuple):
    """What is known of a training image before any features are computed."""

    n_channels: int
    depth: tuple[np.dtype, Any]

    @classmethod
    def of(cls, picture: Picture) -> "ImageFormat":
        overview = overview_of(picture)
        n_channels = overview.pixels.shape[-1] if overview.is_color else 1
        return cls(n_channels, (overview.pixels.dtype, overview.depth))


def preprocessor_for(formats: Sequence[ImageFormat]) -> Preprocessor:
    """As most of the training images are."""
    ((n_channels, _),) = Counter(each.n_channels for each in formats).most_common(1)
    return Preprocessor(n_channels, CommonDepth.of([each.depth for each in formats]))


class Examples(NamedTuple):
    """The features of some pixels of a training image."""

    rows: Array
    labels: Array  # 0 for those that were drawn at random.
    n_marked: int

    @classmethod
    def of(
        cls,
        picture: Picture,
        marks: Array,
        preprocessor: Preprocessor,
        value_range: Array,
        n_images: int,
        rng: np.random.Generator,
    ) -> "Examples":
        def some(positions: Array, total: int) -> Array:
            return rng.choice(positions, min(len(positions), max(total // n_images, _LEAST_ROWS_AN_IMAGE)), False)

        marked = np.flatnonzero(marks)
        values = marks.take(marked)
        # A class may be missing from many images, so each gives more than its share.
        chosen = [some(marked[values == each], 2 * MOST_ROWS_A_CLASS) for each in check_classes(values, least=0)]
        inside = np.arange(marks.size) if picture.mask is None else np.flatnonzero(picture.mask)
        anywhere = some(inside, _RANDOM_PIXELS)
        positions = np.concatenate([anywhere, *chosen])
        labels = marks.take(positions)
        labels[: len(anywhere)] = 0

        picture = picture._replace(known_depth=preprocessor.settled(overview_of(picture)).depth)
        rows, columns = np.divmod(positions, marks.shape[1])

        def read(tile: Tile) -> tuple[Array, Array] | None:
            down, across = tile.box.slices
            is_here = (rows >= down.start) & (rows < down.stop) & (columns >= across.start) & (columns < across.stop)
            if not is_here.any():
                return None
            features = preprocessor.features(picture.cut(tile.patch.slices), value_range)
            return features.at(rows[is_here] - tile.patch.top, columns[is_here] - tile.patch.left), labels[is_here]

        parts = threads.run_all(read, tiles_of(marks.shape), _NANOSECONDS_A_PIXEL * marks.size)
        found_rows, found_labels = map(np.concatenate, zip(*filter(None, parts), strict=True))
        return cls(found_rows, found_labels, len(marked))


def check_classes(labels: Array, least: int = 2) -> Array:
    if not least <= len(names := np.unique(labels)) <= MAX_CLASSES:
        raise ValueError(f"the labels must hold from 2 to {MAX_CLASSES} classes beside 0, not {len(names)}.")
    return names


class PixelModel(NamedTuple):
    classes: Array
    preprocessor: Preprocessor
    usual_range: Array
    network: Network

    @classmethod
    def fit(
        cls, examples: Sequence[Examples], preprocessor: Preprocessor, usual_range: Array, rng: np.random.Generator
    ) -> "PixelModel":
        rows = np.concatenate([each.rows for each in examples])
        labels = np.concatenate([each.labels for each in examples])
        names, is_marked = check_classes(labels[labels > 0]), labels > 0
        n_marked = sum(each.n_marked for each in examples)
        network = Network.fit(
            rows[is_marked], np.searchsorted(names, labels[is_marked]), n_marked, rows[~is_marked], rng
        )
        return cls(names, preprocessor, usual_range, network)

    @classmethod
    def of_picture(cls, picture: Picture, marks: Array) -> "PixelModel":
        preprocessor, rng = preprocessor_for([ImageFormat.of(picture)]), np.random.default_rng(0)
        value_range = preprocessor.find_range(preprocessor.settled(overview_of(picture)))
        return cls.fit([Examples.of(picture, marks, preprocessor, value_range, 1, rng)], preprocessor, value_range, rng)

    def tile_function(self, overview: Picture, *, gives_labels: bool) -> Callable[[Tile, Picture], Array]:
        """The function that gives a tile's answer from its patch, for the picture that has this overview."""
        overview = self.preprocessor.settled(overview)
        value_range = exposure.range_to_use(self.preprocessor.find_range(overview), self.usual_range)
        return functools.partial(self._answer, overview.depth, value_range, gives_labels)

    def _answer(self, depth: Any, value_range: Array, gives_labels: bool, tile: Tile, patch: Picture) -> Array:
        own = tile.box.relative_to(tile.patch)
        inside = np.ones(own[2:], bool) if patch.mask is None else patch.mask[own.slices]
        answer = np.zeros((*own[2:], *self.shape_of_answer(gives_labels)), self.dtype_of_answer(gives_labels))
        if inside.any():
            features = self.preprocessor.features(patch._replace(known_depth=depth), value_range)
            rows, columns = np.nonzero(inside)
            for start in range(0, len(rows), _PIXELS_AT_ONCE):
                y, x = rows[start : start + _PIXELS_AT_ONCE], columns[start : start + _PIXELS_AT_ONCE]
                scores = self.network.scores(features.at(y + own.top, x + own.left))
                answer[y, x] = self.classes[scores.argmax(axis=1)] if gives_labels else softmax(scores, axis=1)
        return answer

    def shape_of_answer(self, gives_labels: bool) -> tuple[int, ...]:
        return () if gives_labels else (len(self.classes),)

    def dtype_of_answer(self, gives_labels: bool) -> np.dtype:
        return self.classes.dtype if gives_labels else np.dtype(np.float32)

    def apply(self, picture: Picture, *, gives_labels: bool) -> Array:
        """Each pixel's label, or else its probabilities. They are 0 outside the mask."""
        function, shape = self.tile_function(overview_of(picture), gives_labels=gives_labels), picture.pixels.shape[:2]
        answer = np.empty((*shape, *self.shape_of_answer(gives_labels)), self.dtype_of_answer(gives_labels))

        def fill(tile: Tile) -> None:
            answer[tile.box.slices] = function(tile, picture.cut(tile.patch.slices))

        threads.run_all(fill, tiles_of(shape), _NANOSECONDS_A_PIXEL * shape[0] * shape[1])
        return answer

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"classes": self.classes, "usual_range": self.usual_range} | self.preprocessor.depth.to_arrays()
        return arrays | with_prefix("network", self.network._asdict())

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> "PixelModel":
        check_shapes(stored, {"classes": (None,), "usual_range": (2, None)})
        preprocessor = Preprocessor(stored["usual_range"].shape[1], CommonDepth.from_arrays(stored))
        n_features = sum(
            each.shape[-1] for each in LocalFeatures.of(np.zeros((1, 1, preprocessor.n_channels), np.float32))
        )
        network = Network.from_arrays(under_prefix("network", stored), n_features, len(stored["classes"]))
        return cls(stored["classes"], preprocessor, stored["usual_range"], network)
