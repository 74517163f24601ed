"""Combines trained models, and writes the result as one checkpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch

from relzoo._utils.files import atomic_write
from relzoo.data.splits import get_split_state
from relzoo.ensemble.model import Ensemble
from relzoo.errors import OptionError
from relzoo.features.sentence_featurizer import SentenceFeaturizer
from relzoo.models import RelationModel
from relzoo.serialization.checkpoint import read_checkpoint, restore_model
from relzoo.text.annotate import Annotator


def write_ensemble(
    sources: Sequence[str | Path],
    output_directory: str | Path,
    parser: str | None = None,
    model_classes: Sequence[type[RelationModel]] = (),
) -> Path:
    """Write `best.ckpt`, a self-contained model that averages the probabilities of `sources`, and return its path.

    Args:
        sources: Two or more models with the same labels, as for `relzoo.load`. An ensemble contributes its members.
        output_directory: A new or empty directory.
        parser: The parser of all members. By default, the one that they were trained with.
        model_classes: Custom model classes that are now in another module than when they were trained.
    """
    directory = Path(output_directory).expanduser()
    if isinstance(sources, str | Path) or len(sources) < 2:
        raise OptionError("an ensemble needs at least two models")
    if directory.exists() and any(directory.iterdir()):
        raise OptionError(f"{directory} is not empty. Write the ensemble to a new directory")
    checkpoints = list(map(read_checkpoint, sources))
    members: list[RelationModel] = []
    for source, checkpoint in zip(sources, checkpoints):
        class_name = checkpoint["relzoo"]["model"].rpartition(".")[2]
        model = restore_model(checkpoint, next((cls for cls in model_classes if cls.__name__ == class_name), None))
        model.hparams.pop("_instantiator", None)
        members += model.featurizer.members if isinstance(model, Ensemble) else [model]
        _check_compatibility(model, source, members[0], sources[0])
    ensemble = Ensemble()
    ensemble.featurizer.combine_members(members, _select_annotator(members, parser))
    ensemble.configure_model()
    contents = {
        "pytorch-lightning_version": pytorch_lightning.__version__,
        "relzoo": ensemble.get_checkpoint_metadata(),
        "hyper_parameters": dict(ensemble.hparams),
        "state_dict": ensemble.state_dict(),
    }
    _copy_dataset(checkpoints, contents)
    with atomic_write(path := directory / "best.ckpt") as file:
        torch.save(contents, file)
    return path


def _get_shared_settings(model: RelationModel) -> dict[str, Any]:
    schema, task = model.featurizer.schema, model.featurizer.task
    return {
        "labels": sorted(schema.labels),
        "negative label": schema.negative,
        "symmetric labels": sorted(schema.symmetric),
        "language": task.annotator.lang,
        "tokenizer": task.annotator.tokenizer,
    }


def _check_compatibility(model: RelationModel, source: object, first: RelationModel, first_source: object) -> None:
    if isinstance(model.featurizer, SentenceFeaturizer):
        raise OptionError(f"{source} finds entities, and an ensemble's members must classify one pair at a time")
    expected = _get_shared_settings(first)
    for name, actual in _get_shared_settings(model).items():
        if actual != expected[name]:
            raise OptionError(
                f"the members of an ensemble must have the same {name}, but {source} has {actual!r} "
                f"and {first_source} has {expected[name]!r}"
            )


def _select_annotator(members: Sequence[RelationModel], parser: str | None) -> Annotator:
    parsing_members = [member for member in members if member.featurizer.parser_columns] or members[:1]
    parsers = sorted({member.featurizer.task.annotator.parser for member in parsing_members})
    if parser is None and len(parsers) > 1:
        raise OptionError(f"the members use the parsers {' and '.join(parsers)}. Select one with --parser")
    return parsing_members[0].featurizer.task.annotator.override(parser)


def _copy_dataset(checkpoints: Sequence[dict[str, Any]], contents: dict[str, Any]) -> None:
    """Record the members' dataset if their splits are equal. Otherwise one's validation data trained another."""
    splits = [(checkpoint["relzoo"].get("data"), get_split_state(checkpoint)) for checkpoint in checkpoints]
    data_class, split_state = splits[0]
    if data_class and all(split == splits[0] for split in splits):
        contents["relzoo"]["data"] = data_class
        contents["datamodule_hyper_parameters"] = checkpoints[0].get("datamodule_hyper_parameters", {})
        contents[data_class.rpartition(".")[2]] = split_state  # Lightning's key for the state of a DataModule
