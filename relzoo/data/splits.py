"""Training and validation splits. All pairs of a sentence are in one split, also those that span several."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from relzoo.document import split_sentences
from relzoo.errors import OptionError
from relzoo.example import Example
from relzoo.formats.fields import make_sentence_key

log = logging.getLogger(__name__)

_HASH_BYTES = 6
_TRAIN_WORD = re.compile(r"(?<![a-z])train(?=(?:ing)?(?![a-z]))")
_TRAINED_KEY, _HELD_OUT_KEY = "trained_sentences", "held_out_sentences"


def hash_text(text: str, seed: int | None = None) -> int:
    """Hash `text` to 48 bits, ignoring case and whitespace. The result is the same in every process."""
    key = f"{seed} {make_sentence_key(text)}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(key, digest_size=_HASH_BYTES).digest())


def hash_sentences(examples: Iterable[Example]) -> set[int]:
    """Hash each distinct text of `examples`."""
    return set(map(hash_text, {example.text for example in examples}))


def hash_contexts(examples: Iterable[Example]) -> dict[int, set[int]]:
    """Map the hash of each text to a set of that hash and the hashes of the sentences that the text's pairs span.

    Two examples share a sentence if their sets intersect, even if their texts come from different documents.
    """
    extents: dict[str, tuple[int, int]] = {}
    for example in examples:
        start, end = extents.get(example.text, example.subject[:2])
        subject, object = example.subject, example.object
        extents[example.text] = min(start, subject.start, object.start), max(end, subject.end, object.end)
    contexts: dict[int, set[int]] = {}
    for text, (start, end) in extents.items():
        hashes = contexts.setdefault(text_hash := hash_text(text), {text_hash})
        if len(ranges := split_sentences(text, at_line_breaks=True)) > 1:
            hashes.update(hash_text(text[a:b]) for a, b in ranges if a < end and start < b)
    return contexts


def find_train_and_test_paths(root: Path, files: Iterable[Path]) -> tuple[Path, Path] | None:
    """Return two files or directories below `root` whose paths differ only in the words `train` and `test`, if any."""
    relative_paths = {path for file in files for path in (file.relative_to(root), *file.relative_to(root).parents)}
    paths = {path.as_posix().lower(): root / path for path in sorted(relative_paths)}
    for name, path in paths.items():
        for test_name in (_TRAIN_WORD.sub("test", name), _TRAIN_WORD.sub("test", name).replace("testing", "test")):
            if test_name != name and test_name in paths:
                return path, paths[test_name]
    return None


def is_held_out(text: str, fraction: float, seed: int) -> bool:
    """Whether `text` is in the validation split. The result depends only on the three arguments."""
    return hash_text(text, seed) < fraction * 256**_HASH_BYTES


def select_held_out(examples: Sequence[Example], fraction: float, seed: int) -> list[Example]:
    """Select about `fraction` of the sentence groups for validation, by `is_held_out` of each group's key text.

    A selected group stays in training if it has a label that no training group has.
    """
    groups = _group_sentences(examples)
    selected = {key for key, group in groups.items() if is_held_out(group.key_text, fraction, seed)}
    training_labels = {label for key, group in groups.items() if key not in selected for label in group.labels}
    for key in sorted(selected):
        if not groups[key].labels <= training_labels:
            training_labels |= groups[key].labels
            selected.remove(key)
    return _partition(examples, {sentence for key in selected for sentence in groups[key].sentences})[1]


def split_fold(
    examples: Sequence[Example], fold_index: int, fold_count: int, seed: int
) -> tuple[list[Example], list[Example]]:
    """Return the training and validation examples of fold `fold_index`, counted from 0, in their original order.

    Folds consist of sentence groups, stratified by each group's rarest label. The row order has no effect.
    """
    groups = _group_sentences(examples)
    if not 2 <= fold_count <= len(groups):
        raise OptionError(f"--data.folds must be from 2 to the sentence group count, {len(groups)}, got {fold_count}")
    if not 0 <= fold_index < fold_count:
        raise OptionError(f"--data.fold must be from 0 to {fold_count - 1}, got {fold_index}")
    counts = Counter(label for group in groups.values() for label in group.labels)
    strata = {key: min((counts[label], label) for label in group.labels) for key, group in groups.items()}
    order = sorted(groups, key=lambda key: (strata[key], hash_text(str(key), seed)))
    val_keys = order[fold_index::fold_count]
    return _partition(examples, {sentence for key in val_keys for sentence in groups[key].sentences})


@dataclass
class SplitRecord:
    """The sentences that a model was trained and validated on, as hashes. Checkpoints store it.

    Attributes:
        trained: The training sentences of this run, and of the runs that it was fine-tuned from.
        held_out: The validation sentences of this run.
    """

    trained: set[int] = field(default_factory=set)
    held_out: set[int] = field(default_factory=set)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore the result of `to_state`."""
        return cls(set(state[_TRAINED_KEY]), set(state[_HELD_OUT_KEY]))

    def to_state(self) -> dict[str, Any]:
        """Return the record as a DataModule's `state_dict`."""
        return {_TRAINED_KEY: sorted(self.trained), _HELD_OUT_KEY: sorted(self.held_out)}

    def update(self, train: Iterable[Example], val: Iterable[Example]) -> None:
        """Record the splits of a fit."""
        self.held_out = hash_sentences(val)
        for text_hash, hashes in hash_contexts(train).items():
            self.trained |= hashes - self.held_out | {text_hash}  # a version 1 run keeps its overlapping split

    def partition(
        self, examples: Sequence[Example], proposed_val: Iterable[Example]
    ) -> tuple[list[Example], list[Example]]:
        """Split `examples` into training and validation, with no trained sentence in validation.

        The recorded validation sentences are used if `examples` has any, and otherwise those of `proposed_val`.
        """
        if recorded := self.held_out and self.held_out & hash_sentences(examples):
            return _partition(examples, recorded - self.trained)
        if not self.trained:
            return _partition(examples, hash_sentences(proposed_val))
        groups = _group_sentences(list(proposed_val)).values()
        return _partition(
            examples, {h for group in groups if not group.sentences & self.trained for h in group.sentences}
        )

    def log_overlap(self, split: str, examples: Iterable[Example]) -> None:
        """Log a warning if the model was trained on sentences of `examples`."""
        contexts = hash_contexts(examples)
        if overlap_count := sum(not hashes.isdisjoint(self.trained) for hashes in contexts.values()):
            message = "%d of %d %s sentences are also in the training data, which inflates the score"
            log.warning(message, overlap_count, len(contexts), split)


def get_split_state(checkpoint: Mapping[str, Any], finetune: bool = False) -> dict[str, Any]:
    """Return the split record of `checkpoint` for `load_state_dict` of any DataModule class.

    With `finetune`, the validation sentences are omitted, because the new run selects its own.
    """
    # Lightning stores the state under the name of the DataModule's class. An export has no such entry.
    states = (entry for entry in checkpoint.values() if isinstance(entry, dict) and _TRAINED_KEY in entry)
    state = next(states, SplitRecord().to_state())
    return state | {_HELD_OUT_KEY: []} if finetune else state


@dataclass
class _SentenceGroup:
    """A sentence, or all texts that pairs across sentences connect. `key_text` is the one with the lowest hash."""

    key_text: str
    sentences: set[int] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)


def _group_sentences(examples: Sequence[Example]) -> dict[int, _SentenceGroup]:
    """Return the groups of `examples` by the hash of their key text."""
    hashes = {text: hash_text(text) for text in {example.text for example in examples}}
    parents = {sentence: sentence for sentence in hashes.values()}  # a union-find forest
    contexts, first_texts = hash_contexts(examples), dict[int, int]()
    links = [(hashes[first], hashes[second]) for first, second in _find_overlapping_texts(examples)]
    links += [(text, first_texts.setdefault(part, text)) for text, parts in contexts.items() for part in parts]

    def find_root(sentence: int) -> int:
        while parents[sentence] != sentence:
            parents[sentence] = parents[parents[sentence]]
            sentence = parents[sentence]
        return sentence

    for link in links:
        lower, higher = sorted(map(find_root, link))
        parents[higher] = lower
    groups = {key: _SentenceGroup(text) for text, key in hashes.items() if parents[key] == key}
    for text, label in {(example.text, example.label) for example in examples}:
        group = groups[find_root(hashes[text])]
        group.sentences |= contexts[hashes[text]]
        group.labels.add(label or "")
    return groups


def _find_overlapping_texts(examples: Iterable[Example]) -> Iterator[tuple[str, str]]:
    """Yield enough pairs of texts that overlap in their document to connect all such texts.

    This also covers a document whose own sentence boundaries differ from those of `split_sentences`.
    """
    excerpts = sorted({(e.document, e.offset, e.text) for e in examples if e.document is not None})
    for _, document_excerpts in groupby(excerpts, itemgetter(0)):
        last_start, last_text = 0, ""  # the excerpt that ends last so far
        for _, start, text in document_excerpts:
            overlap = last_text[start - last_start :][: len(text)]
            if overlap and text.startswith(overlap):  # they can differ if an export repeats a document id
                yield last_text, text
            if start + len(text) > last_start + len(last_text):
                last_start, last_text = start, text


def _partition(examples: Sequence[Example], held_out: set[int]) -> tuple[list[Example], list[Example]]:
    texts = {text for text in {example.text for example in examples} if hash_text(text) in held_out}
    return [e for e in examples if e.text not in texts], [e for e in examples if e.text in texts]
