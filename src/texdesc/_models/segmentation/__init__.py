"""Dividing an image into regions of one texture. `docs/segment.md` explains the method."""

from .function import segment

__all__ = ["segment"]
