"""Knowledge distillation: a teacher labels the training data, augmented copies of it, and unlabelled text."""

from relzoo.distillation.calibration import calibrate
from relzoo.distillation.targets import Lessons, teach

__all__ = ["Lessons", "calibrate", "teach"]
