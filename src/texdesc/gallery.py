"""Feature vectors that remember how they were made."""

import dataclasses
import itertools
import json
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._descriptors import make_descriptor
from ._output import check_destination, replacing, write_csv
from ._validation import Array
from .batches import describe_many
from .io import PathLike

FORMAT_VERSION = 1


@dataclasses.dataclass
class Gallery:
    """Described image files, to store and to compare queries with.

    Attributes
    ----------
    paths, labels : (n,) ndarray of str
        Each file, and its class, which is empty if it has none.
    features : (n, n_features) ndarray
    descriptor : str
    params : dict
        All of the descriptor's parameters, defaults included.
    revision : int
        The revision of the descriptor that made the features.
    color : bool
        Whether each channel was described.
    """

    paths: Array
    labels: Array
    features: Array
    descriptor: str
    params: dict[str, Any]
    revision: int
    color: bool

    @classmethod
    def build(
        cls,
        paths: Sequence[PathLike],
        labels: Sequence[Any] | Array,
        descriptor: str = "robust",
        params: dict[str, Any] | None = None,
        *,
        color: bool = False,
        masks: Iterable[Any] | None = None,
        progress: bool = False,
        workers: int | None = None,
    ) -> "Gallery":
        """Describe labelled files. The options are those of `describe_many`, and `color` keeps the channels."""
        if len(labels) != len(paths):
            raise ValueError(f"labels must hold one label for each of the {len(paths)} paths, not {len(labels)}.")
        chosen = make_descriptor(descriptor, params or {})
        names, classes = np.array([str(path) for path in paths], str), np.array(labels, str)
        gallery = cls(names, classes, np.empty((0, 0)), descriptor, chosen.params, chosen.revision, color)
        gallery.features = gallery.describe(paths, masks=masks, progress=progress, workers=workers)
        return gallery

    def describe(self, images: Iterable[Any], **options: Any) -> Array:
        """Describe queries exactly as the gallery was described. `options` go to `describe_many`."""
        if (current := make_descriptor(self.descriptor, self.params).revision) != self.revision:
            raise ValueError(
                f"The gallery was made by revision {self.revision} of {self.descriptor!r}, and this texdesc has "
                f"revision {current}. Their features cannot be compared: describe the gallery again."
            )
        return describe_many(images, self.descriptor, channel_axis=-1 if self.color else None, **options, **self.params)

    def save(self, path: PathLike) -> None:
        """Write an ``.npz`` for `load`, or a ``.csv`` for other programs. A failure leaves an old file intact."""
        check_destination(path := Path(path), (".npz", ".csv"))
        if path.suffix.lower() == ".csv":
            header = ["path", "label", *(f"{self.descriptor}_{i}" for i in range(self.features.shape[1]))]
            rows = zip(self.paths.tolist(), self.labels.tolist(), self.features, strict=True)
            write_csv(
                path, itertools.chain([header], ([name, label, *vector.tolist()] for name, label, vector in rows))
            )
            return
        arrays: dict[str, Any] = vars(self) | {"params": json.dumps(self.params), "format_version": FORMAT_VERSION}
        with replacing(path) as temporary:
            np.savez(temporary, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Gallery":
        """Read an ``.npz`` that `save` or ``texdesc describe`` wrote. Nothing in it is unpickled."""
        with Path(path).open("rb") as file:
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
                    version = int(stored["format_version"])
                    if version <= FORMAT_VERSION:
                        return cls._from_arrays(stored)
            except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                raise ValueError(
                    f"{path}: not a gallery that `texdesc describe` wrote, or damaged ({error})."
                ) from error
        raise ValueError(f"{path}: it has format version {version}, which is newer than this texdesc. Upgrade texdesc.")

    @classmethod
    def _from_arrays(cls, stored: Any) -> "Gallery":
        paths, labels, features = (stored["paths"].astype(str), stored["labels"].astype(str), stored["features"])
        if features.ndim != 2 or not paths.shape == labels.shape == features.shape[:1]:
            raise ValueError("its paths, labels and features differ in number")
        descriptor = str(stored["descriptor"])
        params = make_descriptor(descriptor, dict(json.loads(str(stored["params"])))).params
        return cls(paths, labels, features, descriptor, params, int(stored["revision"]), bool(stored["color"]))
