"""The one file format of galleries and models: a NumPy .npz without pickles, with a kind and a version."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .._shared.errors import MissingPartError
from .._shared.types import Array, PathLike
from .writing import check_destination, replacing

Result = TypeVar("Result")

FORMAT_VERSIONS = {"gallery": 1, "descriptor": 1, "classifier": 2, "detector": 2, "pixel classifier": 1}
_UNMARKED_KIND = "gallery"
_MAY_BE_UNDEFINED = ("cv_accuracy", "recalls", "depth.dimmest")


def write_archive(path: PathLike, kind: str, arrays: Mapping[str, Any]) -> None:
    path = Path(path)
    check_destination(path, (".npz",))
    contents: dict[str, Any] = {key: np.asarray(value) for key, value in arrays.items() if value is not None}
    if unsafe := [key for key, value in contents.items() if value.dtype.hasobject]:
        raise ValueError(f"{path}: {unsafe[0]} cannot be saved, since it is not an array of numbers or of text.")
    with replacing(path) as temporary:
        np.savez(temporary, kind=kind, format_version=FORMAT_VERSIONS[kind], **contents)


def kind_of(path: PathLike) -> str | None:
    """What a file says that it is, or None if it is no archive. Reading it will then tell why."""
    with contextlib.suppress(Exception), np.load(path, allow_pickle=False) as stored:
        return str(stored.get("kind", _UNMARKED_KIND))
    return None


def read_archive(path: PathLike, builders: Mapping[str, Callable[[dict[str, Array]], Result]], what: str) -> Result:
    """Build an object from a file, by the builder for its kind. `what` is what an error says was expected."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
                kind, version = str(stored.get("kind", _UNMARKED_KIND)), int(stored["format_version"])
                if kind in builders and version <= FORMAT_VERSIONS[kind]:
                    return builders[kind](_checked(dict(stored)))
        except MissingPartError as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # zipfile, zlib and NumPy raise all kinds of errors on a damaged file.
            raise ValueError(f"{path}: not {what}, or damaged ({error}).") from error
    if kind in FORMAT_VERSIONS and kind not in builders:
        raise ValueError(f"{path}: not {what}, but a saved {kind}.")
    raise ValueError(f"{path}: it is a {kind} of format version {version}, newer than this texdesc. Upgrade texdesc.")


def _checked(arrays: dict[str, Array]) -> dict[str, Array]:
    for key, values in arrays.items():
        if values.dtype.kind == "f" and key not in _MAY_BE_UNDEFINED and not np.isfinite(values).all():
            raise ValueError(f"{key} contains NaN or infinity")
    return arrays


def check_shapes(arrays: Mapping[str, Any], shapes: Mapping[str, tuple[int | None, ...]]) -> None:
    """Raise an error unless these arrays have these shapes, in which None is any length. NumPy might broadcast them."""
    for key, shape in shapes.items():
        found = np.shape(arrays[key])
        if len(found) != len(shape) or any(want not in (None, has) for want, has in zip(shape, found, strict=True)):
            raise ValueError(f"{key} has the shape {found}, which does not fit the rest")


def optional(arrays: Mapping[str, Array], key: str) -> Any:
    """A single value, or None, which is saved by leaving it out."""
    return arrays[key].item() if key in arrays else None


def with_prefix(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays of one part of a model, under names that set them apart from the rest."""
    return {f"{prefix}.{key}": value for key, value in arrays.items()}


def under_prefix(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {key.removeprefix(f"{prefix}."): value for key, value in arrays.items() if key.startswith(f"{prefix}.")}
