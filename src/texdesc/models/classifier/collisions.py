"""Kinds of copy that turn one class into another, as shrinking does if classes differ by the size of their grain."""

import itertools

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from ..._shared.types import Array
from .copies import Recipe
from .experts import Rows

_COLLIDING_SHARE = 0.25  # Of a class's copies by one recipe. If two classes were one, it would be a half.


def leave_out_collisions(
    training_sets: list[list[Rows]], recipes: list[list[Recipe]], classes: Array
) -> dict[str, Array]:
    """For each kind of copy that makes classes collide, which ones. Their copies of that kind are overwritten.

    The images' own rows take their place, so that every expert still knows every class.
    """
    originals, *copies = itertools.chain(*training_sets)
    kinds = [recipe.kind for recipe in itertools.chain(*recipes)]
    collisions = {kind: np.zeros(classes.max() + 1, bool) for kind in kinds}
    for kind, rows in zip(kinds, copies, strict=True):
        collisions[kind][_colliding_classes(rows, originals, classes)] = True
    for kind, (vectors, images) in zip(kinds, copies, strict=True):
        is_left_out = collisions[kind][classes[images]]
        vectors[is_left_out] = originals.vectors[images[is_left_out]]
    return {kind: collides for kind, collides in collisions.items() if collides.any()}


def _colliding_classes(copies: Rows, originals: Rows, classes: Array) -> Array:
    """Pairs of classes, where copies of one lie nearer to images of the other than to anything of their own class."""
    own = classes[copies.images]
    to_originals = euclidean_distances(copies.vectors, originals.vectors[copies.images])
    to_copies = euclidean_distances(copies.vectors)
    np.fill_diagonal(to_copies, np.inf)
    to_own_copies = np.where(own[:, None] == own, to_copies, np.inf).min(axis=1)
    nearest = own[to_originals.argmin(axis=1)]
    collides = (nearest != own) & (to_originals.min(axis=1) < to_own_copies)
    pairs, counts = np.unique([own[collides], nearest[collides]], axis=1, return_counts=True)
    return pairs[:, counts > np.maximum(_COLLIDING_SHARE * np.bincount(own)[pairs[0]], 1)]
