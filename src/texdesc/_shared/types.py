"""Type aliases."""

import os
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
PathLike: TypeAlias = str | os.PathLike[str]
#: An array, a path or a Pillow image.
ImageLike: TypeAlias = Any
