"""RAMBP, the robust adaptive median binary pattern."""

from .descriptor import RAMBP

__all__ = ["RAMBP"]
