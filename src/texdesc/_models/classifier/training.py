"""Reading a training set, describing it and its copies, and dividing it into folds."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._engine.pixels import digest_of
from ..._restoration.repair import Keep
from ..._shared.labels import label_codes
from ..._shared.types import Array
from ...evaluation.splits import join_copies
from ...io.batches import Item, map_images
from ...io.depth import Depth
from ...io.picture import Picture
from ..samples import mirrored, repair_all, repaired
from .blanks import is_blank
from .copies import Augmentation, make_copy
from .experts import Rows
from .vectors import Describer

# Each augmentation changes a third of a class's images, but at least so many, and about so many in all.
_LEAST_COPIES_A_CLASS, _MOST_COPIES = 8, 2000
_N_FOLDS = 5  # scikit-learn's default.
_THIN_THINGS = Keep.FLAT_PARTS | Keep.OUTLIERS | Keep.SPECKS


class TrainingImage(NamedTuple):
    """What is known of a training image before any is described."""

    item: Item
    digest: str
    depth: tuple[np.dtype, Depth]
    has_channels: bool  # Whether it came as an array with channels, which a user's function then expects.
    is_color: bool
    is_blank: bool
    thin_things: Keep  # Those that repair would take out of it.

    @classmethod
    def of(cls, item: Item, describer: Describer) -> "TrainingImage":
        pixels, mask, *_ = sample = describer.read(item)
        has_channels = getattr(item[1], "shape", ())[2:] > (1,)
        return cls(
            item,
            digest_of(pixels, mask),
            (pixels.dtype, sample.depth),
            has_channels,
            pixels.ndim == 3,
            is_blank(sample),
            _thin_things(sample),
        )


def _thin_things(sample: Picture) -> Keep:
    if np.array_equal(repaired(sample).pixels, sample.pixels):
        return Keep.NOTHING
    with_all, found = repaired(sample, _THIN_THINGS).pixels, Keep.NOTHING
    for kind in _THIN_THINGS:
        if not np.array_equal(repaired(sample, _THIN_THINGS ^ kind).pixels, with_all):
            found |= kind
    return found


def shown_by_a_class(thin_things: Sequence[Keep], classes: Array) -> Keep:
    """What most images of some class show, such as pores or cracks, is no damage."""
    return Keep(
        sum(
            kind.value
            for kind in _THIN_THINGS
            if any(is_usual_in_class([kind in each for each in thin_things], classes))
        )
    )


def is_usual_in_class(marks: Sequence[bool], classes: Array) -> Array:
    """For each class, whether most of its images have the mark."""
    return np.asarray(2 * np.bincount(classes, marks) > np.bincount(classes))


def fit_descriptors(describer: Describer, items: Sequence[Item], classes: Array) -> Describer:
    """Let the descriptors that learn do so, from the clean images."""
    if not any(member.learns for member in describer.members):
        return describer

    def read(item: Item) -> Picture:
        return describer.in_training_units(repaired(describer.read(item), describer.keep))

    samples = map_images(read, items).all_results()
    members = []
    for member in describer.members:
        if member.learns:
            in_color = member.sees_color and describer.has_channels
            seen = [each.with_channels() if in_color else each.as_rgb().in_grey() for each in samples]
            member = member.unfitted().fit_pictures(seen, classes)
        members.append(member)
    return Describer(members, describer.has_channels, describer.depth, describer.keep)


def _ranks_within(classes: Array, rng: np.random.Generator) -> Array:
    """Each item's place in a random order of its class."""
    order = np.lexsort((rng.random(len(classes)), classes))
    ranks = np.empty(len(classes), np.intp)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _choose_to_copy(classes: Array, rng: np.random.Generator) -> Array:
    """Whether each image gets a copy by one augmentation. Under the limit, the classes take turns."""
    ranks = _ranks_within(classes, rng)
    is_wanted = ranks < np.maximum(np.bincount(classes)[classes] / 3, _LEAST_COPIES_A_CLASS)
    n_turns = max(np.searchsorted(np.bincount(ranks[is_wanted]).cumsum(), _MOST_COPIES, "right"), 1)
    return is_wanted & (ranks < n_turns)


def assign_folds(
    classes: Array, groups: Array | None, training_images: list[TrainingImage], rng: np.random.Generator
) -> Array:
    """A fold for each image. Groups and identical images stay together, and each class is spread over the folds."""
    identities = label_codes(np.array([image.digest for image in training_images]))
    units = join_copies(np.arange(len(classes)) if groups is None else label_codes(groups), identities)
    class_of_unit = classes[np.unique(units, return_index=True)[1]]
    order = np.lexsort((rng.random(len(class_of_unit)), class_of_unit))
    return (np.argsort(order) % _N_FOLDS)[units]


def describe(
    items: Sequence[Item],
    classes: Array,
    augmentations: Sequence[Sequence[Augmentation]],
    describer: Describer,
    seed: int,
    progress: bool,
) -> tuple[list[list[Rows]], list[int]]:
    """For each expert's augmentations, the rows of their copies, and the length of each descriptor's part of a row.

    The first expert's begin with the rows of the images themselves.
    """
    numbers = {position: number for number, (position, _, _) in enumerate(items)}
    chooser = np.random.default_rng(seed)
    jobs = [(augmentation, _choose_to_copy(classes, chooser)) for augmentation in itertools.chain(*augmentations)]
    (first,) = map_images(lambda item: describer.describe_parts([describer.read(item)]), items[:1]).all_results()
    lengths = [part.shape[1] for part in first]

    def rows_of(samples: list[Picture]) -> Rows:
        return Rows(
            describer.describe(samples, lengths), np.array([numbers[each.position] for each in samples], np.intp)
        )

    def describe_with_copies(samples: list[Picture]) -> list[list[Rows]]:
        samples = repair_all(samples, describer.keep)
        kinds = [rows_of(samples)]
        originals = {numbers[each.position]: mirrored(each) for each in samples}
        for kind, (augmentation, is_copied) in enumerate(jobs):
            copies = [
                make_copy(sample, augmentation, describer.can_describe, np.random.default_rng([seed, kind, number]))
                for number, sample in originals.items()
                if is_copied[number]
            ]
            kinds.append(rows_of(repair_all(copies, describer.keep) if augmentation.is_noisy else copies))
        return [kinds]

    chunks = map_images(describer.read, items, describe_with_copies, progress=progress).all_results()
    own, *copies = (Rows.joined(parts) for parts in zip(*chunks, strict=True))
    remaining = iter(copies)
    training_sets = [list(itertools.islice(remaining, len(each))) for each in augmentations]
    training_sets[0].insert(0, own)
    return training_sets, lengths
