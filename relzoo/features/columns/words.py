"""Word ids, and the choice of the word vocabulary."""

from collections import Counter
from dataclasses import dataclass

from torch import Tensor

from relzoo.features.batch import Batch
from relzoo.features.columns.base import ColumnEncoder, ColumnInputs
from relzoo.features.dataset import EncodedDataset
from relzoo.features.vocab import RESERVED, UNKNOWN, Vocab
from relzoo.text.vectors import load_vectors


@dataclass
class WordColumn(ColumnEncoder):
    """The field `words`. The attributes are the options of `RelationModel` with the same names."""

    vectors: str | None
    word_size: int
    extra_words: int
    freeze_vectors: bool
    uncased: bool
    word_projection: int

    def fit(self, inputs: ColumnInputs) -> None:
        vocab, counts = inputs.vocab, Counter(inputs.iterate_words())
        if vocab.words:
            unknown_words = {word for word, index in zip(counts, vocab.get_word_ids(counts)) if index == UNKNOWN}
            vocab.add_words(sorted(word for word in unknown_words - set(RESERVED) if counts[word] > 1))
            return
        if self.uncased:
            counts = Counter(map(str.lower, counts.elements()))
        vocab.word_size = vocab.transformer.config["hidden_size"] if vocab.transformer else self.word_size
        self._select_words(vocab, counts, "random" if vocab.transformer else self.vectors or inputs.task.vectors)
        if self.word_projection:
            vocab.source_size, vocab.word_size = vocab.word_size, self.word_projection

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        dataset.tokens.add("words", inputs.vocab.get_word_ids(inputs.iterate_words()))

    def hide_words(self, batch: Batch, is_hidden: Tensor, vocab: Vocab) -> dict[str, Tensor]:
        return {"words": batch.words.masked_fill(is_hidden, UNKNOWN)}

    def _select_words(self, vocab: Vocab, counts: Counter[str], source: str) -> None:
        """Select the training words and the `extra_words` most frequent words of `source`."""
        without_vector = sorted(counts)
        with_vector: list[str] = []
        extra_words: list[str] = []
        if source != "random":
            words, matrix = load_vectors(source, {*counts, *map(str.lower, counts)}, self.extra_words)
            rows = {word: row for row, word in enumerate(words) if word not in RESERVED}
            rows |= {word: rows[word.lower()] for word in counts if word not in rows and word.lower() in rows}
            with_vector = [word for word in without_vector if word in rows]
            extra_words = [word for word in words[: self.extra_words] if word in rows and word not in counts]
            extra_words = list(filter(str.islower, extra_words)) if self.uncased else extra_words
            # A word that has no vector and occurs once becomes UNKNOWN, which trains that row.
            without_vector = [word for word in without_vector if word not in rows and counts[word] > 1]
            vocab.vectors, vocab.word_size = matrix[[rows[word] for word in with_vector + extra_words]], matrix.shape[1]
        without_vector = RESERVED + [word for word in without_vector if word not in RESERVED]
        vocab.words = without_vector + with_vector + extra_words
        vocab.seen = len(without_vector) + len(with_vector)
        vocab.trainable = len(without_vector) if self.freeze_vectors else vocab.seen
