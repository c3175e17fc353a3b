"""Descriptors that are made of a user's function, or of other descriptors."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._engine.masks import bounding_box, mirror_outside
from .._engine.threads import Turns
from .._shared.types import Array
from .._shared.validation import check_numbers, finite_range
from .base import Descriptor, check_parameter_names, distinct

#: Users' functions need not be safe for threads, so only one runs at a time.
USER_CODE = Turns()


class WholeImage(Descriptor):
    """A descriptor that takes an image in one piece, and pools no fields."""

    isolates_cells = True
    pools = False

    def apply(self, image: Array, mask: Array | None) -> Array:
        raise NotImplementedError


def mirrored_crop(image: Array, mask: Array) -> tuple[Array, Array]:
    """The bounding box of a region, mirrored outside it, and its mask."""
    box = bounding_box(mask).slices
    return mirror_outside(image[box], mask[box]), mask[box]


@dataclass
class Function(WholeImage):
    """A function from an image to a vector, as a descriptor. Wherever a bare function is passed, it becomes this.

    Parameters
    ----------
    function : callable
        It gets a copy of the image, with the channels last if there are any. Where there is a mask, a function whose
        second argument is required, or None by default, gets that too. Any other gets the region's bounding box,
        mirrored outside the region.
    metric : {"auto", "chi2", "hellinger", "euclidean", "seuclidean"}, optional
        ``"auto"`` is χ² if no feature is negative, and otherwise ``"seuclidean"``.
    """

    function: Callable[..., Any]
    metric: str = "auto"

    sees_colour = True

    @property
    def name(self) -> str:  # type: ignore[override]
        function = self.function.func if isinstance(self.function, functools.partial) else self.function
        return str(getattr(function, "__name__", type(function).__name__))

    @functools.cached_property
    def _takes_mask(self) -> bool:
        try:
            signature = inspect.signature(self.function)
            *_, second = (signature.parameters[name] for name in signature.bind(None, None).arguments)
        except (TypeError, ValueError):
            return False
        # A second argument with a default of its own means something else, and so does the axis of np.mean.
        return second.name != "axis" and (second.default is None or second.default is second.empty)

    def apply(self, image: Array, mask: Array | None) -> Array:
        arguments = [image]
        if mask is not None and self._takes_mask:
            arguments.append(mask)
        elif mask is not None:
            arguments = [mirrored_crop(image, mask)[0]]
        with USER_CODE:
            result = check_numbers(self.function(*map(np.array, arguments)), f"The result of {self.name}")
            vector = result.astype(np.float64).ravel()
        finite_range(vector, f"The result of {self.name}")
        return vector

    def feature_names(self, n_features: int | None = None) -> list[str]:
        """Number the features. Unless it is given, their number is found from one grey image."""
        if n_features is None:
            n_features = len(self.apply(np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8), None))
        return [f"{self.name}_{i}" for i in range(n_features)]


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
        from .registry import as_descriptor

        self.descriptors = [member for each in self.descriptors for member in as_descriptor(each).members]
        if not self.descriptors:
            raise ValueError("descriptor must hold at least one descriptor.")

    @property
    def members(self) -> list[Descriptor]:
        return list(self.descriptors)

    @property
    def named_members(self) -> dict[str, Descriptor]:
        return dict(zip(distinct(member.name for member in self.members), self.members, strict=True))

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

    def fit(self, images: Iterable[Any], labels: Any = None, *, masks: Iterable[Any] | None = None) -> Self:
        if sum(member.learns for member in self.members) > 1:  # Each needs the images, which may be a stream.
            images, masks = list(images), None if masks is None else list(masks)
        self.descriptors = [
            member.unfitted().fit(images, labels, masks=masks) if member.learns else member for member in self.members
        ]
        return self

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
        return self.join_names([member.feature_names() for member in self.members])

    def join_names(self, names: list[list[str]]) -> list[str]:
        """The members' names for their features, made distinct where a member is repeated."""
        members = zip(self.named_members.items(), names, strict=True)
        return [
            name + each.removeprefix(member.name) if name != member.name else each
            for (name, member), own in members
            for each in own
        ]
