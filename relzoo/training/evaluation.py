"""Scores a checkpoint on the validation or test split."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from relzoo.errors import make_unknown_name_error
from relzoo.integrations.wandb_logging import log_evaluation, open_wandb_run
from relzoo.prediction import Prediction
from relzoo.training.config import Command, RunConfig
from relzoo.training.failures import suppress_info_logs, translate_trainer_errors
from relzoo.training.result_files import select_result_name, write_test_results
from relzoo.training.run import Run
from relzoo.training.sources import resolve_config
from relzoo.training.tables import replace_tables

_COMMANDS: dict[str, Command] = {"val": "validate", "test": "test"}


@dataclass(frozen=True)
class EvaluationResult:
    """The outcome of `evaluate`.

    Attributes:
        report: The scores, as in `test.json`. It is empty if a Trainer option disabled the pass.
        records: Each example with its predicted and `gold` label. It is empty after a partial pass.
        report_path: The file that `report` was written to, after a complete pass over the test split.
        is_global_zero: Whether this process is rank 0, which writes the files.
    """

    report: dict[str, Any] = field(repr=False)
    records: list[dict[str, Any]] = field(repr=False)
    report_path: Path | None = None
    is_global_zero: bool = field(default=True, repr=False)

    @property
    def f1(self) -> float:
        """The dataset's official F1 in percent."""
        return self.report["f1"]


def evaluate(
    checkpoint: str | Path,
    split: Literal["val", "test"] = "test",
    options: Mapping[str, Any] | None = None,
    *,
    output_directory: str | Path | None = None,
) -> EvaluationResult:
    """Score a checkpoint as `relzoo validate` or `relzoo test` does.

    Args:
        checkpoint: A checkpoint, or a run directory for its `best.ckpt`.
        split: `val` or `test`.
        options: Options of the command without the leading dashes, such as `{"data.test": "other.csv"}`.
            A table can replace a data file, as in `train`.
        output_directory: The directory for the test results. By default it is the checkpoint's.
    """
    if split not in _COMMANDS:
        raise make_unknown_name_error("split", split, _COMMANDS)
    directory = {} if output_directory is None else {"trainer.default_root_dir": output_directory}
    options = replace_tables({**(options or {}), **directory, "ckpt_path": checkpoint})
    return run_evaluation(resolve_config(options=options, command=_COMMANDS[split]))


def run_evaluation(config: RunConfig) -> EvaluationResult:
    """Evaluate with a configuration from `resolve_config` whose command is `validate` or `test`."""
    checkpoint = config.take_checkpoint()
    assert checkpoint is not None
    run = Run(config)
    run.restore_checkpoint(checkpoint)
    split: Literal["val", "test"] = "test" if config.command == "test" else "val"
    is_rank_zero = run.trainer.is_global_zero
    with (
        suppress_info_logs(is_rank_zero),
        translate_trainer_errors(run.trainer),
        open_wandb_run(config.options.wandb if is_rank_zero else None, run.directory) as tracker,
    ):
        getattr(run.trainer, config.command)(run.model, run.datamodule, verbose=False)
        if (evaluation := run.model.evaluation) is None:
            return EvaluationResult({}, [], None, is_rank_zero)
        name: str = split
        records, report_path = _make_records(run, split), None
        if split == "test" and is_rank_zero and records:
            name = select_result_name(run, checkpoint, records)
            report_path = write_test_results(run.directory, name, evaluation.report, records)
        if tracker is not None:
            examples = run.datamodule.examples(split) if config.options.wandb_examples else ()
            log_evaluation(tracker, name if records else f"partial_{split}", evaluation, examples)
    return EvaluationResult(evaluation.report, records, report_path, is_rank_zero)


def _make_records(run: Run, split: Literal["val", "test"]) -> list[dict[str, Any]]:
    """Return the prediction records of a complete pass. The first has the settings that `relzoo score` needs."""
    datamodule, featurizer, evaluation = run.datamodule, run.model.featurizer, run.model.evaluation
    examples, symmetric = datamodule.examples(split), featurizer.schema.symmetric
    if evaluation is None or len(examples) != len(evaluation.predictions):
        return []
    records = [
        Prediction(example, label, round(score, 6), None, label in symmetric, other_labels).to_record()
        | {"gold": example.label}
        for example, (label, score), other_labels in zip(examples, evaluation.predictions, evaluation.other_labels)
    ]
    metric, negative = datamodule.get_scoring(featurizer.task)
    is_fold = split == "val" and datamodule.hparams.folds is not None
    skipped = [] if is_fold else list(datamodule.get_skipped_labels(split))
    records[0]["scoring"] = {"metric": metric, "negative": negative, "symmetric": sorted(symmetric), "skipped": skipped}
    return records
