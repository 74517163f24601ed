"""Records a run's options in `config.yaml`, and its data, parser, vectors and versions in `run.json`."""

import hashlib
import json
import platform
import sys
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer

from relzoo._utils.cache import hash_json
from relzoo._utils.files import write_text
from relzoo.data import RelationDataModule, Split
from relzoo.errors import DataError, RelzooError
from relzoo.features import Featurizer
from relzoo.text.parsers import get_parser
from relzoo.training.config import RunConfig

_PACKAGES = ("relzoo", "torch", "pytorch_lightning", "torchmetrics", "numpy", "transformers")


class RunRecordCallback(Callback):
    """Writes both files, and rejects examples that differ from those of the run's first start or of another rank.

    Args:
        directory: The run directory.
        config: The run's options.
        datamodule: The run's dataset.
    """

    def __init__(self, directory: Path, config: RunConfig, datamodule: RelationDataModule) -> None:
        self.directory, self.config, self.datamodule = directory, config, datamodule
        self.record: dict[str, Any] = {}

    @property
    def state_key(self) -> str:
        return "RunRecord"  # part of the checkpoint format

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        # Building the model releases the vectors, so they are hashed now. A fine-tuned model loads none.
        self._vectors = None if self.config.options.finetune else _describe_vectors(pl_module.featurizer)

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        datamodule, options = self.datamodule, self.config.options
        splits: list[Split] = ["train", "val"] if datamodule.validates else ["train"]
        data = {
            split: {"examples": len(datamodule.examples(split)), "sha256": datamodule.checksum(split)}
            for split in splits
        }
        self.record = self.record or {
            "seed": options.seed_everything,
            "finetune": options.finetune,
            **self.config.distillation.get_provenance(),
            "data": data,
            "parser": _describe_parser(pl_module.featurizer),
            "vectors": self._vectors,
            "starts": [],
        }
        if changed_split := next(
            (split for split in splits if self.record["data"].setdefault(split, data[split]) != data[split]), None
        ):
            raise DataError(
                f"the {changed_split} examples are not those that the run began with. Restore them, or start a "
                f"new run from this one with --finetune {self.directory}"
            )
        if trainer.world_size > 1:
            local_hash = hash_json(data, pl_module.get_extra_state(), self._vectors and self._vectors["sha256"])
            if not trainer.strategy.reduce_boolean_decision(trainer.strategy.broadcast(local_hash) == local_hash):
                raise DataError("the processes have different examples or vectors. Give every node the same files")

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.record["starts"].append(_describe_environment(trainer))
        if trainer.is_global_zero:
            # A resumed run has no `finetune` option, but repeating it from `config.yaml` requires the original one.
            options = replace(self.config.options, finetune=self.record["finetune"])
            write_text(self.directory / "config.yaml", replace(self.config, options=options).to_yaml())
            write_text(self.directory / "run.json", json.dumps(self.record, indent=1) + "\n")

    def state_dict(self) -> dict[str, Any]:
        return self.record

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.record = state_dict


def _describe_vectors(featurizer: Featurizer) -> dict[str, Any] | None:
    if not (vocab := featurizer.vocab).words:
        return None
    checksum = None if vocab.vectors is None else hashlib.sha256(np.ascontiguousarray(vocab.vectors).data).hexdigest()
    return {"source": featurizer.vectors or featurizer.task.vectors, "sha256": checksum}


def _describe_parser(featurizer: Featurizer) -> dict[str, Any]:
    annotator, version = featurizer.task.annotator, None
    with suppress(RelzooError, metadata.PackageNotFoundError):  # an unused parser need not be installed
        version = get_parser(annotator.parser, annotator.lang).version
    return {"name": annotator.parser, "version": version, "lang": annotator.lang, "tokenizer": annotator.tokenizer}


def _describe_environment(trainer: Trainer) -> dict[str, Any]:
    """Return the settings that affect numerical results and may differ at each resume."""
    versions = {"python": platform.python_version()}
    for name in filter(sys.modules.__contains__, _PACKAGES):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {
        "epoch": trainer.current_epoch,
        "device": trainer.strategy.root_device.type,
        "precision": trainer.precision,
        "processes": trainer.world_size,
        "threads": torch.get_num_threads(),
        "versions": versions,
    }
