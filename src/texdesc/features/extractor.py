"""From images to their feature vectors, for any descriptor: masks, cells, channels and joining."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._engine.blocks import Source
from .._engine.boxes import Box, split
from .._engine.masks import mirror_outside
from .._engine.plan import CellSize, count_cells, empty_grid
from .._engine.threads import check_for_stop, run_all
from .._shared.errors import BAD_INPUT, BadImagesError
from .._shared.labels import as_labels
from .._shared.types import Array
from .._shared.validation import check_image, check_integer, finite_range, one_or_more
from ..descriptors import Descriptor, Function, Joined, as_descriptor
from ..descriptors.composite import WholeImage
from ..io.picture import Picture, as_rgb, without_alpha
from ..io.sources import blaming, load, source_name, with_masks

Masks = Sequence[Array | None] | None

#: Images of one size are described together, up to so many pixels, which spreads the cost of each call.
STACK_PIXELS = 2**18

_PLAIN_TYPES = frozenset([str, int, float, type(None)])


def check_cell_size(cell_size: Any) -> CellSize | None:
    if cell_size is None:
        return None
    sides = [check_integer(side, "cell_size", 1) for side in one_or_more(cell_size, "cell_size", 2)]
    return sides[0], sides[-1]


class Extractor:
    """A descriptor and the options of `describe`, checked once and then applied to any number of images."""

    def __init__(self, descriptor: Descriptor, cell_size: Any = None, channel_axis: int | None = None) -> None:
        self.descriptor, self.members = descriptor, descriptor.members
        self.cell_size = check_cell_size(cell_size)
        self.channel_axis = None if channel_axis is None else check_integer(channel_axis, "channel_axis", -3, 2)
        #: Whether one member needs the colours, while the others get the image in grey.
        self.keeps_colour = channel_axis is None and any(member.needs_colour for member in self.members)
        self.nanoseconds_a_pixel = sum(member.nanoseconds_a_pixel for member in self.members)

    def fitted(
        self, images: Iterable[Any], labels: Any, masks: Iterable[Any] | None = None, *, skip_bad: bool = False
    ) -> "Extractor":
        """A copy whose descriptor has learnt afresh from these images, read as they would be to describe them."""
        learner = next((member for member in self.members if member.learns), self.members[0])
        samples, errors, position = {}, {}, -1
        for position, (source, mask) in enumerate(with_masks(images, masks)):
            try:
                with blaming(source_name(source, position)):
                    picture = source if isinstance(source, Picture) else load(source, mask, self.channel_axis)
                    pixels = self.checked_pixels(picture)
                    samples[position] = self.as_seen_by(learner, pixels[None], [picture.mask])[0], picture.mask
            except BAD_INPUT as error:
                errors[position] = error
        if errors and not (skip_bad and samples):
            raise BadImagesError(errors, position + 1, None)
        classes = None if labels is None else as_labels(labels, "labels", position + 1)[list(samples)]
        good, regions = ([sample[i] for sample in samples.values()] for i in range(2))
        return Extractor(
            self.descriptor.unfitted().fit(good, classes, masks=regions), self.cell_size, self.channel_axis
        )

    def checked_pixels(self, picture: Picture) -> Array:
        """As `pixels_of`, but it raises now what describing would raise."""
        image = self.pixels_of(picture)
        if image.dtype.kind == "f":
            finite_range(image if picture.mask is None else image[picture.mask], "image")
        self.check_size(picture)
        return image

    def check_size(self, picture: Picture) -> None:
        for member in self.members:
            if picture.mask is None and not isinstance(member, WholeImage):
                member.plan.check_interior(picture.pixels.shape[:2])

    def pixels_of(self, picture: Picture) -> Array:
        """The image to describe: grey, or with its channels last."""
        if self.keeps_colour:
            return picture.pixels
        if not picture.is_decoded:
            return picture.pixels if self.channel_axis is not None else check_image(picture.pixels)
        return picture.in_grey(self._repair_colour) if self.channel_axis is None else picture.in_colour()

    def _repair_colour(self, rgb: Array, mask: Array | None) -> Array:
        for member in self.members:
            if type(member).repair_colour is not Descriptor.repair_colour:
                rgb = member.repair_colour(rgb if mask is None else mirror_outside(rgb, mask))
        return rgb

    def of_picture(self, picture: Picture) -> Array:
        return self.of_stack(self.pixels_of(picture)[None], None if picture.mask is None else [picture.mask])[0]

    def of_stack(self, images: Array, masks: Masks = None) -> Array:
        """The features of each image of a stack, which has its channels last if it has any."""
        grids = [self._of_member(member, self.as_seen_by(member, images, masks), masks) for member in self.members]
        grid = self.join(grids, self.descriptor)
        return grid if self.cell_size else grid[:, 0, 0]

    def as_seen_by(self, member: Descriptor, images: Array, masks: Masks = None) -> Array:
        """The stack, made grey if it has kept its colours only for another member."""
        if images.ndim == 3 or not self.keeps_colour or member.needs_colour:
            return images
        pairs = zip(images, masks or [None] * len(images), strict=True)
        pictures = (Picture(as_rgb(without_alpha(image)), mask, is_rgb=True) for image, mask in pairs)
        return np.array([picture.in_grey(self._repair_colour) for picture in pictures])

    @staticmethod
    def join(grids: list[Any], descriptor: Descriptor) -> Any:
        """Members' or channels' features, one after another. Histograms keep their sum."""
        if len(grids) == 1:
            return grids[0]
        joined = np.concatenate(grids, axis=-1)
        return joined / len(grids) if descriptor.metric == "chi2" else joined

    def share_of(self, member: Descriptor, n_channels: int) -> float:
        """What `join` multiplies one channel's features of a member by, in all."""
        of_channel = 1 / n_channels if member.metric == "chi2" else 1
        return of_channel / (len(self.members) if self.descriptor.metric == "chi2" else 1)

    def _of_member(self, member: Descriptor, images: Array, masks: Masks) -> Array:
        member.check_fitted()
        if images.ndim == 4 and not member.sees_colour:
            return self.join([self._of_member(member, images[..., k], masks) for k in range(images.shape[-1])], member)
        if self.cell_size and member.isolates_cells:
            regions = masks or [None] * len(images)
            return np.stack(
                [_isolated_cells(member, *pair, self.cell_size) for pair in zip(images, regions, strict=True)]
            )
        return _pooled(member, images, masks, self.cell_size)

    def feature_names(self, n_features: int, n_channels: int | None = None) -> list[str]:
        """A name for each feature of one cell's vector, which is this long.

        Without `n_channels`, it follows from the length, or beside a function is taken to be 3.
        """
        is_function = [isinstance(member, Function) for member in self.members]
        # One function's length follows from the others.
        inferred = is_function.index(True) if any(is_function) else None
        names = [[] if i == inferred else member.feature_names() for i, member in enumerate(self.members)]
        if self.channel_axis is not None:
            apart = [i for i, member in enumerate(self.members) if not member.sees_colour]
            channels = range(n_channels or (3 if len(apart) < len(names) else n_features // sum(map(len, names))))
            for i in apart:
                names[i] = [f"{name}_c{channel}" for channel in channels for name in names[i]]
        if inferred is not None:
            names[inferred] = self.members[inferred].feature_names(n_features - sum(map(len, names)))  # type: ignore[call-arg]
        return self.descriptor.join_names(names) if isinstance(self.descriptor, Joined) else names[0]


def _pooled(descriptor: Descriptor, images: Array, masks: Masks, cell_size: CellSize | None) -> Array:
    if isinstance(descriptor, WholeImage):
        pairs = zip(images, masks or [None] * len(images), strict=True)
        return stacked([descriptor.apply(*pair) for pair in pairs], descriptor.name)[:, None, None]
    grids = [descriptor.plan.describe(source, cell_size) for source in _sources(descriptor, images, masks, cell_size)]
    return grids[0] if len(grids) == 1 else np.concatenate(grids)


def _sources(descriptor: Descriptor, images: Array, masks: Masks, cell_size: CellSize | None) -> Iterator[Source]:
    """The images as blocks are cut from them: in one stack if they can be, and otherwise one by one."""
    if masks is not None:
        for image, mask in zip(images, masks, strict=True):
            if mask is None:
                yield from _sources(descriptor, image[None], None, cell_size)
            else:
                yield descriptor.source_of(image, mask, is_cropped=cell_size is None)
        return
    if cell_size is None:
        descriptor.plan.check_interior(images.shape[1:])
    yield from as_sources(descriptor, images, bordered=cell_size is None)


def as_sources(
    descriptor: Descriptor, images: Array, masks: Array | None = None, *, bordered: bool = False
) -> list[Source]:
    """A stack in the descriptor's pixels, or its images one by one if they narrow to different dtypes."""
    if images.dtype == np.uint8:
        return [Source.whole(*descriptor.as_pixels(images), masks, bordered=bordered)]
    converted = [descriptor.as_pixels(image) for image in images]
    if len(converted) > 1 and len({(values.dtype, tie) for values, tie in converted}) == 1:
        return [Source.whole(np.stack([values for values, _ in converted]), converted[0].tie, masks, bordered=bordered)]
    return [
        Source.whole(values[None], tie, None if masks is None else masks[i : i + 1], bordered=bordered)
        for i, (values, tie) in enumerate(converted)
    ]


def stacked(vectors: list[Array], name: str) -> Array:
    if len(lengths := {len(vector) for vector in vectors}) > 1:
        raise ValueError(f"{name} gives {min(lengths)} features for one image, and {max(lengths)} for another.")
    return np.stack(vectors)


def _isolated_cells(descriptor: Descriptor, image: Array, mask: Array | None, cell_size: CellSize) -> Array:
    """Describe each cell as an image of its own. One that lies wholly outside the mask is all zeros."""
    n_rows, n_columns = count_cells(image.shape, cell_size)
    if not isinstance(descriptor, Function):
        empty_grid(0, (n_rows, n_columns), len(descriptor.feature_names()))  # Refuse too many before the work.
    if mask is None and not isinstance(descriptor, WholeImage) and descriptor.plan.border:
        mask = np.ones(image.shape[:2], bool)  # Cells leave out no border.
    cells = split(Box(0, 0, n_rows * cell_size[0], n_columns * cell_size[1]), cell_size)
    positions = [i for i, cell in enumerate(cells) if mask is None or mask[cell.slices].any()]
    a_stack = max(STACK_PIXELS // (cell_size[0] * cell_size[1]), 1)

    def describe_cells(start: int) -> Array:
        check_for_stop()
        chosen = [cells[i].slices for i in positions[start : start + a_stack]]
        regions = None if mask is None else [mask[cell] for cell in chosen]
        return _pooled(descriptor, np.stack([image[cell] for cell in chosen]), regions, None)[:, 0, 0]

    nanoseconds = descriptor.nanoseconds_a_pixel * image.size
    vectors = [
        each for some in run_all(describe_cells, range(0, len(positions), a_stack), nanoseconds) for each in some
    ]
    grid = np.zeros((len(cells), len(vectors[0]) if vectors else len(descriptor.feature_names())))
    if vectors:
        grid[positions] = stacked(vectors, descriptor.name)
    return grid.reshape(n_rows, n_columns, -1)


def make_extractor(
    descriptor: Any, params: dict[str, Any], cell_size: Any = None, channel_axis: Any = None
) -> Extractor:
    """An extractor, remembered if its arguments are plain, since checking them takes as long as a small image."""
    if _PLAIN_TYPES.issuperset(map(type, (descriptor, cell_size, channel_axis, *params.values()))):
        return _remembered(descriptor, cell_size, channel_axis, **params)
    return Extractor(as_descriptor(descriptor, **params), cell_size, channel_axis)


@functools.lru_cache(maxsize=64)
def _remembered(name: str, cell_size: Any, channel_axis: Any, /, **params: Any) -> Extractor:
    return Extractor(as_descriptor(name, **params), cell_size, channel_axis)
