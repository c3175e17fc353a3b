"""A descriptor as arrays, for files without pickles. `storage` makes it again from those."""

import functools
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ..io.archives import with_prefix
from .registry import DESCRIPTORS

LEARNT, FUNCTION = "learnt", "function"


def name_of_function(function: Callable[..., Any]) -> str:
    function = function.func if isinstance(function, functools.partial) else function
    return str(getattr(function, "__name__", type(function).__name__))


def to_arrays(descriptor: Any) -> dict[str, Any]:
    for member in descriptor.members:
        if DESCRIPTORS.get(member.name) is not type(member):
            raise ValueError(
                f"{member.name!r} cannot be saved, since the file holds no code, and no registered descriptor has "
                "that name. See texdesc.descriptors.register."
            )
    params = json.dumps(descriptor.params, default=_as_json)
    arrays = {"descriptor": descriptor.name, "params": params, "revision": descriptor.revision}
    return arrays | with_prefix(LEARNT, descriptor.learnt)


def _as_json(value: Any) -> Any:
    """A function is saved by its name alone."""
    return {FUNCTION: name_of_function(value)} if callable(value) else np.asarray(value).tolist()
