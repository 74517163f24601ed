"""The user's own files, in any format."""

import logging
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from relzoo import formats
from relzoo.data.base import Split
from relzoo.data.parsed import ParsedDataModule
from relzoo.data.splits import SplitRecord, find_train_and_test_paths, hash_sentences, select_held_out
from relzoo.errors import DataError, OptionError, RelzooError, make_unknown_name_error
from relzoo.example import Example
from relzoo.features import Task
from relzoo.formats.detect import list_data_files
from relzoo.formats.fields import format_value
from relzoo.formats.labels import (
    DEFAULT_NEGATIVE,
    check_label_notation,
    describe_spellings,
    find_misspelling,
    reject_class_numbers,
    resolve_negative_label,
)
from relzoo.formats.reader import load_source
from relzoo.formats.source import Source
from relzoo.migrations.readers import load_v1_file
from relzoo.migrations.splits import migrate_v1_state, select_v1_held_out
from relzoo.scoring import Metric, find_symmetric_labels

log = logging.getLogger(__name__)

_RARE_LABEL_COUNT = 5


class Files(ParsedDataModule):
    """Your own files. The labels are those of the training file.

    Args:
        train: The training file or directory.
        val: The validation file. By default some of the training file's sentences are held out.
        test: The test file.
        format: The files' format, if it is not detected.
        encoding: The files' encoding, if it is not UTF-8.
        negative: The label that means "no relation", or "" if there is none. Common names are detected.
        metric: The score: `micro`, `macro` or `semeval`. By default `micro`, or the metric of a trained model.
        generate_negatives: Give the negative label to each pair of a sentence's entities that a file does not
            list. By default, only in annotation exports that contain no negative pair.
        val_share: The fraction of the training file's sentences to hold out, when there is no `val`.
        split_seed: Selects the held-out sentences, independently of the run's seed.
        symmetric: The labels that hold for both orders of a pair. By default they are detected in the training file.
        reader_version: Runs of format version 1 have 1, which keeps their pairs and held-out split: texts are
            not split into sentences, and brat's `*` lines are ignored.
    """

    def __init__(
        self,
        train: str | Path | None = None,
        val: str | Path | None = None,
        test: str | Path | None = None,
        format: str | None = None,
        encoding: str | None = None,
        negative: str | None = None,
        metric: Metric | None = None,
        generate_negatives: bool | None = None,
        val_share: float = 0.1,
        split_seed: int = 0,
        symmetric: list[str] | None = None,
        reader_version: Literal[1, 2] = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self.keep_paths("train", "val", "test")
        self.metric = metric or "micro"
        self._training_split: tuple[SplitRecord, list[Example], list[Example]] | None = None
        if not 0 < val_share < 1:
            raise OptionError(f"--data.val_share must be between 0 and 1, got {val_share}")
        if (val_share, split_seed) != (0.1, 0) and (val or self.hparams.refit or self.hparams.folds):
            log.warning("--data.val_share and --data.split_seed have no effect with --data.val, refit or folds")
        if generate_negatives and negative == "":
            raise OptionError("--data.generate_negatives needs a negative label, but --data.negative is empty")

    @cached_property
    def negative(self) -> str | None:  # type: ignore[override]
        """The label that means "no relation": the option, a label of the training file, or that of generated pairs."""
        parsed, negative = self.get_parsed_file("train"), self.hparams.negative
        labels = _count_labels(parsed.examples)
        if negative is None:
            reject_class_numbers(labels, "--data.negative")
        if negative != "" and self._may_generate(parsed):
            negative = negative or resolve_negative_label(labels, None, "--data.negative") or DEFAULT_NEGATIVE
        else:
            negative = resolve_negative_label(labels, negative, "--data.negative")
        if negative is None:
            log.info("There is no negative label, so every label counts in the score. --data.negative sets one")
        else:
            log.info("The negative label is %s, and the score excludes it. --data.negative changes it", negative)
        return negative

    @cached_property
    def symmetric(self) -> list[str]:  # type: ignore[override]
        """The labels that hold for both orders of a pair: the option, or those detected in the training file."""
        parsed, symmetric = self.get_parsed_file("train"), self.hparams.symmetric
        if symmetric is None:
            symmetric = sorted({*parsed.symmetric, *find_symmetric_labels(parsed.examples)} - {self.negative})
        relations = _count_labels(parsed.examples).keys() - {self.negative}
        for label in self.hparams.symmetric or ():
            if label not in relations:
                raise make_unknown_name_error("--data.symmetric label", label, sorted(relations))
        if symmetric:
            log.info("The symmetric labels are %s. --data.symmetric changes them", ", ".join(symmetric))
        return symmetric

    @property
    def validates(self) -> bool:
        """False with `refit`, and for a training file that is too small to hold out a relation."""
        hp = self.hparams
        return not hp.refit and bool(hp.val or hp.folds or self._split_training_file()[1])

    def get_scoring(self, task: Task) -> tuple[Metric, str | None]:
        hp = self.hparams
        negative = task.negative if hp.negative is None else hp.negative or None
        if negative != task.negative:
            resolve_negative_label(task.labels, negative or "", "--data.negative")
        return hp.metric or task.metric, negative

    def get_skipped_labels(self, split: Split) -> list[str]:
        if self.hparams[split]:
            return super().get_skipped_labels(split)
        # A skipped pair has no sentence, so it belongs to the split of its document's first example.
        first_texts = {example.document: example.text for example in reversed(self._training_examples)}
        texts = {example.text for example in self.examples(split)}
        documents = (d for d in self.get_parsed_file("train").documents if first_texts.get(d.id) in texts)
        return [pair.label for document in documents for pair in document.skipped if pair.label]

    def get_source_splits(self, split: Split) -> list[Split]:
        return super().get_source_splits(split) if self.hparams.val or split == "test" else ["train"]

    def read(self, split: Split) -> Sequence[Example]:
        if split == "train":
            return self._training_examples if self.hparams.val else self._split_training_file()[0]
        if self.hparams[split] or split == "test":
            return self._read_evaluation_file(split)
        if not (examples := self._split_training_file()[1]):
            raise OptionError("--data.train has no held-out relation to validate on. Add examples, or set --data.val")
        return examples

    def read_train_and_val(self) -> Sequence[Example]:
        return [*self._training_examples, *(self.read("val") if self.hparams.val else ())]

    def setup(self, stage: str) -> None:
        if stage == "fit" and self.hparams.test is not None:  # reports an invalid test file before training starts
            (record := SplitRecord()).update(self.examples("train"), ())
            record.log_overlap("test", self.examples("test"))
        super().setup(stage)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(migrate_v1_state(state_dict, self.hparams.train, hash_sentences))

    def load_split(self, split: Split) -> formats.ParsedFile:
        hp = self.hparams
        if hp[split] is None:
            alternative = ", or score the validation data with relzoo validate" if split == "test" else ""
            raise OptionError(f"there is no {split} file. Name one with --data.{split}{alternative}")
        load = load_v1_file if hp.reader_version == 1 else _load_single_split
        try:
            parsed = load(hp[split], hp.format, hp.encoding)
        except RelzooError as error:
            raise error.rename_options({"--from": "--data.format", "--encoding": "--data.encoding"}) from None
        if unlabelled := next((example for example in parsed.examples if example.label is None), None):
            raise DataError(f"{parsed.name}, {unlabelled.name}: the pair has no label. Label it or remove it")
        return parsed

    @cached_property
    def _training_examples(self) -> list[Example]:
        examples = self._add_negatives(self.get_parsed_file("train"), self.negative, self.symmetric)
        counts = _count_labels(examples)
        if rare := sorted(label for label, count in counts.items() if count < _RARE_LABEL_COUNT):
            message = "%d of %d labels have fewer than %d examples: %s"
            log.info(message, len(rare), len(counts), _RARE_LABEL_COUNT, format_value(rare))
        return examples

    def _split_training_file(self) -> tuple[list[Example], list[Example]]:
        """Split the training file once, and again after `load_state_dict` replaces `split_record`."""
        if self._training_split is None or self._training_split[0] is not self.split_record:
            hp, examples = self.hparams, self._training_examples
            select = partial(select_v1_held_out, negative=self.negative) if hp.reader_version == 1 else select_held_out
            train, val = self.split_record.partition(examples, select(examples, hp.val_share, hp.split_seed))
            if any(example.label != self.negative for example in val):
                log.info("Held out %d of %d pairs for validation. --data.val names a file", len(val), len(examples))
            else:
                train, val = examples, []
                log.info(
                    "No relation of --data.train can be held out, so the run validates nothing and keeps its last "
                    "epoch. Add examples, or set --data.val"
                )
            self._training_split = self.split_record, train, val
        return self._training_split[1:]

    def _read_evaluation_file(self, split: Split) -> list[Example]:
        parsed = self.get_parsed_file(split)
        if self.trainer is None or self.trainer.state.fn == "fit" or not self._featurizer.fitted:
            _check_labels(parsed, _count_labels(self._training_examples))
            return self._add_negatives(parsed, self.negative, self.symmetric)
        schema, symmetric = self._featurizer.schema, self.hparams.symmetric  # the training file is not needed
        if symmetric is not None and set(symmetric) != set(schema.symmetric):
            raise OptionError(f"--data.symmetric is {symmetric}, but the model has {[*schema.symmetric]}. Omit it")
        _check_labels(parsed, schema.labels)
        return self._add_negatives(parsed, self.get_scoring(self._featurizer.task)[1], schema.symmetric)

    def _may_generate(self, parsed: formats.ParsedFile) -> bool:
        enabled = self.hparams.generate_negatives
        return bool(parsed.documents) if enabled is None else enabled

    def _add_negatives(
        self, parsed: formats.ParsedFile, negative: str | None, symmetric: Collection[str]
    ) -> list[Example]:
        if negative is None or not self._may_generate(parsed):
            return parsed.examples
        if not self.hparams.generate_negatives and negative in _count_labels(parsed.examples):
            log.info("%s contains negative pairs. --data.generate_negatives true adds the others", parsed.name)
            return parsed.examples
        return parsed.generate_candidates(negative, symmetric, force=True)


def _load_single_split(path: str, format: str | None, encoding: str | None) -> formats.ParsedFile:
    """Call `formats.load`, but reject a directory or an archive that contains both a training and a test split."""
    with Source(path, encoding) as source:
        if source.is_directory and (paths := find_train_and_test_paths(source.path, list_data_files(source, format))):
            raise DataError(
                f"{path} contains both training and test data, and each split needs its own path. "
                f"Set --data.train to {shlex.quote(str(paths[0]))}. The test data is in {paths[1]}"
            )
        return load_source(source, format)


def _count_labels(examples: Sequence[Example]) -> Counter[str]:
    return Counter(example.label for example in examples if example.label)


def _check_labels(parsed: formats.ParsedFile, training_labels: Collection[str]) -> None:
    """Log the labels that are not in `training_labels`. Raise if they differ only in spelling or notation."""
    check_label_notation(_count_labels(parsed.examples), training_labels, parsed.name, "the training data")
    unseen = {label: count for label, count in _count_labels(parsed.examples).items() if label not in training_labels}
    if misspelling := find_misspelling(unseen, training_labels):
        raise DataError(f"{parsed.name} and the training data: the labels {describe_spellings(*misspelling)}")
    if unseen:
        message = "%s: %d pairs have labels that are not in the training data, and count as misses: %s"
        log.info(message, parsed.name, sum(unseen.values()), format_value(sorted(unseen)))
