import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.candidates import MAX_ENTITIES, generate_pairs
from relzoo.document import Document
from relzoo.errors import OptionError
from relzoo.example import Example, Span
from relzoo.features import PAD, Batch
from relzoo.features.dataset import convert_to_field
from relzoo.features.sentence_featurizer import SHAPE_COUNT, SentenceFeaturizer
from relzoo.features.sentences import SentenceRow
from relzoo.models.options import Fraction, PositiveInt
from relzoo.models.pretrained_base import PretrainedModel
from relzoo.nn import FeedForward, TokenEncoder, take
from relzoo.nn.dropout import Dropout
from relzoo.nn.spans import DistanceEmbedding, PairAttention, RangeMax, SpanEmbedding
from relzoo.nn.transformer import TransformerModule
from relzoo.objectives import TrainingStep
from relzoo.objectives.span_evaluation import SpanEvaluation
from relzoo.objectives.spans import (
    SentencePairObjective,
    compute_span_divergence,
    compute_span_loss,
    decode_entities,
    make_span_targets,
)

_BASE_ENCODER_LR = 6e-5
_WRONG_SPAN_COUNT = 3


class SpanPair(PretrainedModel):
    """Finds a sentence's entities among all its spans, and classifies all their pairs, from one encoder pass.

    After SpERT: Eberts and Ulges (2020), https://arxiv.org/abs/1909.07755

    Args:
        hidden_size: The dimension of a span and of a pair.
        max_width: The maximum number of words and punctuation marks in an entity that the model finds.
        heads: The number of heads with which a pair attends to the sentence. 0 disables the attention.
        entity_weight: The weight of the entity loss.
        boundary_smoothing: The fraction of an entity's target that goes to the spans that differ by one word.
        wrong_span_weight: The weight of a loss that gives the negative label to pairs with a probable non-entity.
        word_masking: The fraction of words that training replaces by the encoder's mask token.
        entity_masking: The fraction of entities whose words training replaces in the same way.
        entity_bonus: Added to the logit of every entity type in prediction. It trades precision for recall.
    """

    featurizer: SentenceFeaturizer

    def __init__(
        self,
        hidden_size: PositiveInt = 256,
        max_width: PositiveInt = 16,
        heads: int = 4,
        entity_weight: float = 1.0,
        boundary_smoothing: Fraction = 0.0,
        wrong_span_weight: float = 0.0,
        word_masking: Fraction = 0.0,
        entity_masking: Fraction = 0.0,
        entity_bonus: float = 1.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        if heads and hidden_size % heads:
            raise OptionError(f"--model.heads must divide --model.hidden_size {hidden_size}, got {heads}")
        for name, required in {"context_words": 0, "loss": "cross-entropy"}.items():
            if self.hparams[name] != required:
                raise OptionError(f"--model.{name} must be {required} for span-pair, got {self.hparams[name]}")

    def make_featurizer(self) -> SentenceFeaturizer:
        return SentenceFeaturizer(self.hparams.encoder, self.hparams.max_pieces)

    def build(self) -> None:
        hp, tags = self.hparams, self.vocab.tags
        self.encode = TokenEncoder(self.vocab.transformer, hp.freeze_pieces)
        input_size, size = self.encode.output_size, hp.hidden_size
        self.embed_shape = nn.Embedding(SHAPE_COUNT, self.encode.model.get_input_embeddings().embedding_dim)
        nn.init.zeros_(self.embed_shape.weight)
        self.dropout = Dropout(hp.dropout)
        self.embed_span = SpanEmbedding(input_size, size, hp.max_width)
        self.classify_span = nn.Linear(size, len(tags["span_types"]))
        nn.init.constant_(self.classify_span.bias[PAD], 5.0)  # nearly all spans are not entities
        self.embed_subject, self.embed_object = (SpanEmbedding(input_size, size, hp.max_width) for _ in range(2))
        self.embed_type = nn.Embedding(len(tags["entity_types"]), 2 * size) if "entity_types" in tags else None
        self.embed_distance = DistanceEmbedding(size)
        self.project_between = nn.Linear(input_size, size)
        self.attend = PairAttention(input_size, size, hp.heads) if hp.heads else None
        self.combine = nn.Linear((5 if hp.heads else 4) * size, size)
        self.classify = FeedForward(size, self.num_labels, dropout=hp.dropout)
        if self.embed_type is not None:
            nn.init.normal_(self.embed_type.weight, std=0.3)

    def forward(self, batch: Batch) -> Tensor:
        """Logits (B * P, num_labels) of the batch's pairs. In training, it also adds the entity loss."""
        hp, states = self.hparams, self.dropout(self._get_states(batch))  # (B, T, E)
        if self.training:
            span_logits, targets = self.score_spans(states, batch), make_span_targets(batch, hp.max_width)
            self.add_loss("entities", hp.entity_weight * compute_span_loss(span_logits, targets, hp.boundary_smoothing))
            if hp.rdrop:  # the batch contains each sentence twice
                self.add_loss("entity_rdrop", 0.1 * hp.rdrop * compute_span_divergence(span_logits, targets))
            if hp.wrong_span_weight and self.negative_index is not None:
                loss = self._compute_wrong_span_loss(states, batch, span_logits.detach(), targets)
                self.add_loss("wrong_spans", hp.wrong_span_weight * loss)
        return self.score_pairs(states, batch)

    def compute_states(self, batch: Batch) -> Tensor:
        """(B, T, E) the state of each word. It must not depend on the pairs or the entities."""
        return self.encode(batch, self.embed_shape(batch.words))

    def score_spans(self, states: Tensor, batch: Batch) -> Tensor:
        """(B, T, W, types) the logits of the span of each start and width. Type 0 means no entity."""
        widths = torch.arange(1, self.hparams.max_width + 1, device=states.device)
        end = torch.minimum(batch.positions[:, None] + widths, batch.lengths[:, None, None])  # (B, T, W)
        start = batch.positions[:, None].expand_as(end)
        spans = self.embed_span(states, start.flatten(1), end.flatten(1))  # (B, T * W, H)
        return self.classify_span(F.gelu(spans)).reshape(end.shape[0], end.shape[1], self.hparams.max_width, -1)

    def score_pairs(self, states: Tensor, batch: Batch) -> Tensor:
        """(B * P, num_labels) the logits of the pairs in `batch.pair_spans`."""
        subject_start, subject_end, object_start, object_end = batch.pair_spans.unbind(-1)  # each (B, P)
        subject = self.embed_subject(states, subject_start, subject_end)  # (B, P, H)
        object = self.embed_object(states, object_start, object_end)
        if self.embed_type is not None:
            subject = subject + self.embed_type(batch.entity_types[..., 0]).chunk(2, -1)[0]
            object = object + self.embed_type(batch.entity_types[..., 1]).chunk(2, -1)[1]
        gap_start, gap_end = torch.minimum(subject_end, object_end), torch.maximum(subject_start, object_start)
        between = RangeMax(self.project_between(states))(gap_start, gap_end)
        distance = self.embed_distance(gap_end - gap_start, object_start < subject_start)
        features = [subject, object, subject * object, between + distance]
        if self.attend is not None:
            features.append(self.attend(subject + object + distance, states, batch.mask, batch.pair_spans))
        return self.classify(F.gelu(self.combine(torch.cat(features, -1))).flatten(0, 1))

    def compute_outputs(self, batch: Batch) -> dict[str, Tensor]:
        batch = batch.replace(word_states=self._get_states(batch))
        return {name: self.compute_output(batch, name) for name in ("logits", "entity_logits", "word_states")}

    def compute_output(self, batch: Batch, name: str) -> Tensor:
        if name == "logits":
            return self.answer(batch)
        states = self._get_states(batch)
        return self._decode_spans(states, batch) if name == "entity_logits" else states

    def get_encoder_lr(self, encoder: TransformerModule) -> float:
        """`encoder_lr`, or by default a rate that is inversely proportional to the encoder's width and depth."""
        size = encoder.output_size * getattr(encoder.model.config, "num_hidden_layers", 12)
        default = min(_BASE_ENCODER_LR * 768 * 12 / size, self.hparams.lr)
        return default if self.hparams.encoder_lr is None else self.hparams.encoder_lr

    def hide_words(self, batch: Batch) -> Batch:
        """Apply `word_masking`, `entity_masking` and `type_dropout`."""
        hp = self.hparams
        if hp.word_masking or hp.entity_masking:
            start, end, _ = batch.entities[:, None].unbind(-1)  # each (B, 1, N)
            in_entity = (start <= batch.positions[:, None]) & (batch.positions[:, None] < end)
            is_hidden = (in_entity & _draw_mask(start, hp.entity_masking)).any(-1)
            batch = self.featurizer.hide_words(batch, is_hidden | _draw_mask(batch.words, hp.word_masking))
        if "entity_types" in batch.tensors:
            is_hidden = _draw_mask(batch.labels, hp.type_dropout)
            batch = batch.replace(entity_types=batch.entity_types.masked_fill(is_hidden[..., None], PAD))
        return batch

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        metadata: Any = batch.metadata
        if batch_idx == 0 or not isinstance(self.evaluation, SpanEvaluation):
            self.evaluation = SpanEvaluation(self.objective, metadata)
        states = self.compute_states(batch)
        self.evaluation.update(*self._decode_pairs(states, batch))
        rows = [metadata.rows[index] for index in batch.host.index.tolist()]
        entities = decode_entities(self._decode_spans(states, batch), rows, self.vocab)
        entities = [[] if row.entities is None else spans for row, spans in zip(rows, entities)]
        rows, pairs = self._pair_entities(rows, entities)
        fields = self.featurizer.encode_pairs(rows, pairs).pad_rows(np.arange(len(rows)))
        batch = batch.replace(**{name: convert_to_field(array).to(self.device) for name, array in fields.items()})
        self.evaluation.add_extraction(rows, entities, pairs, self._decode_pairs(states, batch)[0])

    def _get_states(self, batch: Batch) -> Tensor:
        """In extraction, a batch brings the states that were computed to find its entities."""
        return batch.word_states if "word_states" in batch.tensors else self.compute_states(batch)

    def _decode_spans(self, states: Tensor, batch: Batch) -> Tensor:
        """The fp32 logits of each span after `entity_bonus`. Their argmax is the span's type."""
        logits = self.score_spans(states, batch).float()
        return logits + self.hparams.entity_bonus * (torch.arange(logits.shape[-1], device=logits.device) != PAD)

    def _decode_pairs(self, states: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The decoded logits and the example index of each pair that is not padding."""
        logits, indices = self.objective.decode(self.score_pairs(states, batch), batch), batch.example_indices
        return logits[indices >= 0], indices[indices >= 0]

    def _pair_entities(
        self, rows: Sequence[SentenceRow], entities: Sequence[list[Span]]
    ) -> tuple[list[SentenceRow], list[Example]]:
        """The candidate pairs of each row's `entities`, and copies of `rows` that refer to them."""
        paired_rows, pairs = [], list[Example]()
        for row, spans in zip(rows, entities):
            (document_id, offset, text), first_index = row.key, len(pairs)
            sentence = Document(document_id, text, spans if len(spans) <= MAX_ENTITIES else [])
            candidates = generate_pairs(sentence, both_orders=not self.featurizer.schema.text_order)
            pairs += [Example(text, *pair, document=document_id, offset=offset) for pair in candidates]
            paired_rows.append(replace(row, pair_indices=list(range(first_index, len(pairs)))))
        return paired_rows, pairs

    def _compute_wrong_span_loss(self, states: Tensor, batch: Batch, span_logits: Tensor, targets: Tensor) -> Tensor:
        """Replace one entity of each related pair by one of the most probable spans that are not entities."""
        scores = (-span_logits.float().log_softmax(-1)[..., PAD]).masked_fill(targets != PAD, -1).flatten(1)
        scores, indices = scores.topk(_WRONG_SPAN_COUNT)
        start, width = indices // self.hparams.max_width, indices % self.hparams.max_width + 1
        end = torch.minimum(start + width, batch.lengths[:, None])
        choice = torch.randint_like(batch.labels, _WRONG_SPAN_COUNT)
        wrong_spans = take(torch.stack([start, end, start, end], -1), choice)  # (B, P, 4)
        is_replaced = (torch.arange(4, device=states.device) < 2) == _draw_mask(batch.labels, 0.5)[..., None]
        batch = batch.replace(pair_spans=wrong_spans.where(is_replaced, batch.pair_spans))
        is_used = (batch.labels >= 0) & (batch.labels != self.negative_index) & (scores.gather(1, choice) >= 0)
        labels = torch.full_like(batch.labels, self.negative_index or 0).masked_fill(~is_used, -1)
        return self.criterion(self.objective.add_type_prior(self.score_pairs(states, batch), batch), labels)

    def _build_modules(self) -> None:
        super()._build_modules()
        self.objective = SentencePairObjective(self.featurizer, self.hparams.loss, self.hparams.label_smoothing)
        if self.objective.threshold is not None:  # a run without validation data keeps this initial value
            # Each related pair adds a negative one with this weight, which lowers the log-odds of a relation.
            self.objective.threshold -= math.log1p(self.hparams.wrong_span_weight)

    def _build_loss_step(self, make_step: Any) -> None:
        if make_step is not TrainingStep:
            raise OptionError("span-pair needs annotated entities, so it cannot be trained by relzoo distill")
        super()._build_loss_step(make_step)


def _draw_mask(like: Tensor, probability: float) -> Tensor:
    return torch.rand_like(like, dtype=torch.float) < probability
