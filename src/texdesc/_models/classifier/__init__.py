"""The trained classifier. `docs/classify.md` explains its method."""

from .estimator import TextureClassifier

__all__ = ["TextureClassifier"]
