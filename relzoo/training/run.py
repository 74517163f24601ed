"""Creates the model, the DataModule and the Trainer that a configuration describes."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer, seed_everything
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.plugins import CheckpointIO

from relzoo.data.splits import get_split_state
from relzoo.errors import OptionError
from relzoo.migrations.splits import add_v1_run_record
from relzoo.serialization.checkpoint import load_weights, resolve_checkpoint_path
from relzoo.training.config import RunConfig
from relzoo.training.failures import suppress_info_logs, translate_trainer_errors
from relzoo.training.launch import check_processes, select_hardware_arguments
from relzoo.training.option_types import instantiate_values, list_class_options
from relzoo.training.progress import ProgressCallback
from relzoo.training.record import RunRecordCallback
from relzoo.training.run_directory import AtomicCheckpointIO, RunDirectoryCallback
from relzoo.training.run_length import AutoEpochs, AutoEpochsCallback
from relzoo.training.seeding import PerEpochSeedCallback
from relzoo.training.stored_options import ANNOTATOR_OPTIONS, get_stored_arguments, select_resume_options

RUNS_DIRECTORY = Path("runs")
"""The parent of a new run directory that no option names."""

# Lightning accepts these Trainer options, but they could have no effect on a run.
_UNSUPPORTED_TRAINER_OPTIONS = {
    "overfit_batches": "relzoo draws new batches in each epoch. Use --trainer.limit_train_batches or a small file",
    "use_distributed_sampler": "relzoo always shards the batches itself",
    "limit_predict_batches": "fit, validate and test do not run Lightning's prediction loop",
    "model_registry": "relzoo writes checkpoints only to the run directory",
}


class Run:
    """The objects of one `fit`, `validate` or `test`. Creating them reads no data and writes no file.

    Args:
        config: The options. It is not modified.
        callbacks: Callbacks to add to those in `config`.

    Attributes:
        config: A copy of the options, with the seed and, once training starts, the number of epochs resolved.
        directory: The run directory.
        checkpoint_path: The file that `ckpt_path` refers to, if it is set.
        model: The model.
        datamodule: The DataModule.
        trainer: The Trainer.
        directory_callback: In `fit`, the callback that has the metrics and the best epoch.
    """

    def __init__(self, config: RunConfig, callbacks: Sequence[Callback] = ()) -> None:
        options = config.options
        draws_seed = isinstance(options.seed_everything, bool)
        self.seed = secrets.randbelow(2**31) if draws_seed else options.seed_everything
        options = replace(options, seed_everything=self.seed)
        self.config = replace(config, trainer=dict(config.trainer), options=options, checkpoint=None)
        self.checkpoint_path = resolve_checkpoint_path(options.ckpt_path) if options.ckpt_path else None
        self.directory = self._select_directory()
        with suppress_info_logs(), translate_trainer_errors():
            seed_everything(self.seed, workers=True)
            self.model, self.datamodule = config.model.instantiate(), config.data.instantiate()
            self.trainer = self._create_trainer(callbacks)
        if draws_seed and self.trainer.num_devices * self.trainer.num_nodes > 1:
            raise OptionError("every process needs the same seed. Set --seed_everything to an integer")

    def restore_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Load the weights and the data split of `ckpt_path` or `finetune`."""
        is_finetuning = self.checkpoint_path is None
        # Fine-tuning may change any option that leaves the shapes of the weights unchanged.
        load_weights(self.model, checkpoint | {"hyper_parameters": {}} if is_finetuning else checkpoint)
        split_state = get_split_state(checkpoint, finetune=is_finetuning)
        self.datamodule.load_state_dict(add_v1_run_record(split_state, checkpoint["source"]))
        stored = get_stored_arguments(checkpoint, "data")
        if is_finetuning:
            self.model.relabel()
        elif any(stored[name] != self.datamodule.hparams[name] for name in ANNOTATOR_OPTIONS if name in stored):
            featurizer = self.model.featurizer
            featurizer.task = replace(featurizer.task, annotator=self.datamodule.annotator())

    def _select_directory(self) -> Path:
        if directory := self.config.trainer["default_root_dir"]:
            return Path(directory).expanduser()
        if self.checkpoint_path:
            return self.checkpoint_path.parent
        name = f"{self.config.model_class.__name__}-{self.config.data_class.__name__}-{time.strftime('%Y%m%d-%H%M%S')}"
        candidates = (RUNS_DIRECTORY / (name.lower() + (f"-{n}" if n > 1 else "")) for n in range(1, 10_000))
        return next(path for path in candidates if not path.exists())

    def _create_trainer(self, extra_callbacks: Sequence[Callback]) -> Trainer:
        arguments = instantiate_values(self.config.trainer)
        for name, reason in _UNSUPPORTED_TRAINER_OPTIONS.items():
            if name in arguments and arguments[name] != list_class_options(Trainer)[name].default:
                raise OptionError(f"--trainer.{name} is not supported: {reason}")
        arguments["plugins"] = _as_list(arguments["plugins"])
        if any(isinstance(plugin, CheckpointIO) for plugin in arguments["plugins"]):
            raise OptionError("--trainer.plugins cannot have a CheckpointIO: relzoo reads and writes the checkpoints")
        callbacks = [*_as_list(arguments["callbacks"]), *extra_callbacks]
        has_progress_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
        if arguments["enable_progress_bar"] is not False and not has_progress_bar:
            callbacks.append(ProgressCallback())
        is_fit = self.config.command == "fit"
        arguments |= select_hardware_arguments(arguments) | {
            "callbacks": callbacks + (self._create_fit_callbacks() if is_fit else []),
            "default_root_dir": self.directory,
            # With False, the Trainer rejects RunDirectoryCallback; with True and without it, it adds ModelCheckpoint.
            "enable_checkpointing": is_fit,
        }
        trainer = Trainer(**arguments)
        check_processes(trainer)
        trainer.strategy.checkpoint_io = AtomicCheckpointIO()
        return trainer

    def _create_fit_callbacks(self) -> list[Callback]:
        config = self.config
        saves_checkpoints = config.trainer["enable_checkpointing"] is not False and not config.trainer["fast_dev_run"]
        self.directory_callback = RunDirectoryCallback(
            self.directory, lambda: select_resume_options(config), saves_checkpoints
        )
        return [
            AutoEpochsCallback(config.options.auto_epochs, self._record_epochs),
            RunRecordCallback(self.directory, config, self.datamodule),
            self.directory_callback,
            PerEpochSeedCallback(self.seed),
        ]

    def _record_epochs(self, epochs: int) -> None:
        self.config.trainer["max_epochs"] = epochs
        self.config.options.auto_epochs = AutoEpochs()


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]
