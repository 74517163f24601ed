"""The label schema: what a dataset's labels and entity types mean."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from relzoo.example import Example, make_annotation_key, make_label_key, opposite

LabelCount = tuple[str, str, str, int]
"""A subject type, an object type, a label, and the number of training examples that have all three."""

_OTHER_LABEL_RATIO = 0.5  # the labels of a pair are trained to have equal probabilities

# Swapping a pair whose label has no reverse loses its direction. A few such pairs, relative to those with a directed
# label, do not disable `text_order`, because they are too few to learn the other order from.
_MAX_CONFLICT_RATIO = 0.1


@dataclass(frozen=True)
class LabelSchema:
    """The labels that a model predicts, and the entity types that it was trained with.

    Attributes:
        labels: The label of each logit.
        negative: The label that means "no relation".
        symmetric: The labels that hold for both orders of a pair.
        text_order: The model reads every pair with the earlier entity as its subject. A pair in the other order is
            swapped, and its label is reversed. A label without a reverse then holds for both orders.
        type_pairs: The (subject, object) entity types of the training examples. Empty if they had no types.
        is_fully_typed: Every entity of the training examples had a type.
        label_counts: The training labels of each type pair, where "" is a missing type. A pair that can be
            swapped is counted in both orders.
        label_sets: The combinations of relations that a pair has in the annotated training documents.
    """

    labels: list[str]
    negative: str | None = None
    symmetric: Sequence[str] = ()
    text_order: bool = False
    type_pairs: Sequence[Sequence[str]] = ()
    is_fully_typed: bool = False
    label_counts: Sequence[LabelCount] = ()
    label_sets: Sequence[Sequence[str]] = ()

    @classmethod
    def from_examples(
        cls, examples: Sequence[Example], labels: Sequence[str], negative: str | None, symmetric: Collection[str] = ()
    ) -> Self:
        """Derive the schema of a training set. With `text_order`, `labels` gains every missing reverse label."""
        # A label such as `founded_by` takes its direction from the entities' roles, so it has no reverse.
        role_labels = {label for label in labels if not (opposite(label) or label == negative or label in symmetric)}
        directed_count = sum(opposite(e.label or "") is not None for e in examples)
        conflict_count = sum(e.label in role_labels and is_object_first(e) for e in examples)
        text_order = not role_labels or conflict_count < _MAX_CONFLICT_RATIO * directed_count
        if text_order:
            labels = list(dict.fromkeys([*labels, *filter(None, map(opposite, labels))]))
        counts = Counter((e.subject.type or "", e.object.type or "", e.label or "") for e in examples)
        for (subject_type, object_type, label), count in list(counts.items()):
            if text_order or label in symmetric:
                counts[object_type, subject_type, opposite(label) or label] += count
        type_pairs = {key[:2] for key in counts}
        return cls(
            list(labels),
            negative,
            sorted(symmetric),
            text_order,
            type_pairs=sorted(filter(all, type_pairs)),
            is_fully_typed=all(map(all, type_pairs)),
            label_counts=sorted((*key, count) for key, count in counts.items() if key[2] in labels),
            label_sets=_find_label_sets(examples, set(labels) - {negative}),
        )

    @cached_property
    def entity_types(self) -> list[str]:
        """The entity types of the training examples."""
        return sorted({entity_type for pair in self.type_pairs for entity_type in pair})

    @cached_property
    def related_type_pairs(self) -> list[tuple[str, str]]:
        """The type pairs that have a label other than `negative` in the training examples."""
        return sorted({(a, b) for a, b, label, _ in self.label_counts if a and b and label != self.negative})

    @cached_property
    def reverse_indices(self) -> list[int]:
        """For each label, the index of the swapped pair's label. A label without a reverse maps to itself."""
        indices: dict[str | None, int] = {label: index for index, label in enumerate(self.labels)}
        return [indices.get(opposite(label), index) for index, label in enumerate(self.labels)]

    @cached_property
    def negative_index(self) -> int | None:
        """The index of `negative` in `labels`, or None."""
        return self.labels.index(self.negative) if self.negative in self.labels else None

    def select_other_labels(self, label: str | None, probabilities: Sequence[float]) -> list[tuple[str, float]]:
        """The further labels of a pair whose most probable one is `label`, with their `probabilities`.

        They complete the largest of `label_sets` whose members all have at least half of that label's probability.
        """
        if not (candidates := [label_set for label_set in self.label_sets if label in label_set]):
            return []
        scores = {name: round(probability, 6) for name, probability in zip(self.labels, probabilities)}
        minimum = _OTHER_LABEL_RATIO * scores[label or ""]
        candidates = [names for names in candidates if all(scores[name] >= minimum for name in names)]
        best = max(candidates, key=lambda names: sum(map(scores.__getitem__, names)), default=())
        return sorted(((name, scores[name]) for name in best if name != label), key=lambda item: -item[1])

    def find_entity_type(self, name: str | None) -> str | None:
        """The member of `entity_types` that equals `name`, or else has its `make_label_key`, or None."""
        if name is None or name in self.entity_types:
            return name
        return next((known for known in self.entity_types if make_label_key(known) == make_label_key(name)), None)

    def normalize_types(self, examples: Sequence[Example]) -> Sequence[Example]:
        """The examples, with each entity type replaced by the result of `find_entity_type`, if there is one."""
        names = {span.type for e in examples for span in (e.subject, e.object)} if self.entity_types else ()
        spellings = {name: self.find_entity_type(name) or name for name in names}
        if all(name == spelling for name, spelling in spellings.items()):
            return examples
        return [
            replace(
                example,
                subject=example.subject._replace(type=spellings[example.subject.type]),
                object=example.object._replace(type=spellings[example.object.type]),
            )
            for example in examples
        ]


def _find_label_sets(examples: Sequence[Example], relations: Collection[str | None]) -> list[list[str]]:
    labels = defaultdict(set)
    for example in examples:
        if example.document is not None and example.label in relations:
            labels[make_annotation_key(example)].add(example.label or "")
    return sorted(map(sorted, {frozenset(names) for names in labels.values() if len(names) > 1}))


def is_object_first(example: Example) -> bool:
    """Whether the object precedes the subject in the text."""
    return example.object[:2] < example.subject[:2]


def swap_roles(example: Example) -> Example:
    """The example with subject and object exchanged, and with the reverse of a directed label."""
    tokens = example.tokens and replace(example.tokens, subject=example.tokens.object, object=example.tokens.subject)
    label = example.label and (opposite(example.label) or example.label)
    return replace(example, subject=example.object, object=example.subject, label=label, tokens=tokens)
