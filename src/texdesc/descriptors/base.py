"""What a descriptor must say about itself. The engine then gives it masks, cells, colour, batches and Dask."""

import copy
import dataclasses
import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .._engine.blocks import BLOCK_SHAPE, Block, Source
from .._engine.boxes import Box
from .._engine.fields import Field, Part
from .._engine.masks import bounding_box, cut_region
from .._engine.pixels import Contents, Pixels, as_pixels
from .._engine.plan import Plan, Survey
from .._engine.windows import Windows, pool_windows
from .._shared.labels import as_labels, refuse_missing
from .._shared.types import Array, PathLike
from .._shared.validation import check_flag
from ..io.archives import write_archive
from ..io.batches import Batch, Item, map_images, read_item
from ..io.picture import Picture
from .saving import to_arrays


@dataclasses.dataclass
class Descriptor:
    """A descriptor with its parameters, and with what it has learnt, if anything.

    A subclass is a dataclass whose fields are its parameters. They are kept as given, and attributes that `learn`
    sets end in an underscore. :doc:`/extending` shows how to write one.

    Attributes
    ----------
    name : str
    metric : {"chi2", "hellinger", "euclidean", "seuclidean"}
        How its vectors are compared.
    revision : int
        It goes up whenever a release changes the vectors of ordinary images, so that old and new never mix.
    halo : int
        How far from a pixel its fields and surveys look.
    learns : bool
        Whether it must be fitted.
    pools : bool
        Whether its features follow from its sums, so that overlapping windows can share their work.
    isolates_cells : bool
        Whether each cell is described as an image of its own, and not pooled from the whole image's fields.
    mirrors_edges : bool
        Whether it sees the mirror image beyond an edge, as `Block.padded` gives by default. Then regions of different
        sizes can share a stack.
    has_fields : bool
        Whether it works on blocks. If not, its `apply` gets each image in one piece.
    has_fixed_length : bool
        Whether its length is known without an image.
    sees_color : bool
        Whether it takes all the channels at once, where they are kept.
    needs_color : bool
        Whether it gets them even where the others get grey.
    needs_white : bool
        Whether its parameter `white` is left for each image, or for a model, to fill in.
    repairs : bool
        Whether it repairs an image. The channels of a colour image are then repaired before they are made grey.
    runs_user_code : bool
        Whether it hands images to a user's function, which may rely on their dtype.
    spans_volumes : bool
        Whether it describes a volume as a whole, and not by planes.
    block_shape : (int, int)
        The largest block that it takes.
    nanoseconds_a_pixel : float
        Roughly what it costs, which decides when threads pay.
    """

    # Without annotations, these are no fields of the dataclass.
    name = ""
    metric = "chi2"
    revision = 1
    learns = False
    pools = True
    isolates_cells = False
    mirrors_edges = True
    has_fields = True
    has_fixed_length = True
    sees_color = False
    needs_color = False
    repairs = False
    runs_user_code = False
    spans_volumes = False
    block_shape = BLOCK_SHAPE
    nanoseconds_a_pixel = 10.0

    _join: ClassVar[Callable[..., Any]]  # `Joined`, which is built on this class, and so enters itself.

    # What a subclass says

    @property
    def halo(self) -> int:
        return 0

    @property
    def needs_white(self) -> bool:
        return False

    def check(self) -> None:
        """Raise an error if a parameter is wrong."""

    def parts(self) -> list[Part]:
        """List the parts of the sums, in the order of the fields.

        Returns
        -------
        parts : list of Part
        """
        raise NotImplementedError(f"{type(self).__name__} must define parts and fields.")

    def parts_given(self, known: dict[str, Any]) -> list[Part] | None:
        """List other parts, if their sizes depend on what the surveys found."""
        return None

    def surveys(self) -> Sequence[Survey]:
        """List the passes over the whole image that come first.

        Each is a function from a block to its shares of some statistics, by name. Later passes find the merged
        statistics in `block.known`.

        Returns
        -------
        surveys : sequence of callable
        """
        return ()

    def fields(self, block: Block) -> Iterable[Field]:
        """Give a block's `Codes` or `Values` for each part.

        Parameters
        ----------
        block : Block

        Returns
        -------
        fields : iterable of Codes or Values
        """
        raise NotImplementedError(f"{type(self).__name__} must define parts and fields.")

    def features(self, sums: Array, known: dict[str, Any]) -> Array:
        """Turn sums into features, on the last axis. By default each part is normalised, and all sum to 1.

        Parameters
        ----------
        sums : (..., n_sums) ndarray
            Those of all the parts, one after another.
        known : dict
            What the surveys have found.

        Returns
        -------
        features : (..., n_features) ndarray
        """
        return self.plan.layout.normalised(sums)

    def feature_names(self) -> list[str]:
        """Name each feature. By default the names are those of the parts and their bins.

        Returns
        -------
        names : list of str
        """
        return name_bins(self.name, self.parts())

    def learn(self, images: Iterator[tuple[Array, Array | None]], labels: Array | None) -> None:
        """Learn from grey images, each with its mask or None, and from their labels if there are any.

        Parameters
        ----------
        images : iterator of (ndarray, ndarray or None)
        labels : ndarray or None
        """

    def learnt_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """Give the shape that each learnt array must have in a saved file. None is any length.

        Returns
        -------
        shapes : dict of tuple
        """
        return {}

    def as_pixels(self, image: Array, whole: Contents | None = None) -> Pixels:
        """Convert an image for the blocks. By default its gain and offset may change, which keeps it narrow.

        Parameters
        ----------
        image : ndarray
        whole : tuple, optional
            If the image is a Dask chunk, the range of all of its values.

        Returns
        -------
        values : ndarray
            In uint8, uint16, float32 or float64.
        tie : float
            The relative difference within which two values count as equal.
        """
        return as_pixels(image, whole=whole)

    def apply(self, image: Array, mask: Array | None) -> Array:
        """Give the vector of a whole image, if it has no fields.

        Parameters
        ----------
        image : ndarray
        mask : ndarray of bool or None

        Returns
        -------
        features : (n_features,) ndarray
        """
        raise NotImplementedError

    def mark_undefined(self, features: Array) -> None:
        """Put NaN in those rows of a table of features that stand for nothing."""

    def for_windows(self) -> "Descriptor":
        """Give the descriptor that surveys an image whose statistics will serve many windows. By default, itself."""
        return self

    def slide(self, blocks: list[Block], windows: Windows, cells: Box, out: Array) -> None:
        """Write the features of a rectangle of windows to a zeroed `out`. The blocks hold all of their pixels."""
        pool_windows(self.plan, blocks, windows, cells, out)

    # What every descriptor then has

    def fit(
        self,
        images: Iterable[Any],
        labels: Any = None,
        *,
        masks: Iterable[Any] | None = None,
        channel_axis: int | None = None,
    ) -> Self:
        """Learn from training images, if this descriptor learns.

        Parameters
        ----------
        images : iterable of array_like, path or PIL.Image.Image
            Colour is made grey, as in `describe`.
        labels : sequence, optional
            The class of each.
        masks : iterable of array_like, path or None, optional
            The region to learn from in each.
        channel_axis : int, optional
            Keep the channels, as in `describe`. Each then counts as an image, unless the descriptor takes them at once.

        Returns
        -------
        self : Descriptor
        """

        def read(item: Item) -> Picture:
            picture = read_item(item, channel_axis)
            if channel_axis is not None:
                return picture.with_channels()
            return picture.in_grey() if picture.is_rgb else picture

        if not self.learns:
            return self
        if not (pictures := map_images(read, Batch(images, masks, channel_axis)).all_results()):
            raise ValueError("images is empty, so there is nothing to learn from.")
        return self.fit_pictures(
            pictures, None if labels is None else refuse_missing(as_labels(labels, "labels", len(pictures)), "labels")
        )

    def fit_pictures(self, pictures: Sequence[Picture], classes: Array | None) -> Self:
        samples, owners = [], []
        for owner, picture in enumerate(pictures):
            images = [picture.pixels] if self.sees_color else np.moveaxis(np.atleast_3d(picture.pixels), -1, 0)
            samples += [(image, picture.mask) for image in images]
            owners += [owner] * len(images)
        self.set_params().learn(iter(samples), None if classes is None else classes[owners])
        return self

    @property
    def learnt(self) -> dict[str, Any]:
        """What it has learnt, by attribute."""
        return {key: value for key, value in vars(self).items() if key.endswith("_")}

    def check_fitted(self) -> None:
        if self.learns and not self.learnt:
            raise ValueError(
                f"{self.name!r} learns from training images, and must be fitted first. Pass "
                f"texdesc.descriptors.{type(self).__name__}().fit(images, labels) in place of its name, "
                "or use TextureFeatures, evaluate or a Gallery, which fit it."
            )

    def save(self, path: PathLike) -> None:
        """Write the descriptor and what it has learnt to an ``.npz`` file, for `texdesc.load_model`.

        Parameters
        ----------
        path : path
            The file to write.
        """
        self.check_fitted()
        write_archive(path, "descriptor", to_arrays(self))

    @property
    def members(self) -> list["Descriptor"]:
        """The descriptors that it joins: itself alone, unless it is `Joined`."""
        return [self]

    @property
    def named_members(self) -> dict[str, "Descriptor"]:
        """The members, by names that differ even where one is repeated."""
        return dict(zip(distinct(member.name for member in self.members), self.members, strict=True))

    @property
    def changed_params(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        params = self.get_params().items()
        return {key: value for key, value in params if repr(value) != repr(getattr(type(self), key, None))}

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter in one spelling, so that descriptors that compute the same have equal `params`."""
        return self.get_params()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters as they were given, as scikit-learn expects.

        Parameters
        ----------
        deep : bool, optional
            Include those of the members of a joined descriptor.

        Returns
        -------
        params : dict
        """
        return {key: getattr(self, key) for key in parameter_names(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, and forget what was learnt.

        Parameters
        ----------
        **params
            The new values.

        Returns
        -------
        self : Descriptor
        """
        check_parameter_names(self.name, params, self.get_params())
        for key in self.learnt:
            delattr(self, key)
        for key, value in params.items():
            setattr(self, key, value)
        self.__post_init__()
        return self

    def unfitted(self) -> Self:
        """Make a copy that has learnt nothing.

        Returns
        -------
        descriptor : Descriptor
        """
        return copy.copy(self).set_params()

    @functools.cached_property
    def plan(self) -> Plan:
        self.check()
        return Plan(self)

    @functools.cached_property
    def n_features(self) -> int:
        return len(self.feature_names())

    @property
    def border(self) -> int:
        """The pixels that it leaves out at the edge of an image that has no mask."""
        return self.plan.border

    def with_white(self, white: float) -> Self:
        """Make a copy for images with this white, if it needs one."""
        if not self.needs_white:
            return self
        if (bound := self._with_latest_white.get(white)) is None:
            bound = copy.copy(self)
            vars(bound)["white"] = white  # Setting the attribute would discard what the copy has derived.
            self._with_latest_white.clear()
            self._with_latest_white[white] = bound
        return bound

    @functools.cached_property
    def _with_latest_white(self) -> dict[float, Self]:
        """The images of a batch mostly have one white, and a new copy must make its plan again."""
        return {}

    def source_of(self, image: Array, mask: Array | None = None, *, is_cropped: bool = True) -> Source:
        """A whole grey image as blocks are cut from it. With a mask, it is mirrored outside, and by default cropped."""
        if mask is None:
            pixels, tie = self.as_pixels(image)
            return Source.whole(pixels[None], tie, bordered=is_cropped)
        box = bounding_box(mask) if is_cropped else Box(0, 0, *mask.shape)
        stack, masks = cut_region(image, mask, box, None if self.isolates_cells else self.halo)
        pixels, tie = self.as_pixels(stack[0])
        return Source.whole(pixels[None], tie, masks)

    def sample(
        self, image: Array, mask: Array | None, vectors: Callable[[Block], Array], count: int, rng: np.random.Generator
    ) -> Array:
        """About `count` columns of `vectors(block)`, which has one for each pixel, from pixels that would count."""
        source = self.source_of(image, mask)
        if mask is None:
            self.plan.check_interior(image.shape)
        blocks = self.plan.surveyed_blocks(source)
        candidates = [np.flatnonzero(block.counted(self.plan.border)) for block in blocks]
        share = min(count / sum(map(len, candidates)), 1)
        chosen = [rng.choice(each, math.ceil(share * len(each)), replace=False) for each in candidates]
        return np.concatenate([vectors(block)[:, each] for block, each in zip(blocks, chosen, strict=True)], axis=1)

    def __post_init__(self) -> None:
        for key in flag_names(type(self)):
            check_flag(getattr(self, key), key)
        self.check()

    def __add__(self, other: Any) -> "Descriptor":
        return Descriptor._join([self, other])

    def __setattr__(self, key: str, value: Any) -> None:
        # Whatever was derived from the old value goes with it.
        for derived in _cached_names(type(self)):
            self.__dict__.pop(derived, None)
        object.__setattr__(self, key, value)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in _cached_names(type(self))}


def _cached_names(kind: type) -> list[str]:
    return [
        key for each in kind.__mro__ for key, value in vars(each).items() if type(value) is functools.cached_property
    ]


def parameter_names(kind: type) -> list[str]:
    return list(inspect.signature(kind).parameters)


def flag_names(kind: Any) -> list[str]:
    """The parameters that are True or False."""
    return [field.name for field in dataclasses.fields(kind) if isinstance(field.default, bool)]


def check_parameter_names(name: str, params: Iterable[str], known: Iterable[str]) -> None:
    for key in params:
        if key not in known:
            raise TypeError(f"The descriptor {name!r} has no parameter {key!r}. It takes {', '.join(known) or 'none'}.")


def name_bins(prefix: str, parts: Iterable[Part]) -> list[str]:
    """A name for each bin, such as ``clbp_r1_sign3_magnitude4_center1``."""
    parts, names = list(parts), []
    for part, part_name in zip(parts, distinct(part.name for part in parts), strict=True):
        start = "_".join(filter(None, (prefix, part_name)))
        bins = itertools.product(*([f"{axis}{code}" for code in range(size)] for axis, size in part.axes.items()))
        names += ["_".join((start, *codes)) for codes in bins]
    return names


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` and so on after the repeats."""
    names = list(names)
    return [f"{name}_{n + 1}" if (n := names[:i].count(name)) else name for i, name in enumerate(names)]


def relabelled(names: list[str], member: Descriptor, label: str) -> list[str]:
    """A member's names for its features, under its label in `named_members`."""
    return names if label == member.name else [label + name.removeprefix(member.name) for name in names]
