"""The robust descriptor."""

from .descriptor import Robust

__all__ = ["Robust"]
