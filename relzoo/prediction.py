"""A model's output for one example."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relzoo.example import Example
from relzoo.formats import to_record
from relzoo.schema import LabelSchema


@dataclass(slots=True)
class Prediction:
    """A model's output for one example.

    Attributes:
        example: The input.
        label: The relation. None only if no relation reaches the threshold and there is no negative label.
        score: The label's probability.
        top: With `top_k`, the most probable labels and their probabilities.
        is_symmetric: The label holds for both orders of the pair.
        other_labels: The pair's further relations and their probabilities, if training pairs had several.
    """

    example: Example
    label: str | None
    score: float
    top: list[tuple[str, float]] | None = None
    is_symmetric: bool = False
    other_labels: Sequence[tuple[str, float]] = ()

    def to_record(self) -> dict[str, Any]:
        """The JSON record that `relzoo predict` writes."""
        record = to_record(self.example)
        record["label"], record["score"] = self.label, self.score
        if self.is_symmetric:
            record["symmetric"] = True
        if self.other_labels:
            record["other_labels"] = [{"label": label, "score": score} for label, score in self.other_labels]
        if self.top is not None:
            record["top"] = [{"label": label, "score": score} for label, score in self.top]
        if self.example.document is not None:
            record["document"], record["offset"] = self.example.document, self.example.offset
        return record


def make_predictions(
    examples: Sequence[Example],
    probabilities: np.ndarray,
    schema: LabelSchema,
    top_k: int | None = None,
    threshold: float = 0.0,
) -> Iterator[Prediction]:
    """Select each example's label from `probabilities` (examples, labels). Below `threshold` it is the negative."""
    best, negative_index = probabilities.argmax(1), schema.negative_index
    selected = np.where(probabilities.max(1) < threshold, -1 if negative_index is None else negative_index, best)
    rounded = probabilities.astype(float).round(6)
    scores = rounded[np.arange(len(examples)), np.where(selected < 0, best, selected)]
    labels = [*schema.labels, None]
    for row, (example, index, score) in enumerate(zip(examples, selected.tolist(), scores.tolist())):
        prediction = Prediction(example, labels[index], score, None, labels[index] in schema.symmetric)
        if schema.label_sets and index != negative_index:
            other_labels = schema.select_other_labels(prediction.label, rounded[row].tolist())
            prediction.other_labels = tuple(item for item in other_labels if item[1] >= threshold)
        if top_k:
            order = np.argsort(-probabilities[row], kind="stable")[:top_k]
            prediction.top = [(schema.labels[i], float(rounded[row, i])) for i in order]
        yield prediction
