"""What computes a batch's logits: PyTorch or ONNX Runtime."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, Protocol, get_args

import torch
from torch import Tensor, nn

from relzoo._utils.hardware import get_default_device, has_fast_bf16
from relzoo._utils.onnx_runtime import OnnxSession
from relzoo.errors import OptionError, make_unknown_name_error
from relzoo.features import Batch
from relzoo.models import RelationModel

Precision = Literal["auto", "32", "bf16"]


class Backend(Protocol):
    """Computes decoded logits (B, num_labels) on `device`, from a batch on the CPU."""

    device: torch.device

    def compute_logits(self, batch: Batch, output_name: str = "logits") -> Tensor:
        """One of the results of `RelationModel.compute_outputs`."""


class TorchBackend:
    """Runs a model's own layers. The model is moved to `device`."""

    def __init__(self, model: RelationModel, device: str | torch.device | None, precision: Precision) -> None:
        _check_precision(precision)
        self.device = get_default_device() if device is None else _parse_device(device)
        self.model = model.to(self.device)
        self.uses_bf16 = precision == "bf16" or (precision == "auto" and has_fast_bf16(self.device))

    def compute_logits(self, batch: Batch, output_name: str = "logits") -> Tensor:
        return self.apply(lambda batch: self.model.compute_output(batch, output_name), batch)

    def can_run_concurrently(self) -> bool:
        """Whether CPU threads may share the model. Code from outside relzoo and torch may store a batch on `self`."""
        modules = list(self.model.modules())
        hooks = [hook for m in modules for hook in (*m._forward_pre_hooks.values(), *m._forward_hooks.values())]
        code = [*map(type, modules), *(module.forward for module in modules), *hooks]
        packages = {str(getattr(item, "__module__", None)).partition(".")[0] for item in code}
        return self.device.type == "cpu" and packages <= {"relzoo", "torch"}

    def apply(self, function: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
        """Call `function` on the device, in evaluation mode, without gradients and in the backend's precision."""
        autocast = torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bf16)
        with use_evaluation_mode(self.model), torch.no_grad(), autocast:
            return function(batch.to(self.device))


class OnnxBackend:
    """Runs an exported graph on the CPU, in the precision in which it was exported."""

    def __init__(self, graph: bytes, name: str, device: str | torch.device | None, precision: Precision) -> None:
        _check_precision(precision)
        self.device = _parse_device(device or "cpu")
        if self.device.type != "cpu":
            raise OptionError("relzoo runs an ONNX export on the CPU. Drop --device, or use a safetensors export")
        if precision == "bf16":
            raise OptionError("an ONNX export cannot run in bf16. Drop --precision, or use a safetensors export")
        self._session = OnnxSession(graph, name)

    def compute_logits(self, batch: Batch, output_name: str = "logits") -> Tensor:
        return self._session.compute_logits(batch.tensors, output_name)


@contextmanager
def use_evaluation_mode(model: nn.Module) -> Iterator[None]:
    """Put `model` in evaluation mode, and afterwards restore the mode of each submodule."""
    training_modules = [module for module in model.modules() if module.training]
    for module in training_modules:
        module.training = False
    try:
        yield
    finally:
        for module in training_modules:
            module.training = True


def _check_precision(precision: str) -> None:
    if precision not in get_args(Precision):
        raise make_unknown_name_error("precision", str(precision), get_args(Precision))


def _parse_device(name: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # torch asserts that it was built for CUDA
        raise OptionError(f"this machine has no device {str(name)!r}. Use --device cpu, cuda, cuda:N or mps") from error
