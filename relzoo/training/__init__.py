"""Training and evaluation as functions. `relzoo fit`, `validate`, `test`, studies and searches call them."""

from relzoo.training.config import RunConfig
from relzoo.training.evaluation import EvaluationResult, evaluate, run_evaluation
from relzoo.training.fitting import TrainResult, run_training, train
from relzoo.training.option_types import list_class_options
from relzoo.training.run import Run
from relzoo.training.sources import resolve_config

__all__ = [
    "EvaluationResult",
    "Run",
    "RunConfig",
    "TrainResult",
    "evaluate",
    "list_class_options",
    "resolve_config",
    "run_evaluation",
    "run_training",
    "train",
]
