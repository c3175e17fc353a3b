"""Class labels of any type."""

from collections.abc import Iterable, Mapping, Set
from enum import Enum
from typing import Any

import numpy as np

from .types import Array
from .validation import refuse_masked


def as_labels(labels: Any, name: str, length: int | None = None) -> Array:
    """A 1-D array of the labels. Mixed types and tuples are kept as they are, which `np.asarray` would not do."""
    if isinstance(labels, str | Set | Mapping) or not isinstance(labels, Iterable):
        raise TypeError(f"{name} must be a sequence with a label for each item, not {labels!r}.")
    refuse_masked(labels, name)
    if hasattr(labels, "__array__"):
        array = np.asarray(labels)
    else:
        items = list(labels)
        is_plain = len(set(map(type, items))) == 1 and np.isscalar(items[0]) and not isinstance(items[0], Enum)
        array = np.array(items if is_plain else [])
        if array.tolist() != items:
            array = np.fromiter(items, object, len(items))
    if array.ndim != 1 or length not in (None, len(array)):
        expected = "be 1-D" if length is None else f"hold one label for each of the {length} items"
        raise ValueError(f"{name} must {expected}, but has shape {array.shape}.")
    return array


def label_codes(labels: Array) -> Array:
    """A small integer for each label, equal where the labels are equal."""
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)[1]
    numbers: dict[Any, int] = {}
    try:
        return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.intp)
    except TypeError as error:
        raise TypeError(f"labels must be hashable, as numbers, strings and tuples are: {error}.") from error


def is_missing(label: Any) -> bool:
    # NaN is not equal to itself, and pandas' NA is not even unequal.
    return label is None or not (isinstance(same := label == label, bool | np.bool_) and same)


def refuse_missing(labels: Array, name: str) -> Array:
    for position, label in enumerate(labels.tolist() if labels.dtype.kind in "OfmM" else ()):
        if is_missing(label):
            raise ValueError(f"{name}[{position}] is {label}, but every image needs a class.")
    return labels


def sorted_classes(labels: Array, name: str) -> tuple[Array, Array]:
    """The distinct labels, in rising order if they have one, and the index of each label among them."""
    refuse_missing(labels, name)
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        codes = label_codes(labels)
        return labels[np.unique(codes, return_index=True)[1]], codes
