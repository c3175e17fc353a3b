"""Scoring descriptors on a data set, trained on clean images and tested on degraded ones."""

from .protocol import evaluate

__all__ = ["evaluate"]
