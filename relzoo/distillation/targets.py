"""Selects the examples that the teacher labels, and converts its outputs to a dataset's training targets."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import numpy as np
import torch

from relzoo._utils.cache import hash_file_metadata
from relzoo.data import RelationDataModule
from relzoo.data.base import TrainingSet
from relzoo.data.splits import hash_contexts, hash_text
from relzoo.distillation.augment import Augmenter, PairSampler
from relzoo.distillation.step import DistillationStep
from relzoo.distillation.substitutes import find_substitutes
from relzoo.distillation.teacher_outputs import compute_teacher_outputs
from relzoo.errors import DataError, OptionError
from relzoo.example import Example
from relzoo.extraction import Extractor, read_documents
from relzoo.models import RelationModel
from relzoo.predictor import Predictor, load
from relzoo.schema import LabelSchema
from relzoo.serialization.model_resolver import METADATA_FILENAME, resolve_model_path

log = logging.getLogger(__name__)

_PAIRS_PER_SENTENCE = 2


@dataclass
class Lessons:
    """What a teacher labels beyond the training data, and how its outputs are used.

    Args:
        copies: The number of augmented copies of each training example.
        substitutes: A masked language model that replaces words in the copies, by Hugging Face name or directory.
        unlabelled: Files of plain text, in which a parser finds pairs as `relzoo extract` does.
        temperature: The teacher's logits are divided by this, which softens its distribution.
        gold: The weight of a training example's gold label against the teacher's distribution.
        hints: The weight of a second loss, in which the student predicts the input of the teacher's classifier.
    """

    copies: int = 8
    substitutes: str | None = None
    unlabelled: list[str] = field(default_factory=list)
    temperature: float = 2.0
    gold: float = 0.5
    hints: float = 0.0


def teach(
    data: RelationDataModule,
    teacher: str,
    lessons: Lessons | None = None,
    teacher_class: type[RelationModel] | None = None,
) -> None:
    """Make any model that is fitted on `data` learn from a teacher. The teacher's outputs are cached.

    Args:
        data: The dataset. Only its training split is extended, and only from itself and `lessons.unlabelled`.
        teacher: A trained model, as `relzoo.load` accepts it, that has the dataset's labels.
        lessons: What the teacher labels.
        teacher_class: The teacher's class, if it is your own.
    """
    lessons = lessons or Lessons()
    _check_lessons(lessons)
    predictor, train = load(teacher, teacher_class), data.examples("train")
    if missing := [label for label in data.labels() if label not in predictor.labels]:
        raise OptionError(f"the teacher lacks the labels {', '.join(missing)}. Train it on this dataset first")
    if predictor.featurizer.task.annotator.parser == "stanza":  # the default, which the teacher may never have used
        annotator = predictor.featurizer.task.annotator.override(data.annotator().parser, predictor.device)
        predictor.featurizer = predictor.featurizer.with_annotator(annotator)
    groups = [train, *_generate_groups(data, predictor, lessons)]
    examples = [example for group in groups for example in group]
    log.info("The teacher labels %s examples, %s of them new", f"{len(examples):,}", f"{len(examples) - len(train):,}")
    path = resolve_model_path(teacher)
    version = hash_file_metadata(path.parent if path.name == METADATA_FILENAME else path)
    teacher_logits, hints = compute_teacher_outputs(predictor, version, groups, lessons.hints > 0)
    labels = LabelSchema.from_examples(train, data.labels(), data.negative, data.symmetric).labels
    logits = np.full((len(examples), len(labels)), -np.inf, np.float32)  # for a reverse label that only the student has
    for index, label in enumerate(labels):
        if label in predictor.labels:
            logits[:, index] = teacher_logits[:, predictor.labels.index(label)]
    targets = torch.from_numpy(logits / lessons.temperature).softmax(-1).numpy()
    targets[: len(train)] *= 1 - lessons.gold
    targets[np.arange(len(train)), [labels.index(example.label or "") for example in train]] += lessons.gold
    for example, index in zip(examples[len(train) :], logits[len(train) :].argmax(1)):
        example.label = labels[index]
    columns = {"targets": targets} if hints is None else {"targets": targets, "hints": hints}
    data.training_set = TrainingSet(examples, columns, partial(DistillationStep, hint_weight=lessons.hints))


def _check_lessons(lessons: Lessons) -> None:
    for name, is_valid, expected in (
        ("copies", lessons.copies >= 0, "at least 0"),
        ("hints", lessons.hints >= 0, "at least 0"),
        ("temperature", lessons.temperature > 0, "positive"),
        ("gold", 0 <= lessons.gold <= 1, "in [0, 1]"),
    ):
        if not is_valid:
            raise OptionError(f"--lessons.{name} must be {expected}, got {getattr(lessons, name)}")


def _generate_groups(data: RelationDataModule, teacher: Predictor, lessons: Lessons) -> Iterator[list[Example]]:
    """Each round of copies, then each file's pairs, without duplicates and without held-out sentences."""
    train = data.examples("train")
    substitutes = find_substitutes(train, lessons.substitutes) if lessons.substitutes and lessons.copies else ()
    augmenter = Augmenter(train, substitutes)
    groups = [augmenter.generate_round(index) for index in range(lessons.copies)]
    groups += [list(_sample_pairs(path, teacher, augmenter.sampler)) for path in lessons.unlabelled]
    held_out = set().union(*hash_contexts(_iterate_held_out(data)).values())
    seen = {(example.text, example.subject, example.object) for example in train}
    for group in groups:
        unique = {(example.text, example.subject, example.object): example for example in group}
        yield [e for key, e in unique.items() if key not in seen and hash_text(e.text) not in held_out]
        seen |= unique.keys()


def _iterate_held_out(data: RelationDataModule) -> Iterator[Example]:
    yield from data.examples("val") if data.validates else ()
    try:
        yield from data.examples("test")
    except (DataError, OptionError):
        log.info("There is no test split, so no test sentence could be withheld from the teacher")


def _sample_pairs(path: str, teacher: Predictor, sampler: PairSampler) -> Iterator[Example]:
    rng = random.Random(0)
    pairs = Extractor(teacher).generate_pairs(read_documents(path), use_cache=True)
    for _, sentence_pairs in groupby(pairs, lambda pair: pair.text):
        yield from sampler.sample(sentence_pairs, _PAIRS_PER_SENTENCE, rng)
