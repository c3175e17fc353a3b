"""Scoring descriptors on a data set, trained on clean images and tested on degraded ones."""

from .classification import evaluate
from .papers import PaperExperiment
from .retrieval import evaluate_retrieval

__all__ = ["PaperExperiment", "evaluate", "evaluate_retrieval"]
