"""Traces a model to an ONNX graph, and checks the graph against the model."""

import io
import logging
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from relzoo._utils.onnx_runtime import OnnxSession, get_first_line
from relzoo.errors import DataError, RelzooError, import_extra
from relzoo.features import Batch
from relzoo.models import RelationModel
from relzoo.serialization.dummy_batch import make_dummy_dataset

# The sentence lengths of each batch. A trace may turn any size or branch into a constant, so the checks use a larger
# and longer batch, a smaller one without padding, the smallest possible one, and one of the traced shape.
_TRACED_LENGTHS = [9, 14, 6]
_CHECKED_LENGTHS = ([70, 3, 21, 2, 33, 12, 8], [5, 5], [2], [14, 11, 4])
_TOLERANCE = 1e-3
_INT8_CHECKED_LENGTHS = [[length] * 16 for length in (6, 12, 20, 32)]
_MAX_INT8_DISTANCE = 0.05
_INT8_OPERATORS = ["MatMul", "LSTM"]  # int8 convolutions are slower than fp32 ones


def convert_to_onnx(model: RelationModel, quantize: bool = False) -> bytes:
    """A graph of `model.compute_outputs` with dynamic sizes. `model` must be on the CPU, in evaluation mode."""
    graph = _make_checked_graph(model)
    if not quantize:
        return graph
    graph = _quantize_graph(graph)
    if not (distance := _measure_distance(OnnxSession(graph), model)) <= _MAX_INT8_DISTANCE:
        raise RelzooError(
            f"int8 changes the probabilities of {type(model).__name__} by {distance:.1%} on average, and the limit is "
            f"{_MAX_INT8_DISTANCE:.0%}. Export it without --quantize"
        )
    return graph


def _make_checked_graph(model: RelationModel) -> bytes:
    for module in ("onnx", "onnxruntime"):
        import_extra(module, "onnx")
    try:
        graph = _trace_model(model)
        if _check_outputs_match(OnnxSession(graph), model):
            return graph
        reason = "its computation depends on the sentence in a way that a traced graph cannot follow"
    except (RuntimeError, DataError) as error:
        reason = get_first_line(error)
    raise RelzooError(f"{type(model).__name__} cannot be exported to ONNX: {reason}. Use --format safetensors")


class _TraceableModel(nn.Module):
    """The tracer requires tensors as arguments, and only tensors in the `state_dict`."""

    def __init__(self, model: RelationModel, input_names: list[str]) -> None:
        super().__init__()
        self.model, self.input_names = model, input_names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.model.compute_outputs(Batch(dict(zip(self.input_names, tensors)))).values())

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        state = super().state_dict(*args, **kwargs)
        for name in [name for name, value in state.items() if not isinstance(value, Tensor)]:
            del state[name]  # in place, because the caller may have passed the dictionary
        return state


def _trace_model(model: RelationModel) -> bytes:
    dataset = make_dummy_dataset(model.featurizer, _TRACED_LENGTHS)
    inputs = {name: tensor for name, tensor in dataset.batch().tensors.items() if name not in ("labels", "index")}
    outputs = model.compute_outputs(dataset.batch())
    axes = {name: {0: "batch"} for name in inputs}
    axes |= {name: {axis: f"{name}_{axis}" for axis in range(output.dim() - 1)} for name, output in outputs.items()}
    for ragged in (dataset.tokens, *dataset.ragged_columns):
        for name in ragged.columns.keys() & inputs:
            axes[name][1] = "length" if ragged is dataset.tokens else f"{next(iter(ragged.columns))}_length"
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():  # `_check_outputs_match` tests what they suspect
        torch.onnx.export(
            _TraceableModel(model, list(inputs)).eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,  # the other exporter makes the length of a recurrent layer static
        )
    return file.getvalue()


def _quantize_graph(graph: bytes) -> bytes:
    """Store the weights of matrix products in int8. Their inputs are quantized at run time."""
    from onnxruntime.quantization import quantize_dynamic

    logger = logging.getLogger()  # ONNX Runtime logs advice to the root logger, and would add a handler to it
    logger.addHandler(handler := logging.NullHandler())
    try:
        with tempfile.TemporaryDirectory() as directory:
            (path := Path(directory, "model.onnx")).write_bytes(graph)
            # `reduce_range` keeps the sums from saturating on CPUs without VNNI instructions.
            quantize_dynamic(path, path, _INT8_OPERATORS, per_channel=True, reduce_range=True)
            return path.read_bytes()
    finally:
        logger.removeHandler(handler)


@torch.no_grad()
def _measure_distance(session: OnnxSession, model: RelationModel) -> float:
    """The mean total variation distance from the model's probabilities, for the output where it is largest."""
    distances = defaultdict(list)
    for lengths in _INT8_CHECKED_LENGTHS:
        batch = make_dummy_dataset(model.featurizer, lengths).batch()
        outputs = model.compute_outputs(batch)
        for name in (name for name in outputs if name.endswith("logits")):
            both_logits = torch.stack([outputs[name], session.compute_logits(batch.tensors, name)])
            expected, actual = (both_logits / model.calibration).softmax(-1)
            distances[name].append((expected - actual).abs().sum(-1).mean() / 2)
    return float(torch.tensor(list(distances.values())).mean(1).max())


@torch.no_grad()
def _check_outputs_match(session: OnnxSession, model: RelationModel) -> bool:
    for lengths in _CHECKED_LENGTHS:
        batch = make_dummy_dataset(model.featurizer, lengths).batch()
        for name, expected in model.compute_outputs(batch).items():
            try:
                actual = session.compute_logits(batch.tensors, name)
            except RelzooError:
                return False
            scale = expected[expected.abs() < 1e3].abs().max()  # without the logits of excluded labels
            if actual.shape != expected.shape or not (actual - expected).abs().max() <= _TOLERANCE * scale:
                return False
    return True
