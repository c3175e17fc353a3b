"""A descriptor with the options of `describe`, and the way from pictures to their feature vectors."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from .._engine import threads
from .._engine.plan import CellSize, check_grid, shape_of_grid
from .._shared.labels import as_labels
from .._shared.types import Array
from .._shared.validation import check_integer, finite_range
from ..descriptors import Descriptor, as_descriptor
from ..descriptors.registry import remembered
from ..io.batches import Item, map_images, read_item
from ..io.depth import CommonDepth
from ..io.picture import Picture
from .names import name_runs
from .stacks import Masks, check_cell_size, concatenated, count_in_stack, describe_stack
from .views import View, count_shares, join, views_of

_PLAIN_TYPES = frozenset([str, int, float, type(None)])
_IMAGES_FOR_DEPTH = 64


@dataclasses.dataclass
class Extractor:
    """They are checked once, and then applied to any number of images."""

    descriptor: Descriptor
    cell_size: CellSize | None = None
    channel_axis: int | None = None  # Of arrays.
    by_channel: bool = False  # Whether each channel is described, as it always is with a `channel_axis`.
    depth: CommonDepth | None = None  # That of the training images, if a member needs their white.

    def __post_init__(self) -> None:
        self.members, self.cell_size = self.descriptor.members, check_cell_size(self.cell_size)
        if self.channel_axis is not None:
            self.channel_axis, self.by_channel = check_integer(self.channel_axis, "channel_axis", -3, 2), True
        self.needs_white = any(member.needs_white for member in self.members)
        self.keeps_color = self.by_channel or any(member.needs_color for member in self.members)
        #: Whether each member sees a grey array as it is.
        self.is_plain = not (self.keeps_color or self.needs_white or self.cell_size)
        self._divisors = [count_shares(self.descriptor, len(self.members))] * len(self.members)

    # Reading and fitting

    def read(self, item: Item) -> Picture:
        picture = read_item(item, self.channel_axis)
        return picture.with_depth(self.depth, must_know=True) if self.depth and self.needs_white else picture

    def check(self, picture: Picture) -> Picture:
        """Raise now what describing the picture would raise."""
        if not self.keeps_color:
            picture.check_has_grey()
        if picture.pixels.dtype.kind == "f":
            finite_range(picture.pixels if picture.mask is None else picture.pixels[picture.mask], "image")
        self.check_size(picture)
        return picture

    def check_size(self, picture: Picture) -> None:
        for member in self.members:
            if picture.mask is None and member.border:
                member.plan.check_interior(picture.pixels.shape[:2])

    def with_depth_of(self, items: Sequence[Item]) -> "Extractor":
        """A copy that has fixed its white by these images, if it needs one."""

        def depth_of(item: Item) -> tuple[Any, Any]:
            picture = read_item(item, self.channel_axis)
            return picture.pixels.dtype, picture.depth

        spread = items[:: len(items) // _IMAGES_FOR_DEPTH + 1] if self.needs_white else []
        depths = map_images(depth_of, spread).results
        return dataclasses.replace(self, depth=CommonDepth.of(depths) if depths else None)

    def fitted(self, items: Sequence[Item], labels: Any, *, skip_bad: bool = False) -> "Extractor":
        """A copy whose descriptor has learnt afresh from these images, as it will see them. Each has a label."""
        learner = next(member for member in self.members if member.learns)

        def as_seen(item: Item) -> Picture:
            picture = self.check(self.read(item))
            if self.by_channel:
                return picture.with_channels()
            return picture._replace(pixels=next(each.pixels for each in self.views(picture) if each.member is learner))

        outcome = map_images(as_seen, items)
        if not (skip_bad and outcome.runs):
            outcome.deliver(None)
        if not outcome.runs:
            raise ValueError("images is empty, so there is nothing to learn from.")
        is_good = [position not in outcome.errors for position, _, _ in items]
        classes = None if labels is None else as_labels(labels, "labels", len(items))[is_good]
        return dataclasses.replace(self, descriptor=self.descriptor.unfitted().fit_pictures(outcome.results, classes))

    # Describing

    def views(self, picture: Picture) -> list[View]:
        return views_of(picture, self.descriptor, self.by_channel)

    def describe(self, picture: Picture) -> Array:
        if self.is_plain and picture.pixels.ndim == 2:
            return self._describe_plain(picture.pixels[None], [picture.mask])[0]
        return self.describe_together([picture])[0]

    def _describe_plain(self, stack: Array, masks: Masks = None) -> Array:
        return join([describe_stack(member, stack, masks) for member in self.members], self._divisors)

    def describe_together(self, pictures: Sequence[Picture]) -> Array:
        """A row for each picture. They must have the same number of channels and cells."""
        views, masks = list(map(self.views, pictures)), [picture.mask for picture in pictures]
        if self.cell_size:
            n_features = sum(each.member.n_features for each in views[0] if each.member.has_fixed_length)
            for picture in pictures:
                check_grid(shape_of_grid(picture.pixels.shape, self.cell_size), n_features, "cell_size", "describe")
        runs = [self._describe_views(column, masks) for column in zip(*views, strict=True)]
        return join(runs, [view.divisor for view in views[0]])

    def _describe_views(self, views: Sequence[View], masks: Sequence[Array | None]) -> Array:
        """One view of each picture. Neighbours that are alike go through the kernels as a stack."""
        runs = []
        kinds = [(view.pixels.shape, view.pixels.dtype, view.member) for view in views]
        for (shape, _, member), group in itertools.groupby(range(len(views)), kinds.__getitem__):
            alike, step = list(group), count_in_stack(shape)
            for chosen in (alike[start : start + step] for start in range(0, len(alike), step)):
                threads.check_for_stop()
                stack = (
                    views[chosen[0]].pixels[None] if len(chosen) == 1 else np.array([views[i].pixels for i in chosen])
                )
                runs.append(describe_stack(member, stack, [masks[i] for i in chosen], self.cell_size))
        return concatenated(runs)

    def _describe_bytes(self, chunk: list[Item]) -> Array | None:
        """The short way for many small 8-bit arrays of one shape, which need no checks. None if they are not."""
        first, has_fields = chunk[0][1], all(member.has_fields for member in self.members)
        if not (self.is_plain and has_fields and type(first) is np.ndarray and first.ndim == 2 and first.size):
            return None
        shape, dtype, step = first.shape, np.dtype(np.uint8), count_in_stack(first.shape)
        images = [
            image
            for _, image, mask in chunk
            if mask is None and type(image) is np.ndarray and image.shape == shape and image.dtype is dtype
        ]
        if step == 1 or len(images) < len(chunk):
            return None
        return concatenated([self._describe_plain(np.array(images[i : i + step])) for i in range(0, len(images), step)])

    def describe_batch(
        self,
        items: Iterable[Item],
        *,
        progress: bool = False,
        executor: Executor | None = None,
        workers: int | None = None,
    ) -> Array:
        """As `describe_many`."""
        self.descriptor.check_fitted()
        with threads.limit(workers):
            options: Any = {
                "progress": progress,
                "executor": executor,
                "n_workers": workers and threads.count_threads(),
            }
            outcome = map_images(self.read, items, self.describe_together, shortcut=self._describe_bytes, **options)
        if not outcome.n_images:
            return np.empty((0, len(self.descriptor.feature_names())))
        runs = [run for _, run in outcome.runs] or [np.empty((0, 0))]
        for name, run in outcome.runs:
            if run.shape[1:] != runs[0].shape[1:]:
                raise ValueError(
                    f"{name} gives features of shape {run.shape[1:]}, but the first image gives "
                    f"{runs[0].shape[1:]}. All must have the same number of channels and cells."
                )
        return outcome.deliver(concatenated(runs))

    # Naming

    def count_channels(self, n_features: int) -> int:
        """Those that give a vector of this length. Beside a function, they are taken to be 3."""
        if not all(member.has_fixed_length for member in self.members):
            return 3
        lengths = [(member.n_features, member.sees_color) for member in self.members]
        a_channel = sum(length for length, sees_color in lengths if not sees_color)
        return (
            (n_features - sum(length for length, sees_color in lengths if sees_color)) // a_channel if a_channel else 3
        )

    def name_runs(self, n_features: int, n_channels: int | None = None) -> list[tuple[Descriptor, list[str]]]:
        """The member of each view, and a name for each of its features, in one cell's vector of this length."""
        channels = [f"_c{k}" for k in range(n_channels or self.count_channels(n_features))] if self.by_channel else [""]
        return name_runs(self.descriptor, lambda member: [""] if member.sees_color else channels, n_features)

    def feature_names(self, n_features: int, n_channels: int | None = None) -> list[str]:
        return [name for _, names in self.name_runs(n_features, n_channels) for name in names]


def make_extractor(
    descriptor: Any, params: dict[str, Any], cell_size: Any = None, channel_axis: Any = None
) -> Extractor:
    """An extractor, remembered if its arguments are plain, since checking them takes as long as a small image."""
    if _PLAIN_TYPES.issuperset(map(type, (descriptor, cell_size, channel_axis, *params.values()))):
        return remembered(_new_extractor, descriptor, cell_size, channel_axis, **params)
    return _new_extractor(descriptor, cell_size, channel_axis, **params)


def _new_extractor(descriptor: Any, cell_size: Any, channel_axis: Any, /, **params: Any) -> Extractor:
    chosen = as_descriptor(descriptor, **params)
    chosen.check_fitted()
    return Extractor(chosen, cell_size, channel_axis)
