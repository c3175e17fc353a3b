"""A descriptor as arrays, for files without pickles."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._shared.errors import MissingPartError
from ..io.archives import under_prefix, with_prefix
from .base import Descriptor
from .composite import Function, Joined
from .registry import DESCRIPTORS, as_descriptor

_LEARNT, _FUNCTION = "learnt", "function"


def to_arrays(descriptor: Descriptor) -> dict[str, Any]:
    for member in descriptor.members:
        if DESCRIPTORS.get(member.name) is not type(member):
            raise ValueError(
                f"{member.name!r} cannot be saved, since the file holds no code, and no registered descriptor has "
                "that name. See texdesc.descriptors.register."
            )
    params = json.dumps(descriptor.params, default=_as_json)
    arrays = {"descriptor": descriptor.name, "params": params, "revision": descriptor.revision}
    return arrays | with_prefix(_LEARNT, descriptor.learnt)


def _as_json(value: Any) -> Any:
    """A function is saved by its name alone."""
    return {_FUNCTION: Function(value).name} if callable(value) else np.asarray(value).tolist()


def _from_json(value: Any, functions: Sequence[Callable[..., Any]]) -> Any:
    if not (isinstance(value, dict) and _FUNCTION in value):
        return value
    for function in functions:
        if Function(function).name == value[_FUNCTION]:
            return function
    raise MissingPartError(f"it needs your function {value[_FUNCTION]}. Pass that to load_model, in functions.")


def from_arrays(arrays: Mapping[str, Any], functions: Sequence[Callable[..., Any]] = ()) -> tuple[Descriptor, int]:
    """The descriptor, and the revision of it that was saved."""
    params = {key: _from_json(value, functions) for key, value in json.loads(str(arrays["params"])).items()}
    descriptor = as_descriptor(str(arrays["descriptor"]), **params)
    members = descriptor.named_members if isinstance(descriptor, Joined) else {"": descriptor}
    for key, value in under_prefix(_LEARNT, arrays).items():
        if key.endswith("_"):
            member, _, attribute = key.rpartition("__")
            setattr(members[member], attribute, value)
    descriptor.check_fitted()
    return descriptor, int(arrays["revision"])


def members_to_arrays(members: Sequence[Descriptor]) -> dict[str, Any]:
    """Several descriptors, each with its revision. Of a function, the name and the metric are saved."""
    arrays: dict[str, Any] = {"n_descriptors": len(members)}
    for i, member in enumerate(members):
        own = {_FUNCTION: member.name, "metric": member.metric} if isinstance(member, Function) else to_arrays(member)
        arrays |= with_prefix(f"descriptor{i}", own)
    return arrays


def members_from_arrays(arrays: Mapping[str, Any], functions: Sequence[Callable[..., Any]]) -> list[Descriptor]:
    """Functions of one name, such as lambdas, are taken in order."""
    members: list[Descriptor] = []
    unused = list(functions)
    for i in range(int(arrays["n_descriptors"])):
        own = under_prefix(f"descriptor{i}", arrays)
        if _FUNCTION in own:
            unused.remove(function := _from_json({_FUNCTION: str(own[_FUNCTION])}, unused))
            members.append(Function(function, str(own["metric"])))
            continue
        member, revision = from_arrays(own, functions)
        try:
            check_revision(member, revision, "it", "train it again")
        except ValueError as error:
            raise MissingPartError(error) from None
        members.append(member)
    return members


def check_revision(descriptor: Descriptor, saved: int, what: str, remedy: str) -> None:
    if descriptor.revision != saved:
        raise ValueError(
            f"{what} was made by revision {saved} of {descriptor.name!r}, and this texdesc has "
            f"revision {descriptor.revision}. Their features cannot be compared: {remedy}."
        )
