"""The settings that a dataset passes to a model's featurizer."""

from dataclasses import dataclass, field

from relzoo.scoring import Metric
from relzoo.text.annotate import Annotator


@dataclass(frozen=True)
class Task:
    """The dataset's settings. A checkpoint stores them, so that new text is processed as the training data was.

    Attributes:
        labels: The labels of the dataset.
        negative: The label that means "no relation".
        metric: The official metric.
        mask_entities: Replace each entity token by `SUBJ-TYPE` or `OBJ-TYPE`.
        vectors: The word vectors of a model that names none.
        annotator: The tokenizer and parser.
        symmetric: The labels that hold for both orders of a pair.
        use_types: Give the model the entity types, if the training data has them.
        filter_candidates: Predict `negative` for a type pair that has no relation in the training data.
        fit_threshold: Fit the decision threshold between `negative` and the relations on validation data.
        negative_ratio: The maximum number of negative pairs for each positive one in an epoch, or None for all.
    """

    labels: list[str]
    negative: str | None = None
    metric: Metric = "micro"
    mask_entities: bool = False
    vectors: str = "random"
    annotator: Annotator = field(default_factory=Annotator)
    symmetric: list[str] = field(default_factory=list)
    use_types: bool = False
    filter_candidates: bool = False
    fit_threshold: bool = False
    negative_ratio: float | None = None
