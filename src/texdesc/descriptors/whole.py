"""Descriptors that take an image in one piece, such as a user's function."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.masks import mirrored_crop
from .._engine.threads import Turns
from .._shared.types import Array
from .._shared.validation import check_choice, check_numbers, finite_range
from .base import Descriptor
from .saving import name_of_function

#: Users' functions need not be safe for threads, so only one runs at a time.
USER_CODE = Turns()


class WholeImage(Descriptor):
    """A descriptor that takes an image in one piece, and pools no fields."""

    isolates_cells = True
    pools = False
    has_fields = False

    @property
    def border(self) -> int:
        return 0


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

    sees_color = True
    runs_user_code = True
    has_fixed_length = False

    def check(self) -> None:
        check_choice(self.metric, "metric", ("auto", "chi2", "hellinger", "euclidean", "seuclidean"))

    @property
    def changed_params(self) -> dict[str, Any]:
        return {}

    @property
    def name(self) -> str:  # type: ignore[override]
        return name_of_function(self.function)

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
