"""The experiments of the RAMBP and BRINT papers."""

from .experiment import PaperExperiment

__all__ = ["PaperExperiment"]
