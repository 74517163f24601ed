"""Several trained models as one, which averages their probabilities."""

from relzoo.ensemble.model import Ensemble
from relzoo.ensemble.writer import write_ensemble

__all__ = ["Ensemble", "write_ensemble"]
