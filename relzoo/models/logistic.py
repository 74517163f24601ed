from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from relzoo.example import Example, Tokens
from relzoo.models.svm import SVM
from relzoo.objectives import LossName


class Logistic(SVM):
    """Logistic-regression-style: the features of `SVM` with bigrams, types and order, under cross-entropy.

    After the baseline of Zhang et al. (2017), https://aclanthology.org/D17-1004. Lower-cased words
    replace its lemmas.

    Args:
        loss: The loss on the logits.
    """

    has_type_features = True

    def __init__(self, loss: LossName = "cross-entropy", **kwargs: Any) -> None:
        super().__init__(loss=loss, **kwargs)
        self.save_hyperparameters()

    def features(self, example: Example, tokens: Tokens) -> Iterator[str]:
        yield from super().features(example, tokens)
        subject_first = tokens.subject < tokens.object
        (_, left), (right, _) = sorted((tokens.subject, tokens.object))
        for first, second in pairwise(["<", *tokens.words[left:right], ">"]):
            yield f"{subject_first} bigram={first} {second}".lower()
        yield f"subject first={subject_first}"
        if self.featurizer.schema.type_pairs and not self.featurizer.task.use_types:  # else the objective reads them
            yield f"types={example.subject.type} {example.object.type}"
