"""Ablations, hyperparameter searches, significance tests and reports. Only `ablate` and `tune` import torch."""

from relzoo.experiments.ablation import ablate
from relzoo.experiments.comparison import Comparison, compare
from relzoo.experiments.reporting import report
from relzoo.experiments.study import Study, study_names
from relzoo.experiments.tuning import tune

__all__ = ["Comparison", "Study", "ablate", "compare", "report", "study_names", "tune"]
