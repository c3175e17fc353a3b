"""The register of names, and the one way from any spelling of a descriptor to its object."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import entry_points
from typing import Any, TypeVar

from .._shared.validation import check_choice
from .base import Descriptor, check_parameter_names, parameter_names
from .composite import Function, Joined

Kind = TypeVar("Kind", bound=type[Descriptor])

Result = TypeVar("Result")
DESCRIPTORS: dict[str, type[Descriptor]] = {}


def register(kind: Kind) -> Kind:
    """Make a class of descriptor known by its `name`. Use it as a decorator.

    A package can also list the class under the entry point group ``texdesc.descriptors``, by that name. Then the
    command finds it too.
    """
    if not (isinstance(kind, type) and issubclass(kind, Descriptor) and kind.name.isidentifier()):
        raise TypeError(f"Only a subclass of Descriptor with a name like 'my_texture' can be registered, not {kind}.")
    taken = DESCRIPTORS.get(kind.name, kind)
    if (taken.__module__, taken.__qualname__) != (kind.__module__, kind.__qualname__):  # A notebook may define it anew.
        raise ValueError(f"The name {kind.name!r} is taken by {taken.__module__}.{taken.__qualname__}.")
    DESCRIPTORS[kind.name] = kind
    remembered.cache_clear()
    return kind


@functools.lru_cache(maxsize=64, typed=True)
def remembered(make: Callable[..., Result], /, *args: Any, **params: Any) -> Result:
    """What `make` gave for these arguments, unless a name has had a new meaning since."""
    return make(*args, **params)


def _find(name: str) -> type[Descriptor]:
    if name not in DESCRIPTORS:
        for plugin in entry_points(group="texdesc.descriptors", name=name):
            register(plugin.load())
    return DESCRIPTORS[check_choice(name, "descriptor", DESCRIPTORS)]


def is_pair(spec: Any) -> bool:
    """Whether it is a descriptor with its parameters, such as ``("lbp", {"radius": 2})``."""
    return isinstance(spec, tuple | list) and len(spec) == 2 and isinstance(spec[1], Mapping)


def as_descriptor(descriptor: Any, /, **params: Any) -> Descriptor:
    """Make the object that a `descriptor` argument stands for.

    Parameters
    ----------
    descriptor : str, Descriptor, callable, or list of them
        A list, or names with ``+`` between them, are joined.
    **params
        Parameters to set. A given object is left as it is, and a function gets them as keywords.

    Returns
    -------
    descriptor : Descriptor

    Examples
    --------
    >>> as_descriptor("ambp", mapping="riu2")
    AMBP(mapping='riu2', max_window=5)
    """
    if is_pair(descriptor):
        return as_descriptor(descriptor[0], **{**descriptor[1], **params})
    if isinstance(descriptor, str):
        descriptor = [name.strip() for name in descriptor.split("+")] if "+" in descriptor else _find(descriptor)
    if isinstance(descriptor, tuple | list):
        descriptor = Joined(descriptor)
    if isinstance(descriptor, Descriptor):
        return copy.copy(descriptor).set_params(**params) if params else descriptor
    if isinstance(descriptor, type) and issubclass(descriptor, Descriptor):
        check_parameter_names(descriptor.name, params, parameter_names(descriptor))
        return descriptor(**params)
    if callable(descriptor):
        return Function(functools.partial(descriptor, **params) if params else descriptor)
    raise TypeError(f"descriptor must be a name, a Descriptor or a function, not {descriptor!r}.")


def share_parameters(names: Iterable[str], params: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """Give each descriptor the parameters that it takes. One that none takes is left in, to be refused by name."""

    def takes(name: str, key: str) -> bool:
        descriptor = as_descriptor(name)
        return any(key in each.get_params() for each in (descriptor, *descriptor.members))

    names = list(names)
    unknown = {key for key in params if not any(takes(name, key) for name in names)}
    return {name: (name, {key: params[key] for key in params if key in unknown or takes(name, key)}) for name in names}
