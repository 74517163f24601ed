"""Augmented copies of training examples. They have no labels: the teacher provides them."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

from relzoo.example import Example, Span
from relzoo.text.tokenizer import compute_word_offsets, split_words

Substitutes = Mapping[tuple[int, int], tuple[Sequence[str], Sequence[float]]]
"""For some ranges of a text, the words that could replace them, and their weights."""


class Augmenter:
    """Generates copies of the training examples from each other and, optionally, their `substitutes`."""

    def __init__(self, examples: Sequence[Example], substitutes: Sequence[Substitutes] = ()) -> None:
        self.examples, self.substitutes = examples, substitutes
        self.types: dict[str, str | None] = {}
        self.names: dict[object, list[str]] = defaultdict(list)
        for example in examples:
            for role, span in enumerate((example.subject, example.object)):
                self.types[name := example.text_of(span)] = span.type
                self.names[span.type].append(name)
                self.names[span.type, role, example.label].append(name)
        self.sampler = PairSampler(examples)

    def generate_round(self, round_index: int) -> list[Example]:
        """One copy of each example. A round is deterministic, so its labels can be cached."""
        rng, copies = random.Random(round_index), []
        for index, example in enumerate(self.examples):
            draw, copy = rng.random(), None
            if draw < 0.15:
                copy = self.sample_other_pair(example, rng)
            elif draw > 0.4 and self.substitutes:
                copy = substitute_words(example, self.substitutes[index], rng)
            copies.append(copy or self.replace_entities(example, rng))
        return copies

    def replace_entities(self, example: Example, rng: random.Random) -> Example:
        """With one entity or both from other sentences: half from this relation, and half from any."""
        changes = {}
        for role in rng.choice([[0], [1], [0, 1]]):
            span = (example.subject, example.object)[role]
            names = self.names[span.type] if rng.random() < 0.5 else self.names[span.type, role, example.label]
            changes[span.start, span.end] = rng.choice(names)
        return replace_spans(example, changes)

    def sample_other_pair(self, example: Example, rng: random.Random) -> Example | None:
        """The same sentence, with another two of its words that are entities somewhere in the training data."""
        text, entities = example.text, (example.subject, example.object)
        words = (
            Span(a, b, self.types[text[a:b]]) for a, b in find_non_entity_words(example) if text[a:b] in self.types
        )
        spans = [*entities, *words]
        pairs = [Example(text, *pair) for pair in permutations(spans[:12], 2) if pair != entities]
        return next(iter(self.sampler.sample(pairs, 1, rng)), None)


class PairSampler:
    """Prefers pairs whose order and distance are common in the training data."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self.weights: dict[int, int] = defaultdict(int)
        for example in examples:
            self.weights[_compute_gap_bucket(example)] += 1

    def sample(self, pairs: Iterable[Example], count: int, rng: random.Random) -> list[Example]:
        """At most `count` of the pairs, drawn without replacement."""
        keyed = [
            (rng.expovariate(weight), pair) for pair in pairs if (weight := self.weights.get(_compute_gap_bucket(pair)))
        ]
        return [pair for _, pair in sorted(keyed, key=lambda item: item[0])[:count]]


def find_non_entity_words(example: Example) -> list[tuple[int, int]]:
    """The offsets of each word outside both entities."""
    offsets = compute_word_offsets(example.text, split_words(example.text))
    spans = (example.subject, example.object)
    return [(a, b) for a, b in offsets if all(b <= span.start or a >= span.end for span in spans)]


def substitute_words(example: Example, substitutes: Substitutes, rng: random.Random) -> Example | None:
    """With about half of the substitutable words replaced, and at least one."""
    ranges = [span for span, (words, _) in substitutes.items() if words]
    selected = [span for span in ranges if rng.random() < 0.5] or ranges[:1]
    return replace_spans(example, {span: rng.choices(*substitutes[span])[0] for span in selected}) if selected else None


def replace_spans(example: Example, changes: Mapping[tuple[int, int], str]) -> Example:
    """With new text in some ranges, which are entities or lie outside them. Nested entities stay as they are."""
    text, spans = example.text, [example.subject, example.object]
    nested = max(span.start for span in spans) < min(span.end for span in spans)
    for (start, end), new in sorted(changes.items(), reverse=True):
        if not (nested and any(start < span.end and span.start < end for span in spans)):
            text, growth = text[:start] + new + text[end:], len(new) - (end - start)
            spans = [Span(a + growth * (a >= end), b + growth * (b >= end), type) for a, b, type in spans]
    return Example(text, spans[0], spans[1])


def _compute_gap_bucket(example: Example) -> int:
    """Roughly the logarithm of the characters between the entities, and negative if the object is first."""
    subject, object = example.subject, example.object
    between = max(object.start - subject.end, subject.start - object.end, 0)
    return (1 + between.bit_length()) * (1 if subject.start < object.start else -1)
