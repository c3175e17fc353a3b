"""Reading a training set, describing it and its copies, and dividing it into folds."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._engine.pixels import digest_of
from ..._shared.labels import label_codes
from ..._shared.types import Array
from ...evaluation.splits import join_copies
from ...features.batches import Chunk, chunks_of, map_chunks
from ...io.sources import source_name
from ..samples import Sample, map_each_sample, read_sample, repair_all
from .copies import Recipe, make_copy
from .experts import Rows
from .vectors import Describer

# Each recipe is applied to half of a class's images, but to at least so many, and to about so many images in all.
_LEAST_COPIES_A_CLASS, _MOST_COPIES = 12, 3000
_N_FOLDS = 5


class Summary(NamedTuple):
    """What is known of a training image before any is described."""

    digest: str
    has_channels: bool
    has_colour: bool


def summarise(
    items: Sequence[tuple[Any, Any]], describer: Describer
) -> tuple[dict[int, Summary], dict[int, Exception]]:
    """By their positions, the summary of each good image and the error of each bad one."""

    def summary_of(sample: Sample, position: int) -> Summary:
        has_colour, given_shape = sample.pixels.ndim == 3, getattr(items[position][0], "shape", ())
        return Summary(digest_of(*sample), has_colour or given_shape[2:] > (1,), has_colour)

    return map_each_sample(summary_of, *zip(*items, strict=True), check=describer.check)[:2]


def fit_descriptors(describer: Describer, items: Sequence[tuple[Any, Any]], classes: Array) -> Describer:
    """Let the descriptors that learn do so, from the clean images."""
    members = []
    for member in describer.members:
        if member.learns:
            in_colour = member.sees_colour and describer.has_channels
            pictures = [describer.picture(read_sample(*item).repaired(), in_colour=in_colour) for item in items]
            pixels, masks = [each.pixels for each in pictures], [each.mask for each in pictures]
            member = member.unfitted().fit(pixels, classes, masks=masks)
        members.append(member)
    return Describer(members, has_channels=describer.has_channels)


def _ranks_within(classes: Array, rng: np.random.Generator) -> Array:
    """Each item's place in a random order of its class."""
    order = np.lexsort((rng.random(len(classes)), classes))
    ranks = np.empty(len(classes), np.intp)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _choose_to_copy(classes: Array, rng: np.random.Generator) -> Array:
    """Whether each image gets a copy by one recipe. Under the limit, the classes take turns."""
    ranks = _ranks_within(classes, rng)
    is_wanted = ranks < np.maximum(np.bincount(classes)[classes] / 2, _LEAST_COPIES_A_CLASS)
    n_turns = max(np.searchsorted(np.bincount(ranks[is_wanted]).cumsum(), _MOST_COPIES, "right"), 1)
    return is_wanted & (ranks < n_turns)


def assign_folds(classes: Array, groups: Array | None, summaries: list[Summary], rng: np.random.Generator) -> Array:
    """A fold for each image. Groups and identical images stay together, and each class is spread over the folds."""
    identities = label_codes(np.array([summary.digest for summary in summaries]))
    units = join_copies(np.arange(len(classes)) if groups is None else label_codes(groups), identities)
    class_of_unit = classes[np.unique(units, return_index=True)[1]]
    order = np.lexsort((rng.random(len(class_of_unit)), class_of_unit))
    return (np.argsort(order) % _N_FOLDS)[units]


def describe(
    items: dict[int, tuple[Any, Any]],
    classes: Array,
    recipes: Sequence[Sequence[Recipe]],
    describer: Describer,
    seed: int,
    advance: Callable[[int], object],
) -> tuple[list[list[Rows]], list[int]]:
    """For each expert's recipes, the rows of their copies, and the length of each descriptor's part of a row.

    The first expert's begin with the rows of the images themselves. `items` are by their positions in the user's list.
    """
    names = [source_name(source, position) for position, (source, _) in items.items()]
    chooser = np.random.default_rng(seed)
    jobs = [(recipe, _choose_to_copy(classes, chooser)) for recipe in itertools.chain(*recipes)]

    def rows_of(samples: dict[int, Sample], lengths: list[int] | None) -> tuple[Rows, list[int]]:
        vectors, lengths, errors = describer.describe(samples, names.__getitem__, lengths)
        for error in errors.values():
            raise error
        return Rows(vectors, np.array(list(samples), np.intp)), lengths

    _, lengths = rows_of({0: read_sample(*next(iter(items.values()))).repaired()}, None)

    def describe_chunk(chunk: Chunk) -> list[Rows]:
        samples = repair_all({i: read_sample(*item) for i, item in enumerate(chunk.items, chunk.start)})
        kinds = [rows_of(samples, lengths)[0]]
        originals = {i: each.mirrored() for i, each in samples.items()}
        for number, (recipe, is_copied) in enumerate(jobs):
            copies = {
                i: make_copy(sample, recipe, describer.can_describe, np.random.default_rng([seed, number, i]))
                for i, sample in originals.items()
                if is_copied[i]
            }
            kinds.append(rows_of(repair_all(copies) if recipe.may_need_repair else copies, lengths)[0])
        return kinds

    chunks = []
    for kinds in map_chunks(describe_chunk, chunks_of(*zip(*items.values(), strict=True))):
        chunks.append(kinds)
        advance(len(kinds[0].images))
    own, *copies = (Rows.joined(parts) for parts in zip(*chunks, strict=True))
    remaining = iter(copies)
    lessons = [list(itertools.islice(remaining, len(each))) for each in recipes]
    lessons[0].insert(0, own)
    return lessons, lengths
