"""The images of a data set: read and checked once, then degraded and described under each condition."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.pixels import digest_of
from .._engine.threads import run_all
from .._shared.errors import BAD_INPUT
from .._shared.types import Array
from ..datasets import Dataset
from ..descriptors import Function
from ..features.batches import describe_each
from ..features.extractor import Extractor
from ..io.picture import Picture
from ..io.sources import blaming, load, source_name
from .degradations import CLEAN, Condition, Setting
from .ranges import Extent, value_ranges

_MOST_BYTES_TO_KEEP = 2**29  # Of decoded files. The rest are read again when they are needed.
_PIXELS_A_CHUNK = 2**19


class _Summary(NamedTuple):
    digest: str
    extent: Extent
    size: int


class Collection:
    """The good images of a data set, as `dataset`, and the `errors` of the others."""

    def __init__(self, dataset: Dataset, extractors: list[Extractor], color: bool) -> None:
        self._whole, self._channel_axis = dataset, -1 if color else None
        self._plain = Extractor(Function(np.ravel), None, self._channel_axis)  # It repairs no colour.
        self._kept: dict[int, Picture] = {}
        self._kept_bytes = 0
        self.errors: dict[int, Exception] = {}

        def summarise(position: int) -> _Summary | None:
            try:
                with blaming(self._name(position)):
                    return self._summarise(position, extractors)
            except BAD_INPUT as error:
                self.errors[position] = error.with_traceback(None)
                return None

        positions = range(len(dataset))
        has_files = not all(isinstance(image, np.ndarray) for image in dataset.images)
        summaries = [each for each in run_all(summarise, positions, np.inf if has_files else 0) if each]
        self._positions = np.setdiff1d(positions, list(self.errors))
        self.dataset = dataset.select(self._positions) if self.errors else dataset
        #: A number for each image, which identical images share.
        self.identities = np.unique([each.digest for each in summaries], return_inverse=True)[1]
        self._ranges = value_ranges([each.extent for each in summaries])
        self._chunk_length = max(_PIXELS_A_CHUNK // max([each.size for each in summaries], default=1), 1)

    def _name(self, position: int) -> str:
        return source_name(self._whole.images[position], position)

    def _load(self, position: int) -> Picture:
        if position in self._kept:
            return self._kept[position]
        masks = self._whole.masks
        return load(self._whole.images[position], None if masks is None else masks[position], self._channel_axis)

    def _summarise(self, position: int, extractors: list[Extractor]) -> _Summary:
        picture = self._load(position)
        image = self._plain.pixels_of(picture)
        for extractor in extractors:
            extractor.check_size(picture)
        extent = Extent.of(image if picture.mask is None else image[picture.mask])
        if picture.is_decoded and self._kept_bytes < _MOST_BYTES_TO_KEEP:
            self._kept[position] = picture
            self._kept_bytes += picture.pixels.nbytes
        return _Summary(digest_of(image, picture.mask), extent, image.size)

    def pictures(self, indices: Array) -> list[Picture]:
        return [self._load(position) for position in self._positions[indices].tolist()]

    def _degraded(self, position: int, condition: Condition, seeds: tuple[int, int]) -> Picture:
        picture = self._load(position)
        if condition is CLEAN:
            return picture
        stream = zlib.crc32(f"{condition.name} {float(condition.level)}".encode())
        image = self._plain.pixels_of(picture)
        rng = np.random.default_rng([*seeds, stream, position])
        setting = Setting(rng, self._ranges[image.dtype], self._channel_axis)
        with blaming(self._name(position)):
            return Picture(*condition.apply(image, picture.mask, setting))

    def describe(
        self,
        extractors: dict[str, Extractor],
        indices: Array,
        condition: Condition,
        seeds: tuple[int, int],
        advance: Callable[[int], object],
    ) -> dict[str, Array]:
        """For each extractor, a matrix with a row for each image, filled in at `indices`."""
        matrices: dict[str, Array] = {}

        def name(index: int) -> str:
            return self._name(self._positions[index])

        def describe_chunk(start: int) -> None:
            chunk = indices[start : start + self._chunk_length]
            pictures = {i: self._degraded(self._positions[i], condition, seeds) for i in chunk.tolist()}
            for label, extractor in extractors.items():
                outcome = describe_each(extractor, pictures, pictures.__getitem__, name)
                for error in outcome.errors.values():
                    raise error
                for first, run in outcome.features:
                    if label not in matrices:  # setdefault is atomic, so threads agree on one matrix.
                        matrices.setdefault(label, np.zeros((len(self.dataset), run.shape[1])))
                    if run.shape[1] != (length := matrices[label].shape[1]):
                        raise ValueError(
                            f"{name(first)}: {label} gives {run.shape[1]} features here, and {length} elsewhere."
                        )
                    matrices[label][chunk[np.searchsorted(chunk, first) :][: len(run)]] = run
            advance(len(chunk))

        run_all(describe_chunk, range(0, len(indices), self._chunk_length))
        return matrices
