"""Images with their classes, groups and masks."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._shared.labels import as_labels, refuse_missing
from .._shared.types import Array
from .._shared.validation import by_position


@dataclasses.dataclass
class Dataset:
    """Images with their classes.

    Parameters
    ----------
    images : sequence of ndarray or path
        Paths are read when they are needed. Either kind can go to `describe_many`.
    labels : (n,) ndarray
        The class of each image.
    groups : (n,) ndarray, optional
        Images of one group, such as the tiles of one photograph, never lie on both sides of a split.
    train, test : ndarray of int, optional
        The indices of a fixed split, if the set has one.
    masks : sequence of ndarray, path or None, optional
        The region to describe in each image.

    Attributes
    ----------
    name : str
        That of a published set, such as ``"TC10"``, if a loader has recognised one. A part or a copy of it has none.
    """

    images: Sequence[Any]
    labels: Array
    groups: Array | None = None
    train: Array | None = None
    test: Array | None = None
    masks: Sequence[Any] | None = None
    name: str = dataclasses.field(default="", init=False)

    def __post_init__(self) -> None:
        self.images, self.masks = by_position(self.images), by_position(self.masks)
        n_images = len(self.images)
        self.labels = refuse_missing(as_labels(self.labels, "labels", n_images), "labels")
        self.groups = None if self.groups is None else as_labels(self.groups, "groups", n_images)
        if self.masks is not None and len(self.masks) != n_images:
            raise ValueError(f"masks must hold one mask for each of the {n_images} images, not {len(self.masks)}.")
        if (self.train is None) != (self.test is None):
            raise ValueError("A fixed split needs both train and test.")
        for name in ("train", "test") if self.train is not None else ():
            indices = np.asarray(getattr(self, name))
            if indices.ndim != 1 or indices.dtype.kind not in "iu" or not np.isin(indices, range(n_images)).all():
                raise ValueError(f"{name} must be a list of indices from 0 to {n_images - 1}.")
            setattr(self, name, indices)

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        facts = [self.name] if self.name else []
        facts += [f"{len(self)} images", f"{self.n_classes} classes"]
        if self.groups is not None:
            facts.append(f"{len(set(self.groups.tolist()))} groups")
        if self.train is not None and self.test is not None:
            facts.append(f"{len(self.train)} to train and {len(self.test)} to test")
        return f"<Dataset: {', '.join(facts)}>"

    @property
    def n_classes(self) -> int:
        """The number of different labels."""
        return len(set(self.labels.tolist()))

    def select(self, indices: Array) -> "Dataset":
        """Make a data set of the images at these indices, which must be in rising order.

        Parameters
        ----------
        indices : ndarray of int

        Returns
        -------
        dataset : Dataset
        """

        def renumbered(side: Array | None) -> Array | None:
            return None if side is None else np.searchsorted(indices, side[np.isin(side, indices)])

        groups = None if self.groups is None else self.groups[indices]
        masks = None if self.masks is None else [self.masks[i] for i in indices]
        images = [self.images[i] for i in indices]
        return Dataset(images, self.labels[indices], groups, renumbered(self.train), renumbered(self.test), masks)
