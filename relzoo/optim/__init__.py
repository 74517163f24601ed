"""How a model's weights are updated: optimizers, schedules, row-wise steps, averaging and CUDA graphs."""

from relzoo.optim.averaging import WeightAverageCallback
from relzoo.optim.cuda_graphs import CapturedTraining
from relzoo.optim.optimizers import OptimizerName, make_optimizer
from relzoo.optim.schedule import Schedule, ScheduleName
from relzoo.optim.steps import OptimizerStepCallback

__all__ = [
    "CapturedTraining",
    "OptimizerName",
    "OptimizerStepCallback",
    "Schedule",
    "ScheduleName",
    "WeightAverageCallback",
    "make_optimizer",
]
