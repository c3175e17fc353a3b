"""What makes a model of images a scikit-learn estimator."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from sklearn.base import BaseEstimator

AnyMethod = TypeVar("AnyMethod", bound=Callable[..., Any])


class ImageEstimator(BaseEstimator):
    """An estimator whose `X` is images. With metadata routing on, its methods ask for `masks` by default."""

    takes_images = True

    def __init_subclass__(cls, **options: Any) -> None:
        for method in ("fit", "transform", "predict", "predict_proba", "decision_function", "score"):
            if hasattr(cls, method):
                setattr(cls, f"_{cls.__name__}__metadata_request__{method}", {"masks": True})
        super().__init_subclass__(**options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def also_named(**names: str) -> Callable[[AnyMethod], AnyMethod]:
    """Let a method take scikit-learn's `X` and `y` under the names that the rest of texdesc gives them, too."""

    def decorate(method: AnyMethod) -> AnyMethod:
        @functools.wraps(method)
        def renaming(self: Any, *args: Any, **keywords: Any) -> Any:
            renamed = {names[key]: keywords.pop(key) for key in names if key in keywords}
            return method(self, *args, **keywords, **renamed)

        return renaming  # type: ignore[return-value]

    return decorate
