"""Finding defects in a surface that was learnt from good images. `docs/defects.md` explains the method."""

from .estimator import DefectDetector

__all__ = ["DefectDetector"]
