"""The fitted lookup tables that a model's layers are built from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from relzoo.text.transformer import TransformerSpec
from relzoo.text.wordnet import WordNetLexicon

PAD, UNKNOWN = 0, 1
RESERVED = ["<pad>", "<unknown>"]


@dataclass
class Vocab:
    """An item's id is its index in its list. Word and tag lists begin with `PAD` and `UNKNOWN`.

    `words` lists the training words without a pretrained vector, then those with one, then other frequent words.
    The trainable rows are therefore a prefix.

    Attributes:
        labels: The label of each logit.
        words: All known words.
        seen: The number of words that occur in the training data, including the reserved ones.
        trainable: The number of words whose vector is trainable.
        word_size: The dimension of a word vector, or of the encoder's state.
        source_size: The dimension before a learned projection to `word_size`, or 0 if there is none.
        tags: The known values of `pos`, `ner`, `deprels` and `entity_types`.
        transformer: The configuration and tokenizer of the model's encoder, if it has one.
        wordnet: The WordNet lexicon, if the model needs it.
        vectors: Pretrained vectors of the last `len(vectors)` words. They are not saved, because the weights of a
            built model contain them.
    """

    labels: list[str]
    words: list[str] = field(default_factory=list)
    seen: int = 0
    trainable: int = 0
    word_size: int = 0
    source_size: int = 0
    tags: dict[str, list[str]] = field(default_factory=dict)
    transformer: TransformerSpec | None = field(default=None, repr=False)
    wordnet: WordNetLexicon | None = field(default=None, repr=False)
    vectors: np.ndarray | None = field(default=None, compare=False, repr=False)

    def get_word_ids(self, words: Iterable[str]) -> Iterable[int]:
        """Each word's id, or else that of its lower-case form, or else `UNKNOWN`."""
        return map(self._word_index.__getitem__, words)

    def get_tag_ids(self, column: str, tags: Iterable[str]) -> Iterable[int]:
        """The ids of values of `tags[column]`."""
        return map(_Index(self.tags[column]).__getitem__, tags)

    def add_words(self, words: list[str]) -> None:
        """Insert trainable words after the reserved ones."""
        self.words = _insert_after_reserved(self.words, words)
        self.seen, self.trainable = self.seen + len(words), self.trainable + len(words)
        self.__dict__.pop("_word_index", None)

    def add_tags(self, column: str, tags: Iterable[str]) -> None:
        """Insert the new values among `tags` after the reserved ones."""
        known = self.tags.get(column, RESERVED)
        self.tags = self.tags | {column: _insert_after_reserved(known, sorted(set(tags) - set(known)))}

    def get_state(self) -> dict[str, Any]:
        """The JSON-serializable argument of `from_state`."""
        state = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "vectors"}
        return state | {name: state[name] and state[name].get_state() for name in ("transformer", "wordnet")}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `get_state`."""
        transformer = state["transformer"] and TransformerSpec.from_state(state["transformer"])
        wordnet = state["wordnet"] and WordNetLexicon(**state["wordnet"])
        arguments: dict[str, Any] = state | {"transformer": transformer, "wordnet": wordnet}
        return cls(**arguments)

    @cached_property
    def _word_index(self) -> "_Index":
        return _Index(self.words)


class _Index(dict[str, int]):
    def __init__(self, names: list[str]) -> None:
        super().__init__(zip(names[UNKNOWN:], range(UNKNOWN, len(names))))

    def __missing__(self, name: str) -> int:
        return self.get(name.lower(), UNKNOWN)


def _insert_after_reserved(items: list[str], new_items: list[str]) -> list[str]:
    return items[: len(RESERVED)] + new_items + items[len(RESERVED) :]
