"""Feature vectors that remember how they were made."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._engine import threads
from .._features.extractor import Extractor
from .._features.names import as_columns
from .._matching.comparison import Matches, elect
from .._matching.metrics import choose_metric
from .._matching.search import retrieve
from .._shared.errors import BadImagesError
from .._shared.labels import as_labels, is_missing, label_codes
from .._shared.types import Array, PathLike
from .._shared.validation import by_position, check_flag
from ..descriptors import as_descriptor, saving, storage
from ..io.archives import check_shapes, optional, read_archive, write_archive
from ..io.batches import Batch
from ..io.depth import CommonDepth
from ..io.sources import is_path
from ..io.writing import check_destination, write_columns

_USUAL_MATCHES = 5
_DIGEST_LENGTH = 24  # 96 bits, so that no two files share one by chance.


@dataclasses.dataclass
class Gallery:
    """Described image files, to store, to search and to classify by. `build` makes one.

    If some images of a call are bad, it raises `BadImagesError` once the others are finished.

    Attributes
    ----------
    paths : (n,) ndarray of str
        Each file.
    labels : (n,) ndarray
        The class of each, as it was given, or the empty string if it has none.
    features : (n, n_features) ndarray
    descriptor : str
    params : dict
        All of the descriptor's parameters, defaults included.
    revision : int
        The revision of the descriptor that made the features.
    color : bool
        Whether each channel was described.
    method : Descriptor
        The descriptor itself, with what it has learnt.
    channel : int or None
        The one channel that is read of each file, if not all.
    """

    paths: Array
    labels: Array
    features: Array
    descriptor: str
    params: dict[str, Any]
    revision: int
    color: bool
    method: Any = dataclasses.field(default=None, repr=False)
    channel: int | None = None
    _depth: CommonDepth | None = dataclasses.field(default=None, repr=False)
    _origins: Any = dataclasses.field(default=None, repr=False)  # What tells each file from others of its name.

    def __post_init__(self) -> None:
        self.method = self.method or as_descriptor(self.descriptor, **self.params)
        if self._origins is None:  # A relative path does not tell from which folder.
            self._origins = np.array([_origin(path) if Path(path).is_absolute() else "" for path in self.paths], str)

    @property
    def _label_texts(self) -> Array:
        return np.array(list(map(str, self.labels)), str)

    @property
    def _extractor(self) -> Extractor:
        extractor = Extractor(self.method, by_channel=self.color, depth=self._depth)
        # In a gallery of files with four bands, the fourth channel of an array is no alpha.
        has_four_bands = self.color and len(self.paths) and extractor.count_channels(self.features.shape[1]) == 4
        return dataclasses.replace(extractor, channel_axis=-1) if has_four_bands else extractor

    @classmethod
    def build(
        cls,
        paths: Sequence[PathLike],
        labels: Sequence[Any] | Array | None = None,
        descriptor: Any = "robust",
        params: dict[str, Any] | None = None,
        *,
        color: bool = False,
        channel: int | None = None,
        masks: Iterable[Any] | None = None,
        progress: bool = False,
        workers: int | None = None,
    ) -> "Gallery":
        """Describe files. A descriptor that learns, and is not fitted yet, learns from them.

        Parameters
        ----------
        paths : sequence of path
            The files.
        labels : sequence, optional
            The class of each, of any type. A gallery without them can be searched, but cannot classify.
        descriptor : str, Descriptor or callable, optional
            As in `describe`.
        params : dict, optional
            Its parameters.
        color : bool, optional
            Describe each channel.
        channel : int, optional
            The one channel to read of each file, from 0.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.
        progress : bool, optional
            Show a progress bar on stderr.
        workers : int, optional
            The most threads to use. By default, one for each core.

        Returns
        -------
        gallery : Gallery
        """
        method, masks = as_descriptor(descriptor, **params or {}), None if masks is None else list(by_position(masks))
        items, color = list(Batch(paths, masks, channel=channel)), check_flag(color, "color")
        with threads.limit(workers):
            extractor = Extractor(method, by_channel=color).with_depth_of(items)
            if method.learns and not method.learnt:
                method = extractor.fitted(items, labels, skip_bad=True).descriptor
        nothing, settings = np.array([], str), (method.name, method.params, method.revision, color)
        gallery = cls(nothing, nothing, np.empty((0, 0)), *settings, method, channel, extractor.depth)
        return gallery.add(paths, labels, masks=masks, progress=progress, workers=workers)

    def add(self, paths: Sequence[PathLike], labels: Sequence[Any] | Array | None = None, **options: Any) -> Self:
        """Describe further files, and keep them too. A file that is here already is described anew.

        Parameters
        ----------
        paths : sequence of path
            The files.
        labels : sequence, optional
            The class of each, of any type. A gallery without them can be searched, but cannot classify.
        **options
            ``masks``, ``progress``, ``executor`` or ``workers``, as in `describe_many`.

        Returns
        -------
        self : Gallery
        """
        if is_path(paths):
            raise TypeError(f"paths must be a list of paths, not {paths!r}. For one, pass [path].")
        sources = list(by_position(paths))
        classes = _as_classes([""] * len(sources) if labels is None else as_labels(labels, "labels", len(sources)))
        names = np.array([os.fspath(each) if is_path(each) else "" for each in sources], str)
        try:
            self._keep(names, classes, self.describe(sources, **options))
        except BadImagesError as error:
            self._keep(names[error.good], classes[error.good], error.result)
            raise error.with_result(self) from error.__cause__
        return self

    def _keep(self, paths: Array, labels: Array, features: Array) -> None:
        origins = np.array([_origin(path) if path else "" for path in paths], str)
        if not len(self.paths):
            self.paths, self.labels, self.features, self._origins = paths, labels, features, origins
        elif len(paths):
            if features.shape[1] != self.features.shape[1]:
                raise ValueError(
                    f"{paths[0]} gives {features.shape[1]} features, and the gallery has {self.features.shape[1]}."
                )
            stays = ~np.isin(self._origins, origins[origins != ""])
            # A file that has moved with its folder is known by its path and its features together.
            by_path = {path: vector for path, vector in zip(paths, features, strict=True) if path}
            for row in np.flatnonzero(stays & np.isin(self.paths, list(by_path))):
                stays[row] = not np.array_equal(self.features[row], by_path[self.paths[row]])
            self.paths = np.append(self.paths[stays], paths)
            self.labels = _as_classes(self.labels[stays].tolist() + labels.tolist())
            self.features = np.concatenate([self.features[stays], features])
            self._origins = np.append(self._origins[stays], origins)

    def describe(self, images: Iterable[Any], *, masks: Iterable[Any] | None = None, **options: Any) -> Array:
        """Describe queries exactly as the gallery was described.

        Parameters
        ----------
        images : iterable of array_like, path or PIL.Image.Image
            The queries.
        masks : iterable of array_like, path or None, optional
            The region of each that counts.
        **options
            ``progress``, ``executor`` or ``workers``, as in `describe_many`.

        Returns
        -------
        features : (n_images, n_features) ndarray of float64
        """
        storage.check_revision(self.method, self.revision, "The gallery", "describe the gallery again")
        return self._extractor.describe_batch(Batch(images, masks, channel=self.channel), **options)

    def search(self, images: Iterable[Any], k: int | None = None, **options: Any) -> Matches:
        """Find the nearest members to each image, by the descriptor's metric.

        Parameters
        ----------
        images : iterable of array_like, path or PIL.Image.Image
            The queries.
        k : int, optional
            The number of matches. By default 5, or all if the gallery has fewer.
        **options
            ``masks``, ``progress``, ``executor`` or ``workers``, as in `describe_many`.

        Returns
        -------
        distances, indices : (n_images, k) ndarray
            Nearest first, as `retrieve` gives them.
        """
        k = min(_USUAL_MATCHES, len(self.paths)) if k is None else k

        def nearest(queries: Array) -> Matches:
            if not len(queries):
                return Matches(np.empty((0, k)), np.empty((0, k), np.intp))
            metric = choose_metric(self.method.metric, self.features, queries)
            return retrieve(self.features, queries, k, metric=metric, workers=options.get("workers"))

        try:
            return nearest(self.describe(images, **options))
        except BadImagesError as error:
            raise error.with_result(nearest(error.result)) from error.__cause__

    def classify(self, images: Iterable[Any], k: int = 1, **options: Any) -> Array:
        """Give each image the commonest class among its nearest members.

        Parameters
        ----------
        images : iterable of array_like, path or PIL.Image.Image
            The queries.
        k : int, optional
            The number of members that vote.
        **options
            ``masks``, ``progress``, ``executor`` or ``workers``, as in `describe_many`.

        Returns
        -------
        labels : (n_images,) ndarray
        """
        self.check_classes()
        try:
            return self.vote(self.search(images, k, **options))
        except BadImagesError as error:
            raise error.with_result(self.vote(error.result)) from error.__cause__

    def vote(self, matches: Matches) -> Array:
        """Give the commonest class among each row of matches, or on a tie, the one with the nearest member.

        Parameters
        ----------
        matches : tuple of ndarray
            What `search` returns.

        Returns
        -------
        labels : (n_images,) ndarray
        """
        if not len(matches.indices):
            return self.labels[:0]
        return self.labels[elect(matches.indices, label_codes(self.labels))]

    def check_classes(self) -> None:
        """Raise an error unless the gallery can classify."""
        if (unlabelled := self.paths[self._label_texts == ""]).size:
            raise ValueError(f"{unlabelled[0]} has no class. Move it into the subfolder of its class.")
        if len(set(self.labels)) < 2:
            raise ValueError("The gallery holds only one class. It needs a subfolder for each, or a pattern for them.")

    def check_matches(
        self, descriptor: Any = None, params: dict[str, Any] | None = None, *, color: bool = False
    ) -> None:
        """Raise an error if the gallery was described otherwise than these ask. What they leave out is free.

        Parameters
        ----------
        descriptor : str or Descriptor, optional
        params : dict, optional
            Its parameters.
        color : bool, optional
            Whether each channel must have been described.
        """
        name, params = self.descriptor if descriptor is None else as_descriptor(descriptor).name, params or {}
        asked, usual = as_descriptor(name, **params).params, as_descriptor(name).params
        # A radius is stored as radii, and a joined descriptor's parameters have its members' names in front.
        named = {"radii" if key == "radius" and key in asked and "radii" in asked else key for key in params}
        compared = [
            key for key in asked if asked[key] != usual[key] or key in named or key.rpartition("__")[2] in named
        ]
        is_same_method = name == self.descriptor and all(asked[key] == self.params[key] for key in compared)
        if not is_same_method or (color and not self.color):
            raise ValueError(
                f"The gallery holds {'colour' if self.color else 'grey'} {self.descriptor} features with "
                f"{self.params}, which cannot be compared with those asked for. "
                "Leave out the descriptor's options, or describe it again."
            )

    def save(self, path: PathLike) -> None:
        """Write an ``.npz`` for `load`, or a ``.csv`` for other programs. A failure leaves an old file intact.

        Parameters
        ----------
        path : path
            The file to write.
        """
        path = Path(path)
        check_destination(path, (".npz", ".csv"))
        if path.suffix.lower() == ".npz":
            arrays = {key: getattr(self, key) for key in ("paths", "features", "revision", "color", "channel")}
            arrays |= {"labels": self._label_texts, "origins": self._origins}
            if self.labels.dtype.kind != "U":
                arrays["typed_labels"] = json.dumps(self.labels.tolist(), default=_as_json)
            arrays |= {} if self._depth is None else self._depth.to_arrays()
            write_archive(path, "gallery", saving.to_arrays(self.method) | arrays)
            return
        columns = as_columns(self.features.copy(), self._extractor.name_runs(self.features.shape[1]))
        write_columns(path, {"path": self.paths, "label": self._label_texts} | columns)

    @classmethod
    def load(cls, path: PathLike) -> "Gallery":
        """Read an ``.npz`` that `save` or ``texdesc describe`` wrote. Nothing in it is unpickled.

        Parameters
        ----------
        path : path

        Returns
        -------
        gallery : Gallery
        """
        return read_archive(path, {"gallery": cls._from_arrays}, "a gallery that `texdesc describe` wrote")

    @classmethod
    def _from_arrays(cls, stored: dict[str, Array], functions: Sequence[Any] = ()) -> "Gallery":
        paths, labels, features = stored["paths"].astype(str), stored["labels"].astype(str), stored["features"]
        if "typed_labels" in stored:
            labels = _as_classes(map(_with_tuples, json.loads(str(stored["typed_labels"]))))
        if features.ndim != 2 or not paths.shape == labels.shape == features.shape[:1]:
            raise ValueError("its paths, labels and features differ in number")
        method, revision = storage.from_arrays(stored, functions)
        settings = method.name, method.params, revision, bool(stored["color"])
        gallery = cls(
            paths,
            labels,
            features,
            *settings,
            method,
            optional(stored, "channel"),
            CommonDepth.from_arrays(stored),
            stored.get("origins"),
        )
        check_shapes(vars(gallery), {"_origins": paths.shape})
        if len(paths) and all(member.has_fixed_length for member in method.members) and revision == method.revision:
            check_shapes(stored, {"features": (None, len(gallery._extractor.feature_names(features.shape[1])))})
        return gallery


def _as_classes(labels: Iterable[Any]) -> Array:
    """The labels in their own types, with the empty string for a missing one."""
    known = ["" if is_missing(label) else label for label in labels]
    return as_labels(known, "labels") if known else np.array([], str)


def _as_json(label: Any) -> Any:
    """A label that is no number, string or tuple of them is saved as its text."""
    return label.item() if isinstance(label, np.generic) else str(label)


def _with_tuples(label: Any) -> Any:
    return tuple(map(_with_tuples, label)) if isinstance(label, list) else label


def _origin(path: str) -> str:
    """A digest of where a file really lies, so that a gallery which is passed on reveals no folders."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:_DIGEST_LENGTH]
