"""Locates and loads a spaCy pipeline, for its parser or its word vectors."""

from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from relzoo._utils.cache import hash_file_metadata
from relzoo.errors import OptionError, import_extra


def get_spacy_version(name: str) -> str:
    """Return a version string for an installed pipeline or a pipeline directory, without loading it.

    `spacy.load` imports any package by name, and `name` may come from a checkpoint. A package is therefore accepted
    only if it has a `spacy_models` entry point.
    """
    if version := _get_installed_version(name):
        return f"spacy {name} {version}"
    if name and ((directory := Path(name).expanduser()) / "config.cfg").is_file():
        return f"spacy {hash_file_metadata(directory)}"
    if not name.isidentifier():
        raise OptionError(f"{name!r} is not a spaCy pipeline directory. Pass one with a config.cfg, or en_core_web_lg")
    import_extra("spacy", "spacy")  # the command in the next message needs it
    raise OptionError(f"the spaCy pipeline {name!r} is not installed. Run: python -m spacy download {name}")


def load_spacy_pipeline(name: str) -> Any:
    """Load a pipeline once per process, and again if its directory changes."""
    return _load_version(name, get_spacy_version(name))


def _get_installed_version(name: str) -> str | None:
    entry_points = metadata.entry_points(group="spacy_models", name=name)
    return next((entry_point.dist.version for entry_point in entry_points if entry_point.dist is not None), None)


@lru_cache(maxsize=4)
def _load_version(name: str, version: str) -> Any:
    spacy = import_extra("spacy", "spacy")
    try:
        nlp = spacy.load(name if _get_installed_version(name) else Path(name).expanduser())
    except Exception as error:  # a corrupt directory can raise any exception type
        detail = " ".join(str(error).split())[:200]
        raise OptionError(f"spaCy could not load {name} ({detail}). Reinstall it, or use another pipeline") from error
    _use_numpy_blas(nlp)
    return nlp


def _use_numpy_blas(nlp: Any) -> None:
    """Multiply matrices with NumPy's BLAS, which is about twice as fast here as spaCy's default, BLIS."""
    from thinc.api import Model, NumpyOps

    numpy_ops = NumpyOps(use_blis=False)
    for _, component in nlp.pipeline:
        if isinstance(model := getattr(component, "model", None), Model):
            for layer in model.walk():
                if type(layer.ops) is NumpyOps:  # not a GPU's or Apple's backend
                    layer.ops = numpy_ops
