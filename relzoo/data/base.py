"""What every dataset shares: selecting splits, fitting the model's featurizer, and making batches."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pytorch_lightning import LightningDataModule
from torch import nn

from relzoo.data.splits import SplitRecord, split_fold
from relzoo.errors import DataError, OptionError, RelzooError
from relzoo.example import Example
from relzoo.features import Batches, EncodedDataset, Featurizer, Task
from relzoo.features.sentences import EntityAnnotations
from relzoo.scoring import Metric
from relzoo.text.annotate import Annotator
from relzoo.text.parsers import get_parser

Split = Literal["train", "val", "test"]

_NON_CANDIDATE_WEIGHT = 0.15  # such pairs only train the model for input that has no types
_encode_json = json.JSONEncoder(check_circular=False, default=str).encode


@dataclass
class TrainingSet:
    """Replaces a dataset's training split and the loss on it.

    Attributes:
        examples: The training examples.
        columns: Further batch fields, with a row for each example.
        make_step: Creates the `TrainingStep` that reads those fields, given the model.
    """

    examples: Sequence[Example]
    columns: dict[str, np.ndarray]
    make_step: Callable[[Any], nn.Module]


class RelationDataModule(LightningDataModule):
    """The base of all datasets. A subclass returns each split's examples from `read`.

    Args:
        batch_size: The number of examples in a training batch of one process.
        eval_batch_size: The number of examples in a validation or test batch.
        parser: `stanza`, `stanza:PACKAGE`, `stanza:DIRECTORY` or `spacy:en_core_web_lg`. It is loaded only
            if the model needs a parse that the files do not contain.
        lang: Stanza's language code.
        tokenizer: `regex`, `stanza`, or `auto`: Stanza's for a language written without spaces.
        mask_entities: Replace each entity token by `SUBJ-TYPE` or `OBJ-TYPE`; without types, `SUBJ` or `OBJ`.
        refit: Train on the training and validation splits together. Nothing is validated, and the last epoch is kept.
        folds: Divide the training and validation splits into this many folds, and validate on one of them.
        fold: The index of the validation fold, from 0.
        use_types: Give the model the entity types, if the training data has them.
        filter_candidates: Predict the negative label for a type pair that has no relation in the training data.
        negative_ratio: Sample at most this many negative pairs for each positive one in an epoch. None keeps all.
        fit_threshold: Fit the threshold between the negative label and the relations on the validation split.

    Attributes:
        negative: The label that means "no relation".
        metric: The official metric.
        symmetric: The labels that hold for both orders of a pair.
        training_set: If set, it replaces the training split.
    """

    hparams: Any
    negative: str | None = None
    metric: Metric = "micro"
    symmetric: Sequence[str] = ()

    def __init__(
        self,
        batch_size: int = 50,
        eval_batch_size: int = 200,
        parser: str = "stanza",
        lang: str = "en",
        tokenizer: Literal["auto", "regex", "stanza"] = "auto",
        mask_entities: bool = False,
        refit: bool = False,
        folds: int | None = None,
        fold: int = 0,
        use_types: bool = False,
        filter_candidates: bool = False,
        negative_ratio: float | None = None,
        fit_threshold: bool = False,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        for name in ("batch_size", "eval_batch_size", "negative_ratio"):
            if self.hparams[name] is not None and not self.hparams[name] > 0:
                raise OptionError(f"--data.{name} must be positive, got {self.hparams[name]}")
        if folds is not None and refit:
            raise OptionError("--data.refit trains on every fold, so it cannot be combined with --data.folds")
        if folds is None and fold:
            raise OptionError("--data.fold selects one of --data.folds, which is not set")
        backend, _, source = parser.partition(":")
        directory = Path(source).expanduser()
        self._parser = f"{backend}:{directory.absolute()}" if source and directory.is_dir() else parser
        get_parser(self._parser, lang)  # reject an invalid name now
        self.split_record = SplitRecord()
        self.training_set: TrainingSet | None = None
        self._examples: dict[Split, Sequence[Example]] = {}

    def read(self, split: Split) -> Sequence[Example]:
        """The labelled examples of a split."""
        raise NotImplementedError(f"{type(self).__name__} must define read(split)")

    def read_train_and_val(self) -> Sequence[Example]:
        """The examples that `refit` trains on, and that `folds` divides."""
        return [*self.read("train"), *self.read("val")]

    def read_entities(self, split: Split) -> EntityAnnotations:
        """All entities of each sentence of `examples(split)` and of any without a pair, if the data lists them."""
        return {}

    def get_skipped_labels(self, split: Split) -> list[str]:
        """The gold labels of a split's pairs that could not be represented. Evaluation counts them as misses."""
        return []

    def get_scoring(self, task: Task) -> tuple[Metric, str | None]:
        """The metric and the negative label with which to evaluate a model that was trained on `task`."""
        return task.metric, task.negative

    def labels(self) -> list[str]:
        """The labels to predict. By default, those of the training data."""
        return sorted({example.label for example in self._read_once("train") if example.label})

    def default_vectors(self) -> str:
        """The word vectors of a model that names none."""
        return "glove.840B.300d" if self.hparams.lang == "en" else "random"

    def keep_paths(self, *names: str) -> None:
        """Store these hyperparameters as absolute path strings, so that a checkpoint finds the data."""
        for name in names:
            if self.hparams[name] is not None:
                self.hparams[name] = str(Path(self.hparams[name]).expanduser().absolute())

    @cached_property
    def validates(self) -> bool:
        """Whether there is a validation split. Without one, a fit keeps its last epoch."""
        return not self.hparams.refit

    def examples(self, split: Split) -> Sequence[Example]:
        """A split's examples, after `refit` or `folds`. They are read once."""
        if split == "train" and self.training_set is not None:
            return self.training_set.examples
        return self._read_once(split)

    def _read_once(self, split: Split) -> Sequence[Example]:
        if split not in self._examples:
            examples = self._select_split(split)
            if not examples:
                raise DataError(f"the {split} split of {type(self).__name__} has no examples")
            if unlabelled := next((example for example in examples if example.label is None), None):
                raise DataError(f"{unlabelled.name} of the {split} split has no label. Label it or remove it")
            self._examples[split] = examples
        return self._examples[split]

    def checksum(self, split: Split) -> str:
        """The sha256 of a split's examples, in order. It ignores the file's path and format, and `training_set`."""
        checksum = hashlib.sha256()
        for example in self._read_once(split):
            row = example.tokens
            tokens = row and (row.words, row.subject, row.object, row.heads, row.deprels, row.pos, row.ner)
            record = [example.text, example.subject, example.object, example.label, tokens]
            checksum.update(_encode_json(record).encode())
        return checksum.hexdigest()

    def annotator(self) -> Annotator:
        """The tokenizer and parser that the options name."""
        return Annotator(self._parser, self.hparams.lang, self.hparams.tokenizer)

    def task(self) -> Task:
        """The settings that the featurizer, and therefore the checkpoint, stores."""
        hp, labels = self.hparams, self.labels()
        if len(labels) < 2:
            raise DataError(f"every training example has the label {labels[0]!r}. A classifier needs at least two")
        flags = {name: hp[name] for name in ("mask_entities", "use_types", "filter_candidates", "fit_threshold")}
        return Task(
            labels,
            self.negative,
            self.metric,
            vectors=self.default_vectors(),
            annotator=self._move_to_trainer_device(self.annotator()),
            symmetric=sorted(self.symmetric),
            negative_ratio=hp.negative_ratio,
            **flags,
        )

    def setup(self, stage: str) -> None:
        self.hparams.parser = self._parser  # here, because a subclass's `save_hyperparameters` would overwrite it
        if stage == "fit" and not self.validates and self.trainer is not None:
            self.trainer.limit_val_batches = 0
        if stage == "fit" and not self._featurizer.fitted:
            if self.validates:
                self.examples("val")  # report an invalid file before the slow work
            self._featurizer.fit(self.examples("train"), self.task(), self._read_once("train"))
            self._featurizer.fit_entities(partial(self.read_entities, "train"))

    def train_dataloader(self) -> Batches:
        dataset = self._encode("train")
        if new_labels := dataset.metadata.label_names[len(self._featurizer.vocab.labels) :]:
            raise DataError(
                f"the training data has labels that the model lacks: {', '.join(new_labels)}. Use --finetune"
            )
        dataset.dense_columns |= self.training_set.columns if self.training_set else {}
        self.split_record.update(self.examples("train"), self.examples("val") if self.validates else ())
        assert self.trainer is not None
        seed, process = int(os.environ.get("PL_GLOBAL_SEED", 0)), (self.trainer.global_rank, self.trainer.world_size)
        return Batches(dataset, self.hparams.batch_size, seed, *process, self._compute_keep_probabilities(dataset))

    def val_dataloader(self) -> Batches:
        return self._make_evaluation_batches("val")

    def test_dataloader(self) -> Batches:
        return self._make_evaluation_batches("test")

    def predict_dataloader(self) -> Batches:
        return self._make_evaluation_batches("test")

    def state_dict(self) -> dict[str, Any]:
        return self.split_record.to_state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if (record := SplitRecord.from_state(state_dict)) != self.split_record:
            self.split_record = record
            self._examples.clear()

    def _select_split(self, split: Split) -> Sequence[Example]:
        hp = self.hparams
        if split == "test" or not (hp.refit or hp.folds is not None):
            return self.read(split)
        if hp.refit and split == "val":
            raise OptionError("--data.refit trains on the validation sentences, so none is left to validate on")
        examples = self.read_train_and_val()
        if hp.refit:
            return examples
        train, val = self.split_record.partition(examples, split_fold(examples, hp.fold, hp.folds, 0)[1])
        return train if split == "train" else val

    def _encode(self, split: Split) -> EncodedDataset:
        """Examples are encoded here, not in `setup`, which runs before a checkpoint's vocabulary is loaded."""
        featurizer = self._featurizer
        if not featurizer.fitted:
            raise RelzooError("the model is not trained. Fit it first, or pass a ckpt_path")
        featurizer = featurizer.with_annotator(self._move_to_trainer_device(featurizer.task.annotator))
        return featurizer.encode_split(self.examples(split), partial(self.read_entities, split))

    def _make_evaluation_batches(self, split: Split) -> Batches:
        dataset = self._encode(split)
        metadata = dataset.metadata
        metadata.metric, metadata.negative = self.get_scoring(self._featurizer.task)
        if split == "test" or self.hparams.folds is None:
            metadata.skipped_labels = self.get_skipped_labels(split)
        assert self.trainer is not None
        type_counts = Counter(span.type for e in metadata.examples for span in (e.subject, e.object) if span.type)
        limit = {"max_fraction": 0.5} if split == "val" else {}  # one sentence can be a tenth of a held-out split
        self._featurizer.check_type_counts(type_counts, f"the {split} split", **limit)
        if self.trainer.is_global_zero:
            self.split_record.log_overlap(split, metadata.examples)
        return Batches(dataset, self.hparams.eval_batch_size, None, self.trainer.global_rank, self.trainer.world_size)

    def _compute_keep_probabilities(self, dataset: EncodedDataset) -> np.ndarray | None:
        if "labels" not in dataset.dense_columns:  # a row is a sentence with all its pairs
            return None
        negative_index, ratio = self._featurizer.schema.negative_index, self.hparams.negative_ratio
        is_negative = dataset.dense_columns["labels"] == negative_index
        weights = np.where(dataset.dense_columns.get("is_candidate", True) | ~is_negative, 1, _NON_CANDIDATE_WEIGHT)
        if ratio is not None and is_negative.any():
            weights[is_negative] *= min(1, ratio * max(1, (~is_negative).sum()) / weights[is_negative].sum())
        return weights if (weights < 1).any() else None

    def _move_to_trainer_device(self, annotator: Annotator) -> Annotator:
        return annotator if self.trainer is None else annotator.override(device=self.trainer.strategy.root_device)

    @property
    def _featurizer(self) -> Featurizer:
        if self.trainer is None:
            raise RelzooError("a relzoo DataModule uses its model's featurizer, so pass both to a Trainer")
        model: Any = self.trainer.lightning_module
        return model.featurizer
