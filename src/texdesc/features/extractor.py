"""From images to their feature vectors, for any descriptor: masks, cells, channels and joining."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._engine.blocks import Source
from .._engine.boxes import Box, split
from .._engine.masks import bounding_box
from .._engine.plan import CellSize, check_grid, shape_of_grid
from .._engine.threads import run_all
from .._shared.errors import BAD_INPUT, BadImagesError
from .._shared.labels import as_labels
from .._shared.types import Array
from .._shared.validation import check_image, check_integer, finite_range, one_or_more
from ..descriptors import Descriptor, Function, as_descriptor
from ..descriptors.composite import WholeImage, mirrored_crop
from ..descriptors.registry import remembered
from ..io.picture import Picture, as_rgb, without_alpha
from ..io.sources import blaming, load, source_name, with_masks
from .names import name_features

Masks = Sequence[Array | None] | None

# Images of one size are described together, which spreads the cost of each call.
_STACK_PIXELS = 2**18
_MOST_IN_A_STACK = 128  # Each has its halo and its sums, which may be far larger than it is.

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
        self._repairers = [each for each in self.members if type(each).repair_colour is not Descriptor.repair_colour]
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
        good, regions = [image for image, _ in samples.values()], [mask for _, mask in samples.values()]
        fitted = self.descriptor.unfitted().fit(good, classes, masks=regions)
        return Extractor(fitted, self.cell_size, self.channel_axis)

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
        return self._in_grey(picture) if self.channel_axis is None else picture.in_colour()

    def repairs_colour_of(self, picture: Picture) -> bool:
        """Whether making the picture grey looks beyond each pixel."""
        is_made_grey = self.keeps_colour or (picture.is_decoded and self.channel_axis is None)
        return bool(self._repairers) and is_made_grey and picture.pixels.shape[2:] > (1,)

    def _in_grey(self, picture: Picture) -> Array:
        """The grey form of a picture in colour, or of a decoded one. No colour outside its mask reaches into that."""
        if picture.mask is None or picture.pixels.shape[-1] == 1:
            return _as_decoded(picture).in_grey(self._repair_colour)
        grey, box = _as_decoded(picture).in_grey(), bounding_box(picture.mask).slices
        region, inside = mirrored_crop(picture.pixels, picture.mask)
        np.copyto(grey[box], self._in_grey(picture._replace(pixels=region, mask=None)), where=inside)
        return grey

    def _repair_colour(self, rgb: Array) -> Array:
        for member in self._repairers:
            rgb = member.repair_colour(rgb)
        return rgb

    def of_picture(self, picture: Picture) -> Array:
        return self.of_stack(self.pixels_of(picture)[None], None if picture.mask is None else [picture.mask])[0]

    def of_stack(self, images: Array, masks: Masks = None) -> Array:
        """The features of each image of a stack, which has its channels last if it has any."""
        self.descriptor.check_fitted()
        if self.cell_size:
            n_features = self.count_features(images.shape[-1] if images.ndim == 4 and not self.keeps_colour else 1)
            check_grid(shape_of_grid(images.shape[1:3], self.cell_size), n_features, "cell_size", "describe")
        grids = [self._of_member(member, self.as_seen_by(member, images, masks), masks) for member in self.members]
        grid = self.join(grids, self.descriptor)
        return grid if self.cell_size else grid[:, 0, 0]

    def count_features(self, n_channels: int) -> int:
        """The length of a vector, less the parts of any functions, which only a call tells."""
        return sum(length * (1 if member.sees_colour else n_channels) for member, length in self._lengths)

    @functools.cached_property
    def _lengths(self) -> list[tuple[Descriptor, int]]:
        return [(member, len(member.feature_names())) for member in self.members if not isinstance(member, Function)]

    def as_seen_by(self, member: Descriptor, images: Array, masks: Masks = None) -> Array:
        """The stack, made grey if it has kept its colours only for another member."""
        if images.ndim == 3 or not self.keeps_colour or member.needs_colour:
            return images
        return np.array([self._in_grey(Picture(image, mask)) for image, mask in with_masks(images, masks)])

    @staticmethod
    def join(grids: list[Any], descriptor: Descriptor) -> Any:
        """Members' or channels' features, one after another. Histograms keep their sum."""
        if len(grids) == 1:
            return grids[0]
        joined = np.concatenate(grids, axis=-1)
        if descriptor.metric == "chi2":
            joined /= len(grids)
        return joined

    def share_of(self, member: Descriptor, n_channels: int) -> float:
        """What `join` multiplies one channel's features of a member by, in all."""
        of_channel = 1 / n_channels if member.metric == "chi2" else 1
        return of_channel / (len(self.members) if self.descriptor.metric == "chi2" else 1)

    def _of_member(self, member: Descriptor, images: Array, masks: Masks) -> Array:
        if images.ndim == 4 and not member.sees_colour:
            return self.join([self._of_member(member, images[..., k], masks) for k in range(images.shape[-1])], member)
        if self.cell_size and member.isolates_cells:
            return _concatenated([_isolated_cells(member, *pair, self.cell_size) for pair in with_masks(images, masks)])
        return _pooled(member, images, masks, self.cell_size)

    def feature_names(self, n_features: int, n_channels: int | None = None) -> list[str]:
        """A name for each feature of one cell's vector, which is this long.

        Without `n_channels`, it follows from the length, or beside a member that sees colour is taken to be 3.
        """
        if self.channel_axis is None:
            return name_features(self.descriptor, lambda _member: [""], n_features)
        if n_channels is None:
            sees_colour = any(member.sees_colour for member in self.members)
            n_channels = 3 if sees_colour else n_features // len(self.descriptor.feature_names())
        channels = [f"_c{channel}" for channel in range(n_channels)]
        return name_features(self.descriptor, lambda member: [""] if member.sees_colour else channels, n_features)


def _as_decoded(picture: Picture) -> Picture:
    """An array's channels as a file's would be: RGB, without alpha."""
    return picture if picture.is_decoded else Picture(as_rgb(without_alpha(picture.pixels)), is_rgb=True)


def _pooled(descriptor: Descriptor, images: Array, masks: Masks, cell_size: CellSize | None) -> Array:
    if isinstance(descriptor, WholeImage):
        return stacked([descriptor.apply(*pair) for pair in with_masks(images, masks)], descriptor.name)[:, None, None]
    sources = _sources(descriptor, images, masks, cell_size)
    return _concatenated([descriptor.plan.describe(source, cell_size) for source in sources])


def _concatenated(stacks: list[Array]) -> Array:
    return stacks[0] if len(stacks) == 1 else np.concatenate(stacks)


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
    _check_lengths({len(vector) for vector in vectors}, name)
    return np.stack(vectors)


def _check_lengths(lengths: set[int], name: str) -> None:
    if len(lengths) > 1:
        raise ValueError(f"{name} gives {min(lengths)} features for one image, and {max(lengths)} for another.")


def _isolated_cells(descriptor: Descriptor, image: Array, mask: Array | None, cell_size: CellSize) -> Array:
    """Describe each cell as an image of its own, into a stack of one grid. A cell outside the mask is all zeros."""
    n_rows, n_columns = shape_of_grid(image.shape, cell_size)
    if mask is None and not isinstance(descriptor, WholeImage) and descriptor.plan.border:
        mask = np.ones(image.shape[:2], bool)  # Cells leave out no border.
    cells = split(Box(0, 0, n_rows * cell_size[0], n_columns * cell_size[1]), cell_size)
    positions = [i for i, cell in enumerate(cells) if mask is None or mask[cell.slices].any()]
    a_stack = count_in_stack(cell_size)

    def describe_cells(start: int) -> Array:
        chosen = [cells[i].slices for i in positions[start : start + a_stack]]
        regions = None if mask is None else [mask[cell] for cell in chosen]
        return _pooled(descriptor, np.stack([image[cell] for cell in chosen]), regions, None)[:, 0, 0]

    # The first stack tells a function's length.
    head = describe_cells(0) if positions else np.empty((0, len(descriptor.feature_names())))
    check_grid((n_rows, n_columns), head.shape[1], "cell_size", "describe")
    grid = np.zeros((len(cells), head.shape[1]))
    grid[positions[:a_stack]] = head

    def fill(start: int) -> None:
        vectors = describe_cells(start)
        _check_lengths({head.shape[1], vectors.shape[1]}, descriptor.name)
        grid[positions[start : start + a_stack]] = vectors

    run_all(fill, range(a_stack, len(positions), a_stack), descriptor.nanoseconds_a_pixel * image.size)
    return grid.reshape(1, n_rows, n_columns, -1)


def count_in_stack(shape: tuple[int, ...]) -> int:
    """How many images of this shape are described together."""
    return max(min(_STACK_PIXELS // math.prod(shape), _MOST_IN_A_STACK), 1)


def make_extractor(
    descriptor: Any, params: dict[str, Any], cell_size: Any = None, channel_axis: Any = None
) -> Extractor:
    """An extractor, remembered if its arguments are plain, since checking them takes as long as a small image."""
    if _PLAIN_TYPES.issuperset(map(type, (descriptor, cell_size, channel_axis, *params.values()))):
        return remembered(_new_extractor, descriptor, cell_size, channel_axis, **params)
    return _new_extractor(descriptor, cell_size, channel_axis, **params)


def _new_extractor(descriptor: Any, cell_size: Any, channel_axis: Any, /, **params: Any) -> Extractor:
    return Extractor(as_descriptor(descriptor, **params), cell_size, channel_axis)
