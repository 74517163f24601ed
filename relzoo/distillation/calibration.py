"""Temperature scaling (Guo et al. 2017): one number that makes a model's probabilities match its accuracy."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F

from relzoo._utils.files import atomic_write
from relzoo.example import Example
from relzoo.models import RelationModel
from relzoo.predictor import Predictor
from relzoo.serialization.checkpoint import read_checkpoint, restore_model


def calibrate(path: Path, examples: Sequence[Example], model_class: type[RelationModel] | None = None) -> float:
    """Store in a checkpoint the temperature that gives held-out examples the lowest loss. No label changes."""
    checkpoint = read_checkpoint(path)
    model = Predictor(restore_model(checkpoint, model_class))
    known = [example for example in examples if example.label in model.labels]
    logits = torch.from_numpy(model.logits(known))
    gold = torch.tensor([model.labels.index(example.label or "") for example in known], dtype=torch.long)
    temperatures = [round(value, 3) for value in torch.logspace(-1, 1, 201).tolist()]
    best = min(temperatures, key=lambda value: float(F.cross_entropy(logits / value, gold))) if known else 1.0
    checkpoint["hyper_parameters"]["calibration"] = best
    del checkpoint["source"]
    with atomic_write(path) as file:
        torch.save(checkpoint, file)
    return best
