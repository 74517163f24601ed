"""The teacher's logits and hidden states, which are cached, and the hints that are derived from the states."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from relzoo._utils.cache import hash_json, read_or_create_arrays, read_or_create_json
from relzoo.distillation.step import HINT_SIZE, capture_classifier_inputs, get_classifier_input_size
from relzoo.example import Example
from relzoo.features import Batch
from relzoo.formats import jsonl
from relzoo.predictor import Predictor

_SHARD_SIZE = 4096  # examples in a cache file, and so the most work that an interrupted run loses
_SAMPLE_SIZE = 30_000  # the approximate number of states that the principal components are fitted on


def compute_teacher_outputs(
    teacher: Predictor, version: str, groups: Sequence[Sequence[Example]], with_hints: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The logits and, optionally, the hints. Each group has its own shards, so adding a group reuses the cache."""
    if with_hints:
        get_classifier_input_size(teacher.model)  # reject a teacher without such layers before the slow work
    shards = [group[start : start + _SHARD_SIZE] for group in groups for start in range(0, len(group), _SHARD_SIZE)]
    progress = tqdm(shards, "Running the teacher", leave=False, disable=None)
    logits, states = zip(*(_predict_shard(teacher, version, shard, with_hints) for shard in progress))
    hints = _project_hidden_states(torch.from_numpy(np.concatenate(states))) if with_hints else None
    return np.concatenate(logits), hints


def _predict_shard(
    teacher: Predictor, version: str, shard: Sequence[Example], with_states: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    def concatenate_outputs(batch: Batch) -> Tensor:
        with capture_classifier_inputs(teacher.model) as states:
            return torch.cat([teacher.model.answer(batch), states[-1].float()], 1)

    @cache
    def run_teacher() -> np.ndarray:
        return teacher.outputs(shard, concatenate_outputs) if with_states else teacher.logits(shard)

    label_count = len(teacher.labels)
    name = f"teacher/{hash_json(version, teacher.featurizer.task.annotator.parser, list(map(jsonl.dump, shard)))}"
    logits = read_or_create_json(name, lambda: run_teacher()[:, :label_count].astype(float).round(3).tolist())
    if not with_states:
        return np.array(logits, np.float32), None
    arrays = read_or_create_arrays(name, lambda: {"states": run_teacher()[:, label_count:].astype(np.float16)})
    return np.array(logits, np.float32), arrays["states"]


def _project_hidden_states(states: Tensor) -> np.ndarray:
    """The states' first principal components, with unit variance overall.

    They are half whitened. Otherwise the few components that decide the label, which the logits already convey,
    would dominate the loss.
    """
    sample = states[:: 1 + len(states) // _SAMPLE_SIZE].float()
    mean = sample.mean(0)
    variances, directions = (part.flip(-1)[..., :HINT_SIZE] for part in torch.linalg.eigh(sample.T.cov(correction=0)))
    variances = variances.clamp(min=1e-6 * variances[0] + 1e-12)
    basis = directions / variances**0.25 / variances.sqrt().mean().sqrt()
    basis = torch.nn.functional.pad(basis, (0, HINT_SIZE - len(variances)))
    return torch.cat([((part - mean) @ basis).half() for part in states.split(_SHARD_SIZE)]).numpy()
