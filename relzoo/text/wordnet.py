"""WordNet features of English words: the lexicographer file and the hypernyms of their noun and verb senses.

The package contains a table that `scripts/build_wordnet_table.py` derives from WordNet 3.0. A sense is represented by
its class: its lexicographer file and the frequent hypernyms on its first-hypernym chain.
"""

import json
import lzma
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

SENSE_COUNT = 4
SENSE_WEIGHTS = [1 / rank for rank in range(1, SENSE_COUNT + 1)] * 2
"""The weight of each class that `get_sense_classes` returns: the inverse of the sense's frequency rank."""

FEATURE_COUNT = 512
TABLE_PATH = Path(__file__).with_name("wordnet_data") / "table.json.xz"
_SUFFIX_RULES = {
    "noun": [("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man")],
    "verb": [("s", ""), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")],
}


@dataclass
class WordNetLexicon:
    """The part of WordNet that a model uses. A checkpoint stores it, with WordNet's licence.

    Attributes:
        class_features: The feature indices of each class. Class 0 has none, and stands for a missing sense.
        senses: For "noun" and "verb", the space-separated classes of each lemma or irregular form.
        notice: WordNet's copyright notice and licence.
    """

    class_features: list[list[int]] = field(default_factory=lambda: [[]])
    senses: dict[str, dict[str, str]] = field(default_factory=lambda: {"noun": {}, "verb": {}})
    notice: str = ""

    @classmethod
    def fit(cls, word_counts: Mapping[str, int], lang: str) -> Self:
        """Keep the `FEATURE_COUNT` features that are most frequent in `word_counts`. Only English has any."""
        if lang not in ("en", "english"):
            return cls()
        table = cls(**_read_table())
        feature_counts: Counter[int] = Counter()
        for word, count in sorted(word_counts.items()):
            for class_index, weight in zip(table.get_sense_classes(word), SENSE_WEIGHTS):
                for feature in table.class_features[class_index]:
                    feature_counts[feature] += round(12 * weight) * count
        indices = {feature: index for index, (feature, _) in enumerate(feature_counts.most_common(FEATURE_COUNT))}
        classes: dict[tuple[int, ...], int] = {(): 0}  # classes that differ only in dropped features are merged
        new_classes = {
            str(index): str(classes.setdefault(tuple(indices[f] for f in features if f in indices), len(classes)))
            for index, features in enumerate(table.class_features)
        }
        senses = {
            pos: {word: " ".join(map(new_classes.__getitem__, text.split())) for word, text in entries.items()}
            for pos, entries in table.senses.items()
        }
        return cls(list(map(list, classes)), senses, table.notice)

    def get_sense_classes(self, word: str) -> list[int]:
        """The classes of the word's first `SENSE_COUNT` noun senses and of as many verb senses, padded with 0."""
        word, classes = word.lower(), []
        for pos, rules in _SUFFIX_RULES.items():
            lemmas = [
                word.removesuffix(suffix) + ending for suffix, ending in [("ies", "y"), *rules] if word.endswith(suffix)
            ]
            text = next(filter(None, map(self.senses[pos].get, [word, *lemmas])), "")
            classes += [*map(int, text.split()), *[0] * SENSE_COUNT][:SENSE_COUNT]
        return classes

    def get_state(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


@cache
def _read_table() -> dict[str, Any]:
    return json.loads(lzma.decompress(TABLE_PATH.read_bytes()))
