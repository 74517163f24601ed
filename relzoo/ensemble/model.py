"""The model that averages the calibrated probabilities of its members."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.ensemble.featurizer import EnsembleFeaturizer
from relzoo.errors import OptionError
from relzoo.features import Batch
from relzoo.models import RelationModel


class Ensemble(RelationModel):
    """The mean of several trained models' probabilities. `write_ensemble` creates one."""

    featurizer: EnsembleFeaturizer

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.register_state_dict_post_hook(_remove_member_featurizers)
        self.register_load_state_dict_pre_hook(_add_member_featurizers)

    def make_featurizer(self) -> EnsembleFeaturizer:
        return EnsembleFeaturizer()

    def build(self) -> None:
        for member in self.featurizer.members:
            member.configure_model()
        self.members = nn.ModuleList(self.featurizer.members)

    def forward(self, batch: Batch) -> Tensor:
        log_probabilities = []
        for member, column in zip(self.featurizer.members, self.featurizer.member_columns):
            logits = member.answer(column.select_fields(batch)) / member.calibration
            label_order = [member.vocab.labels.index(label) for label in self.vocab.labels]
            log_probabilities.append(logits.log_softmax(-1)[:, label_order])
        return torch.stack(log_probabilities).logsumexp(0) - math.log(len(log_probabilities))

    def relabel(self) -> None:
        raise OptionError("an ensemble cannot be fine-tuned. Fine-tune its members, and combine them again")


def _remove_member_featurizers(model: Ensemble, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    """The ensemble's own extra state contains those of its members, so a file need not store them twice."""
    for index in range(len(model.members)):
        del state_dict[f"{prefix}members.{index}._extra_state"]


def _add_member_featurizers(model: Ensemble, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    for index, member in enumerate(model.featurizer.members):
        state_dict[f"{prefix}members.{index}._extra_state"] = member.get_extra_state()
