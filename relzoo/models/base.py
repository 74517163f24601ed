"""The base class of all models: it connects the featurizer, the network and the objective."""

import logging
from collections.abc import Collection
from itertools import chain
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import PAD, Batch, Featurizer, Need
from relzoo.models.options import Fraction, PositiveInt
from relzoo.models.trainable_module import TrainableModule
from relzoo.nn import TokenEncoder
from relzoo.objectives import DuplicatedStep, Evaluation, LossName, SingleLabelObjective, TrainingStep
from relzoo.prediction import Prediction, make_predictions

log = logging.getLogger(__name__)

TRAINING_ONLY_PREFIX = "loss_step."
"""The `state_dict` entries that prediction does not need."""


class RelationModel(TrainableModule):
    """The base of all models. A subclass creates layers in `build` and returns logits from `forward`.

    Args:
        vectors: Word vectors: `glove.840B.300d` or another GloVe name, a GloVe or word2vec file,
            `spacy:en_core_web_lg`, `torchtext:NAME` or `random`. By default, the dataset's choice.
        word_size: The dimension of random word vectors. Pretrained vectors keep their own.
        extra_words: The number of the vectors' most frequent words that are added, frozen, to the training words.
        freeze_vectors: Do not train pretrained vectors.
        uncased: Use a lower-case vocabulary.
        word_projection: Project word vectors to this dimension with two learned layers. 0 disables it.
        encoder: A Hugging Face encoder, by name or directory, whose states replace the word vectors.
        max_pieces: The encoder's maximum sequence length. A longer sentence keeps the subwords nearest the entities.
        freeze_pieces: Do not train the encoder's subword embeddings.
        context_words: Read only the entities, the text between them, and this many words on each side. It is
            faster. In a model that reads a parse, it limits only the `encoder`, and requires one. 0 reads all words.
        word_dropout: The fraction of words that training replaces by the unknown word.
        entity_dropout: The fraction of entities whose words training replaces in the same way.
        type_dropout: The fraction of pairs whose entity types training hides, if the dataset's types are used.
        loss: The loss on the logits.
        label_smoothing: Label smoothing in the cross-entropy.
        rdrop: The weight of R-Drop, which runs each batch twice and penalizes the difference.
        reverse_pairs: Run each batch twice, the second time with subject and object exchanged wherever the label
            has a reverse, as SemEval's do. It has no effect on masked entities.

    Attributes:
        evaluation: The latest validation or test pass, with its `report` and `predictions`.
    """

    objective: SingleLabelObjective

    def __init__(
        self,
        vectors: str | None = None,
        word_size: PositiveInt = 300,
        extra_words: int = 100_000,
        freeze_vectors: bool = True,
        uncased: bool = False,
        word_projection: int = 0,
        encoder: str | None = None,
        max_pieces: PositiveInt = 256,
        freeze_pieces: bool = True,
        context_words: int = 0,
        word_dropout: Fraction = 0.0,
        entity_dropout: Fraction = 0.0,
        type_dropout: Fraction = 0.15,
        loss: LossName = "cross-entropy",
        label_smoothing: Fraction = 0.0,
        rdrop: float = 0.0,
        reverse_pairs: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self._validate_hyperparameters()
        self._encoder_name = encoder and str(encoder)  # a subclass may have an option `encoder` of its own
        self.evaluation: Evaluation | None = None
        self._extra_losses: dict[str, Tensor] = {}
        self._step_factory: Any = None
        self._predicted_rows: dict[int, list[int]] = {}
        self.register_forward_pre_hook(_apply_token_encoder)
        self.register_load_state_dict_pre_hook(_drop_unused_training_state)

    @property
    def needs(self) -> Collection[Need]:
        """The batch fields that the model reads beyond words and entities, such as `{"tree", "pos"}`."""
        return ()

    def forward(self, batch: Batch) -> Tensor:
        """Logits (B, num_labels)."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(batch)")

    @property
    def num_labels(self) -> int:
        """The number of logits."""
        return len(self.vocab.labels)

    @property
    def negative_index(self) -> int | None:
        """The index of the negative label's logit, if there is one."""
        return self.featurizer.schema.negative_index

    @property
    def calibration(self) -> float:
        """The temperature that the logits are divided by to give probabilities."""
        return float(self.hparams.get("calibration", 1.0))

    def make_featurizer(self) -> Featurizer:
        return Featurizer(**self.featurizer_options())

    def featurizer_options(self) -> dict[str, Any]:
        """The arguments of `Featurizer`, for a model that creates a subclass of it."""
        names = ("vectors", "word_size", "extra_words", "freeze_vectors", "uncased", "word_projection", "max_pieces")
        return {"needs": self.needs, "encoder": self._encoder_name} | {name: self.hparams[name] for name in names}

    def answer(self, batch: Batch) -> Tensor:
        """The logits (B, num_labels) of a prediction: those of `forward`, decoded by the objective."""
        return self.objective.decode(self(batch), batch)

    def compute_outputs(self, batch: Batch) -> dict[str, Tensor]:
        """Everything that the model predicts, by name. These are the outputs of an ONNX export."""
        return {"logits": self.answer(batch)}

    def compute_output(self, batch: Batch, name: str) -> Tensor:
        """One of `compute_outputs`. A model with several outputs overrides this to skip the others."""
        return self.compute_outputs(batch)[name]

    def criterion(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The loss of `logits` (B, num_labels) against `labels` (B,)."""
        return self.objective.compute_loss(logits, labels)

    def add_loss(self, name: str, value: Tensor) -> None:
        """Call this in `forward` to add a term to the training loss. It is logged as `train_NAME`."""
        if self.training:
            self._extra_losses[name] = value

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_step(self, batch).losses

    def run_training_pass(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Apply input dropout and `forward`. Return the logits, and the terms that `add_loss` received."""
        batch, self._extra_losses = self.hide_words(batch), {}
        logits = self.objective.add_type_prior(self(batch), batch)
        extra_losses, self._extra_losses = self._extra_losses, {}
        return logits, extra_losses

    def hide_words(self, batch: Batch) -> Batch:
        """Apply `word_dropout`, `entity_dropout` and `type_dropout`."""
        hp, device = self.hparams, batch.words.device
        if hp.word_dropout or hp.entity_dropout:
            is_hidden = batch.mask & (torch.rand_like(batch.words, dtype=torch.float) < hp.word_dropout)
            for entity in (batch.subject, batch.object):
                is_hidden |= entity & (torch.rand(len(batch), 1, device=device) < hp.entity_dropout)
            batch = self.featurizer.hide_words(batch, is_hidden)
        if "entity_types" in batch.tensors:
            is_hidden = torch.rand(len(batch), device=device) < hp.type_dropout
            if "is_candidate" in batch.tensors:  # the network sees other pairs only when their types are missing
                is_hidden |= batch.is_candidate == 0
            batch = batch.replace(entity_types=batch.entity_types.masked_fill(is_hidden[:, None], PAD))
        return batch

    def configure_model(self) -> None:
        super().configure_model()
        if self._is_fitting and self.featurizer.fitted:
            training_set = getattr(getattr(self.trainer, "datamodule", None), "training_set", None)
            make_step = TrainingStep if training_set is None else training_set.make_step
            if make_step is not self._step_factory:
                self._build_loss_step(make_step)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if batch_idx == 0 or self.evaluation is None:
            self.evaluation = Evaluation(self.objective, batch.metadata)
        self.evaluation.update(self.answer(batch), batch.index)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        self._finish_evaluation("val")

    def on_test_epoch_end(self) -> None:
        self._finish_evaluation("test")

    def predict_step(self, batch: Batch, batch_idx: int = 0, dataloader_idx: int = 0) -> list[Prediction]:
        rows = batch.host.order_by_example(batch.host.example_indices).tolist()
        probabilities = batch.host.order_by_example((self.answer(batch) / self.calibration).softmax(-1).cpu()).numpy()
        examples = [batch.metadata.examples[row] for row in rows]
        predictions = list(make_predictions(examples, probabilities, self.featurizer.schema))
        self._predicted_rows.setdefault(dataloader_idx, []).extend(rows)
        return predictions

    def on_predict_start(self) -> None:
        self._predicted_rows = {}

    def on_predict_epoch_end(self) -> None:
        """Batches are sorted by length. Refill the lists that `Trainer.predict` returns in the dataset's order."""
        loop: Any = self.trainer.predict_loop
        for index, rows in self._predicted_rows.items() if loop.return_predictions else ():
            batches = loop.predictions[index] if loop.num_dataloaders > 1 else loop.predictions
            ordered = iter(sorted(zip(rows, chain.from_iterable(batches)), key=itemgetter(0)))
            for predictions in batches:
                predictions[:] = [next(ordered)[1] for _ in predictions]

    def _finish_evaluation(self, split: str) -> None:
        if self.evaluation is not None:
            is_fitting = self._is_fitting
            self.evaluation.finish(self.calibration, is_fitting and not self.trainer.sanity_checking, not is_fitting)
            scores = self.evaluation.get_metrics()
            self.log_dict({f"{split}_{name}": value for name, value in scores.items()}, sync_dist=True)

    def _build_modules(self) -> None:
        hp, transformer = self.hparams, self.vocab.transformer
        if transformer and transformer.weights_source and hp.vectors not in (None, "random"):
            log.warning("--model.vectors %s has no effect, because the model has an encoder", hp.vectors)
        self.token_encoder = TokenEncoder(transformer, hp.freeze_pieces) if transformer and self.vocab.words else None
        super()._build_modules()
        self.objective = SingleLabelObjective(self.featurizer, hp.loss, hp.label_smoothing)
        self._build_loss_step(TrainingStep)

    def _build_loss_step(self, make_step: Any) -> None:
        hp, step = self.hparams, make_step(self)
        reverse_pairs = hp.reverse_pairs and not self.featurizer.task.mask_entities
        self.loss_step: nn.Module = DuplicatedStep(step, reverse_pairs, hp.rdrop) if reverse_pairs or hp.rdrop else step
        self._step_factory = make_step


def _apply_token_encoder(model: RelationModel, args: tuple[Any, ...]) -> tuple[Batch] | None:
    """Before `forward`, replace the word ids by the encoder's states. DDP also calls the model with other arguments."""
    if len(args) != 1 or model.token_encoder is None:
        return None
    [batch] = args
    return (batch.replace(words=model.token_encoder(batch), word_ids=batch.word_ids),)


def _drop_unused_training_state(model: RelationModel, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
    """A dataset's training step may have had weights. Without that dataset, the model has no such step."""
    if model._step_factory is TrainingStep:
        for name in [name for name in state_dict if name.startswith(prefix + TRAINING_ONLY_PREFIX)]:
            del state_dict[name]
