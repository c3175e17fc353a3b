"""Errors of our own."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

#: What a bad image raises.
BAD_INPUT = (ValueError, TypeError, OSError)

_MOST_NAMED = 20


class MissingPartError(Exception):
    """A saved file is sound, but needs something that is not here, such as a function of its user's."""


class BadImagesError(ValueError, TypeError, OSError):
    """Some images of a batch could not be read or described. The others were finished first.

    It is a `ValueError`, a `TypeError` and an `OSError`, since each image's own error may be any of those.

    Attributes
    ----------
    errors : dict
        The error of each bad image, by its position in the batch.
    good : ndarray of int
        The positions of the others.
    result
        What the call would have returned for those alone.
    """

    def __init__(self, errors: Mapping[int, Exception], n_images: int, result: Any) -> None:
        self.errors, self.result = dict(sorted(errors.items())), result
        self.good = np.setdiff1d(np.arange(n_images), list(errors))
        lines = [describe_error(error) for error in self.errors.values()]
        if len(lines) > 1:
            more = [f"and {len(lines) - _MOST_NAMED} more."] if len(lines) > _MOST_NAMED else []
            lines = [f"{len(lines)} of {n_images} images are bad:", *lines[:_MOST_NAMED], *more]
        super().__init__("\n".join(lines))

    def with_result(self, result: Any) -> "BadImagesError":
        return BadImagesError(self.errors, len(self.good) + len(self.errors), result)

    def __reduce__(self) -> tuple[Any, ...]:
        return BadImagesError, (self.errors, len(self.good) + len(self.errors), self.result)


def describe_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def blamed(error: Exception, name: str) -> Exception:
    """An error about bad input, with the name of the image at fault in front."""
    if not isinstance(error, TypeError | ValueError) or str(error).startswith(name):
        return error
    named = (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}")
    named.__cause__ = error
    return named


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        named = blamed(error, name)
        raise named from named.__cause__
