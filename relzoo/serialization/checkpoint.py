"""Reads checkpoints and exports without running any code from them."""

import importlib
import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch

from relzoo.errors import DataError, OptionError, RelzooError
from relzoo.migrations.models import migrate_checkpoint
from relzoo.models import RelationModel
from relzoo.serialization.model_resolver import (
    FEATURIZER_FILENAME,
    METADATA_FILENAME,
    WEIGHTS_FILENAMES,
    check_format,
    read_export_metadata,
    resolve_model_path,
)
from relzoo.serialization.quantization import dequantize_weights

T = TypeVar("T")


def resolve_checkpoint_path(path: str | Path) -> Path:
    """The checkpoint file of a run: `path` itself, or the `best.ckpt` in that directory."""
    if (resolved_path := resolve_model_path(path)).name == METADATA_FILENAME:
        raise OptionError(f"{path} is an export, which has no run. Name a checkpoint, or use predict or --finetune")
    return resolved_path


def read_model_files(source: str | Path) -> dict[str, Any]:
    """The tensors and JSON-serializable data of a checkpoint, a run directory, an export, a URL or `hf:owner/repo`.

    The result is in the current format, with the keys `relzoo`, `hyper_parameters`, `state_dict` and `source`. That of
    an ONNX export has the serialized `graph`, and only the featurizer in its `state_dict`.
    """
    path = resolve_model_path(source)
    checkpoint = _read_export(path) if path.name == METADATA_FILENAME else _read_pickle(path)
    metadata = checkpoint["relzoo"]
    mappings = [metadata.get("arguments"), checkpoint.get("hyper_parameters")]
    if not (isinstance(metadata.get("model"), str) and all(isinstance(mapping, dict) for mapping in mappings)):
        raise DataError(f"{path} is corrupt: the model's class or settings are missing. Get it again")
    with translate_load_errors(source):
        migrate_checkpoint(checkpoint)
    return checkpoint | {"source": str(source)}


def read_checkpoint(source: str | Path) -> dict[str, Any]:
    """`read_model_files` for a model that has PyTorch weights."""
    checkpoint = read_model_files(source)
    if "graph" in checkpoint:
        raise OptionError(f"{source} is an ONNX export, which only predicts. Name a checkpoint or a safetensors export")
    return checkpoint


def restore_model(checkpoint: dict[str, Any], model_class: type[RelationModel] | None = None) -> RelationModel:
    """The model of a checkpoint, with its vocabulary and weights. That of an ONNX export has no layers."""
    metadata = checkpoint["relzoo"]
    with translate_load_errors(checkpoint["source"]):
        model = resolve_stored_class(metadata["model"], RelationModel, "--model", model_class)(**metadata["arguments"])
        if "graph" in checkpoint:
            model.hparams.update(checkpoint["hyper_parameters"])
            model.featurizer.load_json(checkpoint["state_dict"]["_extra_state"])
        else:
            load_weights(model, checkpoint)
    return model


def load_weights(model: RelationModel, checkpoint: dict[str, Any]) -> None:
    """Give a new model the checkpoint's state, and its hyperparameters, which override the current defaults."""
    model.hparams.update(checkpoint["hyper_parameters"])
    try:
        model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        source, detail = checkpoint.get("source", "the checkpoint"), str(error).splitlines()[-1].strip()[:200]
        name = type(model).__name__
        raise DataError(f"the weights of {source} do not fit {name}. Has its code changed? {detail}") from error


@contextmanager
def translate_load_errors(source: str | Path) -> Iterator[None]:
    """Report an error that stored settings or vocabularies of the wrong structure cause as a `DataError`."""
    try:
        yield
    except RelzooError:
        raise
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        detail = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise DataError(f"{source} is corrupt, or its model's code has changed ({detail})") from error


def resolve_stored_class(name: str, base: type[T], option: str, user_class: type[T] | None = None) -> type[T]:
    """The class that a file names, if it is relzoo's, already imported, or passed as `user_class`."""
    module, _, class_name = name.rpartition(".")
    if user_class is not None and module != "relzoo.ensemble":  # there, `user_class` is the class of a member
        if user_class.__name__ != class_name:
            raise OptionError(f"the checkpoint contains a {name}, not a {user_class.__name__}. Change or drop {option}")
        return user_class
    if module in ("relzoo.models", "relzoo.data", "relzoo.ensemble"):
        importlib.import_module(module)
    # `vars`, because a lazy module imports on attribute access.
    resolved = vars(sys.modules[module]).get(class_name) if module in sys.modules else None
    if not (isinstance(resolved, type) and issubclass(resolved, base)):
        hint = f"YOUR_FILE.{class_name}" if module == "__main__" else name
        raise OptionError(
            f"the checkpoint needs the class {name}, and relzoo imports nothing that a file names. If you trust "
            f"that code, pass {option} {hint}, or in Python import it first"
        )
    return resolved


def import_class(name: str, base: type[T], option: str) -> type[T]:
    """Import the class that the user names. Its module may be in the current directory."""
    module, _, class_name = name.rpartition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        resolved = getattr(importlib.import_module(module), class_name, None) if module else None
    except ImportError as error:
        raise OptionError(f"{option} {name}: {error}. The file must be in this directory, or installed") from error
    if not (isinstance(resolved, type) and issubclass(resolved, base)):
        raise OptionError(f"{option} {name} is not a subclass of {base.__name__}. Write it as FILE.CLASS")
    return resolved


def _read_pickle(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # bytes that are not a pickle raise errors of many types
            raise DataError(f"{path} is not a relzoo checkpoint, or it is corrupt. Name a run's best.ckpt") from error
    if not (isinstance(checkpoint, dict) and isinstance(checkpoint.get("relzoo"), dict)):
        raise DataError(f"{path} is not a relzoo checkpoint. Name a run's best.ckpt")
    check_format(checkpoint["relzoo"], path)
    if not isinstance(checkpoint.get("state_dict"), dict):
        raise DataError(f"{path} is corrupt: it has no weights. Get it again")
    return checkpoint


def _read_export(path: Path) -> dict[str, Any]:
    metadata = read_export_metadata(path)
    weights_format = metadata.pop("weights")
    featurizer_path, weights_path = map(path.with_name, (FEATURIZER_FILENAME, WEIGHTS_FILENAMES[weights_format]))
    for file in (featurizer_path, weights_path):
        if not file.is_file():
            raise DataError(f"the export {path.parent} has no {file.name}. Copy the whole directory")
    with translate_load_errors(featurizer_path):
        json.loads(featurizer_json := featurizer_path.read_text(encoding="utf-8"))
    state_dict: dict[str, Any] = {"_extra_state": featurizer_json}
    hparams = metadata.pop("hyper_parameters", None)
    checkpoint = {"hyper_parameters": hparams, "relzoo": metadata, "state_dict": state_dict}
    if weights_format == "onnx":
        return checkpoint | {"graph": weights_path.read_bytes()}
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        with translate_load_errors(weights_path):
            state_dict |= dequantize_weights(load_file(weights_path)) | state_dict
    except (SafetensorError, RuntimeError) as error:
        raise DataError(f"{weights_path} is corrupt ({error}). Get it again") from error
    return checkpoint
