"""The base of the datasets that read annotated files, with the defaults that suit them."""

from typing import Any

from relzoo.data.base import RelationDataModule, Split
from relzoo.data.sentences import list_sentence_entities, select_sentences
from relzoo.data.splits import hash_contexts, hash_text
from relzoo.example import Span
from relzoo.features.sentences import EntityAnnotations, SentenceKey, get_sentence_key
from relzoo.formats import ParsedFile


class ParsedDataModule(RelationDataModule):
    """A dataset with one `ParsedFile` for each split. A subclass defines `load_split`.

    Args:
        use_types: Give the entity types to the model, if the data has them.
        filter_candidates: Predict the negative label for a type pair that is never related in the training data.
        negative_ratio: The maximum number of negative pairs for each positive pair in an epoch. None keeps all.
        fit_threshold: Select the decision threshold on the validation data, and store it with the model.
    """

    def __init__(
        self,
        use_types: bool = True,
        filter_candidates: bool = True,
        negative_ratio: float | None = 4.0,
        fit_threshold: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            use_types=use_types,
            filter_candidates=filter_candidates,
            negative_ratio=negative_ratio,
            fit_threshold=fit_threshold,
            **kwargs,
        )
        self.save_hyperparameters()
        self._parsed_files: dict[Split, ParsedFile] = {}

    def load_split(self, split: Split) -> ParsedFile:
        """Parse the file of `split`."""
        raise NotImplementedError(f"{type(self).__name__} must define load_split(split)")

    def get_parsed_file(self, split: Split) -> ParsedFile:
        """Return the result of `load_split`, which is called once for each split."""
        if split not in self._parsed_files:
            self._parsed_files[split] = self.load_split(split)
        return self._parsed_files[split]

    def get_source_splits(self, split: Split) -> list[Split]:
        """Return the splits whose files contain the examples of `split`."""
        is_pooled = split != "test" and (self.hparams.refit or self.hparams.folds is not None)
        return ["train", "val"] if is_pooled else [split]

    def read_entities(self, split: Split) -> EntityAnnotations:
        split_keys = set(map(get_sentence_key, self.examples(split)))
        entities: dict[SentenceKey, list[Span]] = {}
        for source in self.get_source_splits(split):
            sentences = list_sentence_entities(self.get_parsed_file(source).documents)
            entities |= sentences if split == "test" else select_sentences(sentences, split_keys)
        if split != "test" and self.validates and self.get_source_splits("train") == self.get_source_splits("val"):
            # A sentence without a pair of its own can be a part of the other split's pair across sentences.
            other_split = set().union(*hash_contexts(self.examples("val" if split == "train" else "train")).values())
            return {
                key: spans
                for key, spans in entities.items()
                if key in split_keys or hash_text(key[2]) not in other_split
            }
        return entities

    def get_skipped_labels(self, split: Split) -> list[str]:
        return [pair.label for pair in self.get_parsed_file(split).skipped if pair.label]
