"""Resolves a MODEL argument to its files: on disk, in the package, at a URL or on the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any

from relzoo._utils.download import download_current_archive, download_hub_file
from relzoo.errors import DataError, OptionError
from relzoo.migrations import FORMAT_VERSION
from relzoo.presets import PRETRAINED

METADATA_FILENAME, FEATURIZER_FILENAME = "relzoo.json", "featurizer.json"
WEIGHTS_FILENAMES = {"safetensors": "model.safetensors", "onnx": "model.onnx"}

_SOURCE_HINT = f"Pass a checkpoint, a run directory, an export, {', '.join(PRETRAINED)} or hf:OWNER/REPO"
_HUB_HINT = "Check the name, the network and that the repository has a relzoo export. A private one needs HF_TOKEN"


def resolve_model_path(source: str | Path) -> Path:
    """Return the path of a checkpoint or of an export's `relzoo.json`, downloading a remote `source` first."""
    if isinstance(source, str) and source.startswith("hf:"):
        return _download_hub_export(source)
    if isinstance(source, str) and source.startswith(("https://", "http://")):
        return download_current_archive(source, "the checkpoint", "The URL must point to a .ckpt file")
    path = Path(source).expanduser()
    if source in PRETRAINED and not path.exists():
        path = Path(__file__).parents[1] / "pretrained" / source
    if path.is_dir():
        for name in ("best.ckpt", METADATA_FILENAME):
            if (path / name).is_file():
                return path / name
        raise DataError(f"{path} has no best.ckpt and no {METADATA_FILENAME}. {_SOURCE_HINT}")
    if not path.is_file():
        raise DataError(f"{path} does not exist. {_SOURCE_HINT}")
    if path.name in WEIGHTS_FILENAMES.values() and path.with_name(METADATA_FILENAME).is_file():
        return path.with_name(METADATA_FILENAME)
    return path


def read_export_metadata(path: Path) -> dict[str, Any]:
    """Read and validate an export's `relzoo.json`."""
    try:
        metadata = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON. Export the model again") from error
    if not isinstance(metadata, dict) or "format" not in metadata:
        raise DataError(f"{path} does not describe a relzoo export. Export the model again")
    check_format(metadata, path)
    if metadata.get("weights") not in list(WEIGHTS_FILENAMES):
        raise DataError(f"{path} must give its weights as {' or '.join(WEIGHTS_FILENAMES)}. Export the model again")
    return metadata


def check_format(metadata: dict[str, Any], path: Path) -> None:
    """Raise `DataError` unless `metadata["format"]` is an integer from 1 to `FORMAT_VERSION`."""
    version = metadata.get("format")
    if type(version) is not int or version < 1:
        raise DataError(f"{path} is corrupt: it has no format version. Download or export it again")
    if version > FORMAT_VERSION:
        raise DataError(f"{path} has format version {version}, and this relzoo reads {FORMAT_VERSION}. Upgrade relzoo")


def _download_hub_export(source: str) -> Path:
    """Download an export's three files from a single commit, and no other file of the repository."""
    repository, _, revision = source.removeprefix("hf:").partition("@")
    if repository.count("/") != 1:
        raise OptionError(f"{source} is not a name on the Hub. Write hf:OWNER/REPO or hf:OWNER/REPO@REVISION")
    path = download_hub_file(repository, METADATA_FILENAME, METADATA_FILENAME, _HUB_HINT, revision or None)
    commit = path.parent.name  # the Hub's cache names each snapshot directory after its commit
    for filename in (FEATURIZER_FILENAME, WEIGHTS_FILENAMES[read_export_metadata(path)["weights"]]):
        download_hub_file(repository, filename, filename, _HUB_HINT, commit)
    return path
