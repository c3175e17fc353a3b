"""The images of a data set: read and checked once, then degraded and described under each condition."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.pixels import digest_of, round_to
from .._features.extractor import Extractor
from .._shared.types import Array
from .._shared.validation import check_numbers
from ..datasets import Dataset
from ..io.batches import Batch, Item, map_images, read_item
from ..io.depth import CommonDepth
from ..io.picture import Picture
from .degradations import CLEAN, Condition, Setting

_MOST_BYTES_TO_KEEP = 2**29  # Of decoded files. The rest are read again when they are needed.


class Collection:
    """The good images of a data set, as `dataset`, and the `outcome` of reading them all."""

    def __init__(self, dataset: Dataset, extractors: list[Extractor], *, in_color: bool = False) -> None:
        kept_bytes, keeps_color = 0, in_color or any(extractor.keeps_color for extractor in extractors)

        def summarise(item: Item) -> tuple[Item, str, Any]:
            nonlocal kept_bytes
            picture = read_item(item)
            for extractor in extractors:
                extractor.check(picture)
            picture = picture.with_depth()
            digest = digest_of((picture if keeps_color else picture.in_grey()).pixels, picture.mask)
            kept_bytes += 0 if isinstance(item[1], np.ndarray) else picture.pixels.nbytes
            kept = (picture.position, picture, None) if kept_bytes < _MOST_BYTES_TO_KEEP else item
            return kept, digest, (picture.pixels.dtype, picture.depth)

        self.outcome = map_images(summarise, Batch(list(dataset.images), dataset.masks))
        if not self.outcome.runs:
            self.outcome.deliver([])
        self._items, digests, depths = zip(*self.outcome.results, strict=True)
        self.positions = np.array([position for position, _, _ in self._items])
        self.dataset = dataset.select(self.positions) if self.outcome.errors else dataset
        #: A number for each image, which identical images share.
        self.identities = np.unique(digests, return_inverse=True)[1]
        self._depth = CommonDepth.of(depths)

    def items(self, indices: Array) -> list[Item]:
        return [self._items[index] for index in indices.tolist()]

    def degraded(self, item: Item, condition: Condition, seeds: tuple[int, int], *, in_color: bool) -> Picture:
        """The picture under a condition. Unless it is wanted in colour, it is made grey before it is degraded."""
        picture = read_item(item).with_depth(self._depth)
        if condition is CLEAN:
            return picture
        picture = picture if in_color else picture.in_grey()
        stream = zlib.crc32(f"{condition.name} {float(condition.level)}".encode())
        rng = np.random.default_rng([*seeds, stream, picture.position])
        setting = Setting(rng, picture.depth.value_range, -1 if picture.pixels.ndim == 3 else None)
        pixels, mask = condition.apply(picture.pixels, picture.mask, setting)
        return picture._replace(pixels=check_numbers(pixels, f"The result of {condition.name}"), mask=mask)

    def describe(
        self,
        extractors: dict[str, Extractor],
        indices: Array,
        condition: Condition,
        seeds: tuple[int, int],
        advance: Callable[[int], object],
    ) -> dict[str, Array]:
        """For each extractor, a matrix with a row for each image, filled in at `indices`.

        Either all of them keep colour or none does.
        """
        matrices: dict[str, Array] = {}
        first = next(iter(extractors.values()))

        dtypes: dict[int, np.dtype] = {}  # Of the clean pictures, by position.

        def read(item: Item) -> Picture:
            item = item[0], read_item(item), None
            dtypes[item[0]] = item[1].pixels.dtype
            if first.by_channel:  # Each channel of a grey picture gets noise of its own.
                item = item[0], item[1].with_channels(), None
            return self.degraded(item, condition, seeds, in_color=first.keeps_color)

        def fill_in(pictures: list[Picture]) -> list[None]:
            rows = np.searchsorted(self.positions, [picture.position for picture in pictures])
            for label, extractor in extractors.items():
                seen = pictures
                if any(member.runs_user_code for member in extractor.members):
                    seen = [_in_dtype(picture, dtypes[picture.position]) for picture in pictures]
                features = extractor.describe_together(seen)
                if label not in matrices:  # setdefault is atomic, so threads agree on one matrix.
                    matrices.setdefault(label, np.zeros((len(self.dataset), features.shape[1])))
                if features.shape[1] != (length := matrices[label].shape[1]):
                    raise ValueError(f"{label} gives {features.shape[1]} features here, and {length} elsewhere.")
                matrices[label][rows] = features
            return []

        map_images(read, self.items(indices), fill_in, progress=advance).all_results()
        return matrices


def _in_dtype(picture: Picture, dtype: np.dtype) -> Picture:
    """A degraded picture in the dtype that it had. Integers are rounded, and clipped to black and white."""
    if picture.pixels.dtype == dtype:
        return picture
    if dtype.kind == "f":
        return picture._replace(pixels=picture.pixels.astype(dtype))
    return picture._replace(pixels=round_to(picture.pixels.astype(float), dtype, *picture.depth.value_range))
