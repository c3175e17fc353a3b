"""Naming the features of a vector in which each member's own are repeated, for channels or for planes."""

from collections.abc import Callable, Sequence
from typing import Any

from .._shared.types import Array
from ..descriptors import Descriptor
from ..descriptors.base import relabelled


def name_runs(
    descriptor: Descriptor, endings: Callable[[Descriptor], Sequence[str]], n_features: int | None = None
) -> list[tuple[Descriptor, list[str]]]:
    """Each member with its names, once for each of its `endings`.

    A function's length may depend on the image. Given the vector's, that of the first function follows from it.
    """
    members: dict[str, Any] = descriptor.named_members
    unknown = [label for label, member in members.items() if not member.has_fixed_length and n_features][:1]
    names = {label: member.feature_names() for label, member in members.items() if label not in unknown}
    for label in unknown:
        n_others = sum(len(own) * len(endings(members[other])) for other, own in names.items())
        names[label] = members[label].feature_names(((n_features or 0) - n_others) // len(endings(members[label])))
    return [
        (member, [name + ending for name in relabelled(names[label], member, label)])
        for label, member in members.items()
        for ending in endings(member)
    ]


def as_columns(features: Array, runs: list[tuple[Descriptor, list[str]]]) -> dict[str, Array]:
    """The features of a table by name. Those that are undefined become NaN, in place."""
    columns: dict[str, Array] = {}
    for member, names in runs:
        own = features[:, len(columns) : len(columns) + len(names)]
        member.mark_undefined(own)
        columns |= zip(names, own.T, strict=True)
    return columns
