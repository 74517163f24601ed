"""relzoo: a PyTorch Lightning model zoo for relation classification.

Names are imported on first use, so that reading and scoring files never waits for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relzoo.errors import RelzooError as RelzooError
    from relzoo.example import Example as Example
    from relzoo.example import Span as Span
    from relzoo.features import Batch as Batch
    from relzoo.formats import read as read
    from relzoo.models import RelationModel as RelationModel
    from relzoo.prediction import Prediction as Prediction
    from relzoo.predictor import Predictor as Predictor
    from relzoo.predictor import load as load
    from relzoo.presets import create_model as create_model
    from relzoo.presets import list_models as list_models
    from relzoo.training import train as train

_MODULE_BY_NAME = {
    "Batch": "features",
    "Example": "example",
    "Prediction": "prediction",
    "Predictor": "predictor",
    "RelationModel": "models",
    "RelzooError": "errors",
    "Span": "example",
    "create_model": "presets",
    "list_models": "presets",
    "load": "predictor",
    "read": "formats",
    "train": "training",
}
_SUBMODULES = ("data", "formats", "metrics", "models", "nn", "scoring", "testing")
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"relzoo.{name}")
    if name in _MODULE_BY_NAME:
        return getattr(importlib.import_module(f"relzoo.{_MODULE_BY_NAME[name]}"), name)
    raise AttributeError(f"module 'relzoo' has no attribute {name!r}")
