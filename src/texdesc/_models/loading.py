"""Opening whatever a model's `save` wrote."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._shared.types import Array, PathLike
from ..descriptors import storage
from ..io.archives import read_archive
from .gallery import Gallery


def load_model(path: PathLike, *, functions: Sequence[Callable[..., Any]] = ()) -> Any:
    """Read a trained model from the ``.npz`` file that its `save` wrote. Nothing is unpickled.

    Parameters
    ----------
    path : path
    functions : sequence of callable, optional
        Your own functions that the model uses. The file holds only their names.

    Returns
    -------
    model : TextureClassifier, PixelClassifier, DefectDetector, Descriptor or Gallery

    Raises
    ------
    ValueError
        If the file is damaged, newer than this texdesc, or of another revision of its descriptor.
    """
    builders: dict[str, Any] = {
        "descriptor": storage.from_arrays,
        "gallery": Gallery._from_arrays,
        "classifier": _classifier,
        "detector": _detector,
        "pixel classifier": _pixel_classifier,
    }
    builders = {kind: functools.partial(build, functions=functions) for kind, build in builders.items()}
    model = read_archive(path, builders, "a model that texdesc saved")
    if not isinstance(model, tuple):
        return model
    descriptor, revision = model
    storage.check_revision(descriptor, revision, str(path), "fit it again")
    return descriptor


def _classifier(stored: dict[str, Array], functions: Sequence[Callable[..., Any]]) -> Any:
    from .classifier import TextureClassifier  # scikit-learn is slow to import, and a gallery does not need it.

    return TextureClassifier._from_arrays(stored, functions)


def _detector(stored: dict[str, Array], functions: Sequence[Callable[..., Any]]) -> Any:
    from .defects import DefectDetector

    return DefectDetector._from_arrays(stored)


def _pixel_classifier(stored: dict[str, Array], functions: Sequence[Callable[..., Any]]) -> Any:
    from .pixels.estimator import PixelClassifier

    return PixelClassifier._from_arrays(stored)
