"""A descriptor as arrays, for files without pickles."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .base import Descriptor
from .composite import Joined
from .registry import DESCRIPTORS, as_descriptor

_LEARNT = "learnt."


def to_arrays(descriptor: Descriptor) -> dict[str, Any]:
    for member in descriptor.members:
        if DESCRIPTORS.get(member.name) is not type(member):
            raise ValueError(
                f"{member.name!r} cannot be saved, since the file holds no code, and no registered descriptor has "
                "that name. See texdesc.descriptors.register."
            )
    params = json.dumps(descriptor.params, default=lambda value: np.asarray(value).tolist())
    arrays = {"descriptor": descriptor.name, "params": params, "revision": descriptor.revision}
    return arrays | {_LEARNT + key: value for key, value in descriptor.learnt.items()}


def from_arrays(arrays: Mapping[str, Any]) -> tuple[Descriptor, int]:
    """The descriptor, and the revision of it that was saved."""
    descriptor = as_descriptor(str(arrays["descriptor"]), **json.loads(str(arrays["params"])))
    members = descriptor.named_members if isinstance(descriptor, Joined) else {"": descriptor}
    for key, value in arrays.items():
        if key.startswith(_LEARNT) and key.endswith("_"):
            member, _, attribute = key.removeprefix(_LEARNT).rpartition("__")
            setattr(members[member], attribute, value)
    descriptor.check_fitted()
    return descriptor, int(arrays["revision"])


def check_revision(descriptor: Descriptor, saved: int, what: str, remedy: str) -> None:
    if descriptor.revision != saved:
        raise ValueError(
            f"{what} was made by revision {saved} of {descriptor.name!r}, and this texdesc has "
            f"revision {descriptor.revision}. Their features cannot be compared: {remedy}."
        )
