"""Finding and reading image files, at their full depth."""

import lazy_loader

# The decoders take a while to import, and neither arrays nor `--help` need them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
