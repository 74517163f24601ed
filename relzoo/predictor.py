"""Prediction without a Trainer."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch

from relzoo._utils.hardware import map_concurrently
from relzoo.errors import DataError, OptionError
from relzoo.example import Example
from relzoo.extraction import Candidates, Document, Extractor, Relation, TypeOption
from relzoo.features import Batch, Batches
from relzoo.inference.backends import Backend, OnnxBackend, Precision, TorchBackend, use_evaluation_mode
from relzoo.inference.explanation import Method, Page, explain_example
from relzoo.inference.inputs import Inputs, convert_inputs
from relzoo.inference.state_cache import StateCachingBackend
from relzoo.inference.tables import make_dataframe
from relzoo.models import RelationModel
from relzoo.prediction import Prediction, make_predictions
from relzoo.serialization.checkpoint import read_model_files, restore_model
from relzoo.serialization.export import export_model

__all__ = ["Prediction", "Predictor", "load"]

_GPU_MAX_TOKENS = 16384
_CPU_MAX_TOKENS = 4096  # larger batches gain almost no speed
_CPU_TRANSFORMER_MAX_TOKENS = 1024  # larger batches have more padding, and their activations do not fit the cache


class Predictor:
    """A trained model, ready for new text.

    Args:
        model: The model.
        parser: Use this parser in place of the one that the model was trained with.
        device: By default, the GPU if there is one.
        precision: By default, bf16 where the hardware supports it.
        batch_size: The maximum number of sentences in a batch. By default, only `max_tokens` limits it.
        backend: What computes the logits. By default, the model's own layers.
        max_tokens: The maximum number of tokens in a batch, with padding. By default 16,384 on a GPU, and on a CPU
            4,096, or 1,024 for a transformer.
    """

    def __init__(
        self,
        model: RelationModel,
        parser: str | None = None,
        device: str | torch.device | None = None,
        precision: Precision = "auto",
        batch_size: int | None = None,
        backend: Backend | None = None,
        max_tokens: int | None = None,
    ) -> None:
        for name, value in (("batch_size", batch_size), ("max_tokens", max_tokens)):
            if value is not None and value < 1:
                raise OptionError(f"{name} must be at least 1, got {value}")
        self.model, self.labels = model, model.vocab.labels
        self.backend = backend or TorchBackend(model, device, precision)
        self.device = self.backend.device
        self.featurizer = model.featurizer.with_annotator(model.featurizer.task.annotator.override(parser, self.device))
        cpu_max_tokens = _CPU_TRANSFORMER_MAX_TOKENS if model.vocab.transformer else _CPU_MAX_TOKENS
        self.max_tokens = max_tokens or (cpu_max_tokens if self.device.type == "cpu" else _GPU_MAX_TOKENS)
        self.batch_size = batch_size or self.max_tokens

    def logits(self, examples: Sequence[Example]) -> np.ndarray:
        """(examples, labels) in the order of `labels`."""
        if not examples:
            return np.empty((0, len(self.labels)), np.float32)
        is_concurrent = isinstance(self.backend, TorchBackend) and self.backend.can_run_concurrently()
        return self._map_batches(examples, self.backend.compute_logits, is_concurrent)

    def outputs(self, examples: Sequence[Example], run: Callable[[Batch], torch.Tensor]) -> np.ndarray:
        """The result of `run` on each batch of `examples`, with a row for each example, in their order."""
        backend = self._get_torch_backend("has no layers to run")
        return self._map_batches(examples, lambda batch: backend.apply(run, batch))

    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        """(examples, labels) in the order of `labels`. The margins of a ranking or hinge model go through a softmax."""
        return torch.from_numpy(self.logits(examples) / self.model.calibration).softmax(-1).numpy()

    def predict(self, inputs: Inputs, top_k: int | None = None, threshold: float = 0.0) -> list[Prediction]:
        """One prediction for each input, in order.

        Args:
            inputs: Sentences with `<e1>` and `<e2>` tags, `Example`s, `(text, subject, object)` or records.
                An entity is `(start, end)`, `(start, end, type)`, or its text if that occurs only once.
                A `pathlib.Path` is read as `relzoo predict` reads it, and so is a DataFrame or a Hugging Face dataset.
            top_k: Also return this many of the most probable labels.
            threshold: A relation with a lower probability is replaced by the negative label.
        """
        return list(self.stream(inputs, top_k, threshold))

    def predict_dataframe(self, inputs: Inputs, top_k: int | None = None, threshold: float = 0.0) -> Any:
        """`predict` as a `pandas.DataFrame`. If `inputs` is one with a pair in each row, the result has its index."""
        frame = make_dataframe(self.stream(inputs, top_k, threshold))
        if isinstance(inputs, type(frame)) and len(inputs) == len(frame) and "document" not in frame:
            frame.index = inputs.index
        return frame

    def stream(
        self,
        inputs: Inputs,
        top_k: int | None = None,
        threshold: float = 0.0,
        chunk_size: int = 8192,
    ) -> Iterator[Prediction]:
        """`predict`, one chunk at a time. An invalid input raises after the predictions of all inputs before it."""
        if not 0 <= threshold <= 1:
            raise OptionError(f"the threshold must be in [0, 1], got {threshold}")
        if top_k is not None and top_k < 1:
            raise OptionError(f"top-k must be at least 1, got {top_k}")
        examples = convert_inputs(inputs, self.featurizer.schema)
        type_counts: Counter[str] = Counter()
        while True:
            chunk: list[Example] = []
            try:
                for example in islice(examples, chunk_size):
                    # A corpus has its own type inventory, of which a small training set may have missed some.
                    self.featurizer.check(example, allow_unknown_types=example.document is not None)
                    chunk.append(example)
            except DataError:
                yield from self._predict_until_error(chunk, top_k, threshold)
                raise
            if not chunk:
                return
            self._check_document_types(chunk, type_counts)
            yield from self._predict_until_error(chunk, top_k, threshold)

    def extract(
        self,
        documents: str | Document | Iterable[str | Document],
        top_k: int | None = None,
        threshold: float = 0.0,
        negatives: bool = False,
        candidates: "Candidates | Predictor" = "auto",
        types: TypeOption | None = None,
    ) -> list[Relation]:
        """The relations in plain text, in order.

        Args:
            documents: Texts of any length, with no entity marked.
            top_k: Also return this many of the most probable labels.
            threshold: Omit a relation with a lower probability.
            negatives: Also return the pairs that have no relation.
            candidates: Named `entities`, `nouns`, or a `span-pair` model that finds the entities. By default, the
                model's own entities if it finds any, or else named entities if it was trained with types.
            types: The model's type for each of the entity recognizer's, such as `{"ORG": "band"}`.
        """
        return list(Extractor(self, candidates, types).stream(documents, top_k, threshold, negatives))

    def explain(self, inputs: Inputs, method: Method = "auto") -> Page:
        """Each word's weight in each prediction: its `attention` if the model has any, or else by `occlusion`."""
        predictor = copy(self)
        if isinstance(self.backend, TorchBackend):  # bf16's rounding errors would exceed the effect of one word
            predictor.backend = TorchBackend(self.model, self.device, "32")
        explanations = [
            explain_example(predictor, example, method) for example in convert_inputs(inputs, self.featurizer.schema)
        ]
        return Page(type(self.model).__name__, explanations)

    def export(
        self, folder: str | Path, format: Literal["safetensors", "onnx"] = "safetensors", quantize: bool = False
    ) -> Path:
        """Write a directory that `relzoo.load` opens: JSON, and safetensors weights or a checked ONNX graph.

        With `quantize`, safetensors files are smaller, and an ONNX graph runs faster, in int8.
        """
        model = self._get_torch_backend("cannot be exported again").model
        return export_model(model, self.featurizer, folder, format, quantize)

    def with_state_cache(self) -> Self:
        """A copy of a `span-pair` predictor that encodes a recent sentence only once. The weights must not change."""
        predictor = copy(self)
        predictor.backend = StateCachingBackend(self.backend)
        return predictor

    def _get_torch_backend(self, problem: str) -> TorchBackend:
        if not isinstance(self.backend, TorchBackend):
            raise OptionError(f"an ONNX export {problem}. Start from the checkpoint")
        return self.backend

    def _check_document_types(self, examples: list[Example], counts: Counter[str]) -> None:
        """Add the entity types of documents to `counts`, and check them as `test` does whenever a new one appears."""
        type_count = len(counts)
        counts.update(s.type for e in examples if e.document is not None for s in (e.subject, e.object) if s.type)
        if len(counts) > type_count:
            self.featurizer.check_type_counts(counts, "the input")

    def _map_batches(
        self, examples: Sequence[Example], function: Callable[[Batch], torch.Tensor], is_concurrent: bool = False
    ) -> np.ndarray:
        batches = Batches(self.featurizer.encode(examples), self.batch_size, max_tokens=self.max_tokens)

        def run_batch(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
            batch = batches.collate(rows)
            return function(batch), batch.example_indices

        with use_evaluation_mode(self.model):  # around all batches, so that no worker restores the mode of another
            outputs, indices = zip(*(map_concurrently if is_concurrent else map)(run_batch, batches.get_rows()))
        sorted_indices, order = torch.cat(indices).sort()
        return torch.cat(outputs).float().cpu()[order[sorted_indices >= 0]].numpy()  # -1 is padding

    def _predict_until_error(
        self, examples: list[Example], top_k: int | None, threshold: float
    ) -> Iterator[Prediction]:
        """Some errors, such as too many tokens, occur only when a chunk is encoded. Bisection finds the first."""
        try:
            probabilities = self.probabilities(examples)
        except DataError:
            if len(examples) < 2:
                raise
            for half in (examples[: len(examples) // 2], examples[len(examples) // 2 :]):
                yield from self._predict_until_error(half, top_k, threshold)
        else:
            yield from make_predictions(examples, probabilities, self.featurizer.schema, top_k, threshold)


def load(source: str | Path, model_class: type[RelationModel] | None = None, **options: Any) -> Predictor:
    """Open a trained model. Nothing in its files is run or imported.

    Args:
        source: A checkpoint, a run directory, an export, `hf:owner/repo` or a checkpoint's URL.
        model_class: Your own model's class, if it is now in another module than when it was trained.
        options: The arguments of `Predictor`.
    """
    checkpoint = read_model_files(source)
    if "graph" in checkpoint:
        hardware = options.get("device"), options.get("precision", "auto")
        options["backend"] = OnnxBackend(checkpoint["graph"], f"the graph of {source}", *hardware)
    return Predictor(restore_model(checkpoint, model_class).eval(), **options)
