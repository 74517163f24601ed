"""Weights & Biases, for runs that set `--wandb`. `wandb` is imported only when a project is named."""

import csv
import os
import struct
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.loggers import WandbLogger

from relzoo._utils.files import write_text
from relzoo._utils.lightning import get_callbacks
from relzoo.errors import OptionError, RelzooError
from relzoo.example import Example
from relzoo.objectives import Evaluation

_LOG_BLOCK_SIZE = 32_768
_LOG_HEADER_SIZE = 7
_MAX_ERROR_ROWS = 1000


def check_login() -> None:
    """Prompt for a login in a terminal. Elsewhere, raise `OptionError` if there is none."""
    import wandb

    if os.environ.get("WANDB_MODE") not in ("offline", "dryrun", "disabled"):
        try:
            wandb.login(verify=False)
        except wandb.errors.Error as error:
            raise OptionError("--wandb needs a login. Run `wandb login`, or set WANDB_MODE=offline") from error


@contextmanager
def open_wandb_run(
    project: str | None, directory: Path, group: str | None = None, name: str | None = None, job_type: str | None = None
) -> Iterator[Any]:
    """Yield the directory's W&B run, which later commands resume, or None without `project`. An open run is reused."""
    if not project:
        yield None
        return
    import wandb

    if wandb.run is not None:
        yield wandb.run
        return
    check_login()
    id_path = directory / "wandb" / "run-id.txt"
    if not (is_resumed := id_path.exists()):
        sweep_run_id = os.environ.get("WANDB_RUN_ID") if "WANDB_SWEEP_ID" in os.environ else None
        write_text(id_path, sweep_run_id or uuid.uuid4().hex[:12])
    try:
        run = wandb.init(
            project=project,
            dir=directory,
            id=id_path.read_text().strip(),
            resume="allow" if is_resumed else None,
            group=group,
            name=name,
            job_type=job_type and job_type[:64],
            save_code=False,
            settings=wandb.Settings(console="off", quiet=True),  # messages may quote users' sentences
        )
    except (wandb.errors.Error, ValueError) as error:
        raise RelzooError(f"W&B did not start: {' '.join(str(error).split())[:300]}") from error
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code)


class _CurveLogger(WandbLogger):
    """Logs the metrics that no earlier offline log of the run contains.

    Args:
        run: The W&B run.
        logged_metrics: The (epoch, metric name) pairs to skip.
    """

    def __init__(self, run: Any, logged_metrics: set[tuple[int, str]]) -> None:
        super().__init__(experiment=run)
        self.logged_metrics = logged_metrics

    def log_hyperparams(self, params: Any) -> None:
        """Do nothing: the config already has them under their option names."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        epoch = metrics.get("epoch")
        names = [name for name in metrics if name != "epoch" and (epoch, name) not in self.logged_metrics]
        if names:
            super().log_metrics({name: metrics[name] for name in metrics if name in names or name == "epoch"}, step)


@contextmanager
def log_curves(run: Any, trainer: Trainer, get_options: Callable[[], dict[str, Any]]) -> Iterator[None]:
    """Send a fit's options, and the metrics that its model logs, to the W&B `run`."""

    def update_config(*_: Any) -> None:
        run.config.update(get_options(), allow_val_change=True)

    run.define_metric("*", step_metric="epoch")
    directory = Path(trainer.default_root_dir)
    logger = _CurveLogger(run, set(_read_offline_metrics(directory)))
    # A killed offline run loses the end of its log, so those epochs are logged again from `metrics.csv`.
    if not run.resumed and (metrics_path := directory / "metrics.csv").exists():
        for row in csv.DictReader(metrics_path.read_text(encoding="utf-8").splitlines()):
            epoch, step = int(row.pop("epoch")), int(row.pop("step"))
            metrics = {name: float(value) for name, value in row.items() if value}
            logger.log_metrics({"epoch": epoch, **metrics}, step - 1)
            logger.logged_metrics.update((epoch, name) for name in metrics)
    trainer.loggers = [*trainer.loggers, logger]
    get_callbacks(trainer).append(LambdaCallback(on_fit_start=update_config))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*smaller than the logging interval.*")  # models log once in each epoch
        yield


def _read_offline_metrics(directory: Path) -> Iterator[tuple[int, str]]:
    """Yield the (epoch, metric name) pairs in the offline logs of `directory`."""
    for path in directory.glob("wandb/offline-run-*/*.wandb"):
        for record in read_log_records(path):
            row = {item.key or ".".join(item.nested_key): item.value_json for item in record.history.item}
            if "epoch" in row:
                yield from ((int(float(row["epoch"])), name) for name in row)


def read_log_records(path: Path) -> Iterator[Any]:
    """Yield the complete records of a `.wandb` file, for which wandb has no public reader.

    The file has LevelDB's log format: each record is split into chunks that do not cross a block boundary.
    """
    from wandb.proto.wandb_internal_pb2 import Record

    data, offset, payload = path.read_bytes(), _LOG_HEADER_SIZE, b""
    while offset + _LOG_HEADER_SIZE <= len(data):
        if (remaining := _LOG_BLOCK_SIZE - offset % _LOG_BLOCK_SIZE) < _LOG_HEADER_SIZE:
            offset += remaining
            continue
        _, length, chunk_type = struct.unpack_from("<IHB", data, offset)
        offset += _LOG_HEADER_SIZE + length
        payload += data[offset - length : offset]
        if chunk_type in (1, 4) and offset <= len(data):  # a whole record, or its last chunk
            yield Record.FromString(payload)
            payload = b""


def log_evaluation(run: Any, split: str, evaluation: Evaluation, examples: Sequence[Example] = ()) -> None:
    """Log the scores of `evaluation` as tables under `split`, and the misclassified ones among `examples`."""
    import wandb

    report, scores = evaluation.report, ["precision", "recall", "f1"]
    labels, counts = report["confusion"]["labels"], report["confusion"]["counts"]
    averages = [name for name in ("official", "micro", "undirected", "19-way") if name in report]
    columns = [*scores, "gold", "predicted"]
    cells = [[gold, label, count] for gold, row in zip(labels, counts) for label, count in zip(labels, row)]
    content = {
        "summary": wandb.Table(["average", *scores], [[name, *map(report[name].get, scores)] for name in averages]),
        "relations": wandb.Table(
            ["relation", *columns], [[name, *map(row.get, columns)] for name, row in report["relations"].items()]
        ),
        "confusion": wandb.plot_table(
            "wandb/confusion_matrix/v1",
            wandb.Table(["Actual", "Predicted", "nPredictions"], cells),
            {name: name for name in ("Actual", "Predicted", "nPredictions")},
            {"title": f"Confusion matrix ({split})"},
        ),
    }
    if len(examples) == len(evaluation.predictions):  # a partial pass cannot be aligned with `examples`
        errors: list[list[Any]] = [
            [
                example.id,
                example.text,
                *map(example.text_of, (example.subject, example.object)),
                example.label,
                *prediction,
            ]
            for example, prediction in zip(examples, evaluation.predictions)
            if prediction[0] != example.label
        ]
        errors.sort(key=lambda row: -row[-1])
        header = ["id", "text", "subject", "object", "gold", "label", "score"]
        content["errors"] = wandb.Table(header, errors[:_MAX_ERROR_ROWS])
    run.log({f"{split}/{name}": value for name, value in content.items()})
    run.summary[f"{split}_f1"] = report["f1"]
