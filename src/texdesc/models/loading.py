"""Opening whatever a model's `save` wrote."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._shared.types import PathLike
from ..descriptors import storage
from ..io.archives import read_archive
from .gallery import Gallery


def load_model(path: PathLike, *, functions: Sequence[Callable[..., Any]] = ()) -> Any:
    """Read a fitted descriptor or a gallery from the ``.npz`` file that its `save` wrote. Nothing is unpickled.

    Parameters
    ----------
    path : path
    functions : sequence of callable, optional
        Your own functions that the model uses. The file holds only their names.

    Returns
    -------
    model : Descriptor or Gallery

    Raises
    ------
    ValueError
        If the file is damaged, newer than this texdesc, or of another revision of its descriptor.
    """
    builders: dict[str, Any] = {
        kind: functools.partial(build, functions=functions)
        for kind, build in (("descriptor", storage.from_arrays), ("gallery", Gallery.from_arrays))
    }
    model = read_archive(path, builders, "a model that texdesc saved")
    if isinstance(model, Gallery):
        return model
    descriptor, revision = model
    storage.check_revision(descriptor, revision, str(path), "fit it again")
    return descriptor
