"""Matching predictions to gold rows when a pair has several labels, or a label holds for both orders of a pair."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from relzoo.example import Example, opposite

_SYMMETRIC_FRACTION = 0.8

PairKey = tuple[Hashable, Hashable, Hashable]
"""Identifies a pair by its text, subject and object."""


def make_pair_key(example: Example) -> PairKey:
    """Identify the pair of `example`, ignoring its id, label and entity types."""
    return example.text, example.subject[:2], example.object[:2]


def find_symmetric_labels(examples: Iterable[Example]) -> set[str]:
    """Return the labels with two or more pairs, of which at least 80% are annotated in both orders."""
    relations = {(e.label, *make_pair_key(e)) for e in examples if e.label and not opposite(e.label)}
    totals = Counter(label for label, *_ in relations)
    row_counts = Counter(label for label, text, a, b in relations if (label, text, b, a) in relations)
    # A pair that is annotated in both orders has two rows.
    return {
        label
        for label, row_count in row_counts.items()
        if row_count // 2 >= max(2, _SYMMETRIC_FRACTION * (totals[label] - row_count // 2))
    }


def match_label_sets(
    keys: Sequence[Hashable], gold: Sequence[str], predicted: Sequence[Sequence[str | None]], negative: str | None
) -> tuple[list[int], list[str], list[str | None]]:
    """Compare the labels of a pair as two sets. Return each scored row's source index, gold and predicted label.

    A pair has a row for each gold label. A predicted label takes the row that it matches, or else an unmatched row, or
    else a new row whose gold label is `negative`. Without a negative label, each row is scored separately.

    Args:
        keys: The result of `make_annotation_key` for each row. A row whose key is None is a pair of its own.
        gold: Each row's label.
        predicted: All labels predicted for each row, the most probable first.
        negative: The label that means "no relation".
    """
    indices, gold, matched = list(range(len(gold))), list(gold), [labels[0] for labels in predicted]
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[index if key is None else key].append(index)
    for rows in groups.values():
        if negative is None or (len({gold[row] for row in rows}) == 1 and len(predicted[rows[0]]) == 1):
            continue
        labels = dict.fromkeys(label for row in rows for label in predicted[row] if label not in (None, negative))
        wrong_labels = [label for label in labels if label not in {gold[row] for row in rows}]
        for row in rows:
            if gold[row] in labels:
                matched[row] = gold[row]
            elif matched[row] is not None:
                matched[row] = wrong_labels.pop(0) if wrong_labels else negative
        indices += rows[:1] * len(wrong_labels)
        gold += [negative] * len(wrong_labels)
        matched += wrong_labels
    return indices, gold, matched


def merge_symmetric(
    pairs: Sequence[PairKey],
    gold: Sequence[str],
    predicted: Sequence[str | None],
    symmetric: Collection[str],
    negative: str | None,
) -> tuple[list[str], list[str | None]]:
    """Return copies of `gold` and `predicted` in which a symmetric relation counts once, in either order of its pair.

    A repeated label becomes `negative`. Without a negative label, each row is scored separately.
    """
    gold, predicted = list(gold), list(predicted)
    if not symmetric or negative is None:
        return gold, predicted
    groups = defaultdict(list)
    for index, (text, subject, object) in enumerate(pairs):
        groups[text, frozenset((subject, object))].append(index)
    for indices in groups.values():
        for label in sorted({*symmetric} & {side[index] or "" for side in (gold, predicted) for index in indices}):
            gold_indices = [index for index in indices if gold[index] == label]
            predicted_indices = [index for index in indices if predicted[index] == label]
            for index in gold_indices[1:]:
                gold[index] = negative
            for index in predicted_indices:
                predicted[index] = negative
            if predicted_indices:
                source, target = predicted_indices[0], (gold_indices or predicted_indices)[0]
                displaced = predicted[target] or negative
                if displaced == gold[source] and displaced != negative and displaced not in symmetric:
                    gold.append(negative)  # in row `source` it would be correct, but it has the wrong direction
                    predicted.append(displaced)
                else:
                    predicted[source] = displaced
                predicted[target] = label
    return gold, predicted
