"""Joining descriptors, and the one way from any spelling of a descriptor to its object."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Self, TypeVar

from .._shared.types import Array
from .._shared.validation import check_choice
from ..io.picture import Picture
from . import registry
from .base import Descriptor, check_parameter_names, parameter_names, relabelled
from .whole import Function

Kind = TypeVar("Kind", bound=type[Descriptor])


@dataclass
class Joined(Descriptor):
    """Several descriptors, one vector after another. ``"robust+clbp"`` and ``Robust() + CLBP()`` make one.

    If all are compared by χ², each is divided by their number, and so is the whole. Otherwise the metric is
    ``"seuclidean"``. A member's parameters have its name in front, as in ``clbp__radius``. Without that, a parameter
    goes to each member that takes it.

    Parameters
    ----------
    descriptors : sequence
        Names, descriptors or functions.
    """

    descriptors: Sequence[Any]

    def check(self) -> None:
        self.descriptors = [member for each in self.descriptors for member in as_descriptor(each).members]
        if not self.descriptors:
            raise ValueError("descriptor must hold at least one descriptor.")

    @property
    def members(self) -> list[Descriptor]:
        return list(self.descriptors)

    @property
    def name(self) -> str:  # type: ignore[override]
        return "+".join(member.name for member in self.members)

    @property
    def metric(self) -> str:  # type: ignore[override]
        metrics = {member.metric if isinstance(member.metric, str) else "chi2" for member in self.members}
        return "chi2" if metrics == {"chi2"} else "auto" if metrics <= {"chi2", "auto"} else "seuclidean"

    @property
    def revision(self) -> int:  # type: ignore[override]
        return 1 + sum(member.revision - 1 for member in self.members)

    @property
    def learns(self) -> bool:  # type: ignore[override]
        return any(member.learns for member in self.members)

    def fit_pictures(self, pictures: Sequence[Picture], classes: Array | None) -> Self:
        self.descriptors = [
            member.unfitted().fit_pictures(pictures, classes) if member.learns else member for member in self.members
        ]
        return self

    @property
    def changed_params(self) -> dict[str, Any]:
        return self._of_members(lambda member: member.changed_params)

    def check_fitted(self) -> None:
        for member in self.members:
            member.check_fitted()

    def _of_members(self, get: Callable[[Descriptor], dict[str, Any]]) -> dict[str, Any]:
        members = self.named_members.items()
        return {f"{name}__{key}": value for name, member in members for key, value in get(member).items()}

    @property
    def params(self) -> dict[str, Any]:
        return self._of_members(lambda member: member.params)

    @property
    def learnt(self) -> dict[str, Any]:
        return self._of_members(lambda member: member.learnt)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"descriptors": self.descriptors} | (self._of_members(Descriptor.get_params) if deep else {})

    def set_params(self, **params: Any) -> Self:
        self.descriptors = params.pop("descriptors", self.descriptors)
        self.check()
        known = list(self._of_members(Descriptor.get_params))
        check_parameter_names(self.name, params, dict.fromkeys([key.partition("__")[2] for key in known] + known))
        changed = []
        for name, member in self.named_members.items():
            own = {key.removeprefix(f"{name}__"): value for key, value in params.items()}
            changed.append(copy.copy(member).set_params(**{key: own[key] for key in member.get_params() if key in own}))
        self.descriptors = changed
        return self

    def __sklearn_clone__(self) -> Self:
        return self.unfitted()

    def feature_names(self) -> list[str]:
        members = self.named_members.items()
        return [name for label, member in members for name in relabelled(member.feature_names(), member, label)]


Descriptor._join = Joined


def register(kind: Kind) -> Kind:
    """Make a class of descriptor known by its `name`. Use it as a decorator.

    A package can also list the class under the entry point group ``texdesc.descriptors``, by that name. Then the
    command finds it too.

    Parameters
    ----------
    kind : type
        A subclass of `Descriptor`.

    Returns
    -------
    kind : type
        The same class.
    """
    if not (isinstance(kind, type) and issubclass(kind, Descriptor) and kind.name.isidentifier()):
        raise TypeError(f"Only a subclass of Descriptor with a name like 'my_texture' can be registered, not {kind}.")
    taken = registry.DESCRIPTORS.get(kind.name, kind)
    if (taken.__module__, taken.__qualname__) != (kind.__module__, kind.__qualname__):  # A notebook may define it anew.
        raise ValueError(f"The name {kind.name!r} is taken by {taken.__module__}.{taken.__qualname__}.")
    registry.DESCRIPTORS[kind.name] = kind
    registry.remembered.cache_clear()
    return kind


def _find(name: str) -> type[Descriptor]:
    if name not in registry.DESCRIPTORS:
        for plugin in entry_points(group="texdesc.descriptors", name=name):
            register(plugin.load())
    return registry.DESCRIPTORS[check_choice(name, "descriptor", registry.DESCRIPTORS)]


def is_pair(spec: Any) -> bool:
    """Whether it is a descriptor with its parameters, such as ``("lbp", {"radius": 2})``."""
    return isinstance(spec, tuple | list) and len(spec) == 2 and isinstance(spec[1], Mapping)


def as_descriptor(descriptor: Any, /, **params: Any) -> Descriptor:
    """Make the object that a `descriptor` argument stands for.

    Parameters
    ----------
    descriptor : str, Descriptor, callable, or list of them
        A list, or names with ``+`` between them, are joined. A function of ours, such as `texdesc.rambp`, means the
        descriptor of its name.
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
        return _of_function(functools.partial(descriptor, **params) if params else descriptor)
    raise TypeError(f"descriptor must be a name, a Descriptor or a function, not {descriptor!r}.")


def _of_function(function: Callable[..., Any]) -> Descriptor:
    """One of our own functions means its descriptor, and not its map of codes as a vector."""
    plain, params = (function.func, function.keywords) if isinstance(function, functools.partial) else (function, {})
    for ours, kind in registry.MAP_FUNCTIONS:
        if plain is ours and kind is None:
            raise TypeError(f"{ours.__name__} is a stage of RAMBP, and no descriptor. Pass rambp.")
        if plain is ours:
            return as_descriptor(kind, **{key: value for key, value in params.items() if key != "workers"})
    return Function(function)


def share_parameters(names: Iterable[str], params: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """Give each descriptor the parameters that it takes. One that none takes is left in, to be refused by name."""

    def takes(name: str, key: str) -> bool:
        descriptor = as_descriptor(name)
        return any(key in each.get_params() for each in (descriptor, *descriptor.members))

    names = list(names)
    unknown = {key for key in params if not any(takes(name, key) for name in names)}
    return {name: (name, {key: params[key] for key in params if key in unknown or takes(name, key)}) for name in names}
