"""What a model is trained for: the loss, the decoding of its logits, the metric, and the training step."""

from relzoo.objectives.evaluation import Evaluation
from relzoo.objectives.single_label import LossName, SingleLabelObjective
from relzoo.objectives.steps import DuplicatedStep, StepOutput, TrainingStep

__all__ = ["DuplicatedStep", "Evaluation", "LossName", "SingleLabelObjective", "StepOutput", "TrainingStep"]
