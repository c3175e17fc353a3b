"""Fast texture descriptors that keep working on badly degraded images."""

import lazy_loader

__version__ = "0.3.0"

# Names load on first use, from the list in __init__.pyi, so that importing texdesc does not import numba.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# `from texdesc import *` must work without the extras, and must hide no module of the same name.
__all__ = [name for name in _names if name not in ("dask", "plot", "sklearn", "io")]
