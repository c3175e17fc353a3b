"""Making descriptors again from the arrays that `saving` gives, and storing a model's several members."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._shared.errors import MissingPartError
from ..io.archives import check_shapes, under_prefix, with_prefix
from .base import Descriptor, flag_names
from .composite import as_descriptor
from .saving import FUNCTION, LEARNT, name_of_function, to_arrays
from .whole import Function


def _from_json(value: Any, functions: Sequence[Callable[..., Any]]) -> Any:
    if not (isinstance(value, dict) and FUNCTION in value):
        return value
    for function in functions:
        if name_of_function(function) == value[FUNCTION]:
            return function
    raise MissingPartError(f"it needs your function {value[FUNCTION]}. Pass that to load_model, in functions.")


def from_arrays(arrays: Mapping[str, Any], functions: Sequence[Callable[..., Any]] = ()) -> tuple[Descriptor, int]:
    """The descriptor, and the revision of it that was saved."""
    params = {key: _from_json(value, functions) for key, value in json.loads(str(arrays["params"])).items()}
    name = str(arrays["descriptor"])
    # A file may hold a flag as any value, which counted by its truth.
    flags = {flag for member in as_descriptor(name).members for flag in flag_names(member)}
    params |= {key: bool(value) for key, value in params.items() if key.rpartition("__")[2] in flags}
    # A file may hold GLCM's levels beside a bin_width, which alone counted.
    widths = [key for key, value in params.items() if key.endswith("bin_width") and value is not None]
    params |= {levels: None for key in widths if (levels := key.replace("bin_width", "levels")) in params}
    descriptor = as_descriptor(name, **params)
    members = {"": descriptor} | descriptor.named_members
    for key, value in under_prefix(LEARNT, arrays).items():
        if key.endswith("_"):
            label, _, attribute = key.rpartition("__")
            setattr(members[label], attribute, value)
    descriptor.check_fitted()
    for member in descriptor.members:
        check_shapes(member.learnt, member.learnt_shapes() if member.learnt else {})
    return descriptor, int(arrays["revision"])


def members_to_arrays(members: Sequence[Descriptor]) -> dict[str, Any]:
    """Several descriptors, each with its revision. Of a function, the name and the metric are saved."""
    arrays: dict[str, Any] = {"n_descriptors": len(members)}
    for i, member in enumerate(members):
        own = {FUNCTION: member.name, "metric": member.metric} if isinstance(member, Function) else to_arrays(member)
        arrays |= with_prefix(f"descriptor{i}", own)
    return arrays


def members_from_arrays(arrays: Mapping[str, Any], functions: Sequence[Callable[..., Any]]) -> list[Descriptor]:
    """Functions of one name, such as lambdas, are taken in order."""
    members: list[Descriptor] = []
    unused = list(functions)
    for i in range(int(arrays["n_descriptors"])):
        own = under_prefix(f"descriptor{i}", arrays)
        if FUNCTION in own:
            function = _from_json({FUNCTION: str(own[FUNCTION])}, unused)
            unused.remove(function)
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
