"""Hugging Face encoders: as the source of word states, and as the body of a `PretrainedModel`."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Featurizer, PieceFeaturizer
from relzoo.nn.dropout import Dropout
from relzoo.text.transformer import TransformerSpec


class TransformerModule(nn.Module):
    """An encoder with its pretrained weights, or with random ones that a checkpoint then replaces.

    Args:
        spec: The encoder's configuration.
        freeze_pieces: Do not train the subword embeddings, which are up to two thirds of the weights.
        pooler: Keep the encoder's own layer over its first token, if it has one.
    """

    def __init__(self, spec: TransformerSpec | None, freeze_pieces: bool, pooler: bool = False) -> None:
        super().__init__()
        assert spec is not None, "the featurizer has no encoder"
        self.model: Any = spec.create_model()
        self.output_size: int = self.model.config.hidden_size
        self.is_frozen = False
        if not pooler and hasattr(self.model, "pooler"):
            self.model.pooler = None
        for module in list(self.model.modules()):
            for name, child in module.named_children():
                if type(child) is nn.Dropout:
                    setattr(module, name, Dropout(child.p))
        self.model.train().get_input_embeddings().requires_grad_(not freeze_pieces)

    def freeze(self) -> None:
        """Stop training the encoder's weights, and disable its dropout."""
        self.is_frozen = True
        self.model.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.model.train(mode and not self.is_frozen)
        return self


class TokenEncoder(TransformerModule):
    """Computes one state for each word: the mean of the encoder's states of its subwords."""

    def forward(self, batch: Batch, word_inputs: Tensor | None = None) -> Tensor:
        """(B, T, E). A word that `max_pieces` or `context_words` excludes gets zeros.

        `word_inputs` (B, T, embedding size) is added to the embeddings of each word's subwords.
        """
        membership = batch.subword_words[:, None, :] == batch.positions[None, :, None]  # (B, T, S)
        inputs = {"input_ids": batch.subwords}
        if word_inputs is not None:
            additions = membership.transpose(1, 2).to(word_inputs.dtype) @ word_inputs
            inputs = {"inputs_embeds": self.model.get_input_embeddings()(batch.subwords) + additions}
        states = self.model(**inputs, attention_mask=(batch.subword_kinds > 0).long()).last_hidden_state
        return (membership / membership.sum(-1, keepdim=True).clamp(min=1)).to(states.dtype) @ states


class PretrainedEncoder(TransformerModule):
    """The encoder of a `PieceFeaturizer`, with embeddings for any new marker tokens."""

    def __init__(self, featurizer: Featurizer, freeze_pieces: bool = False, pooler: bool = False) -> None:
        assert isinstance(featurizer, PieceFeaturizer), "make_featurizer() must return a PieceFeaturizer"
        super().__init__(featurizer.vocab.transformer, freeze_pieces, pooler)
        self.first_marker_id = self.model.config.vocab_size
        size = self.model.get_input_embeddings().embedding_dim
        self.markers = nn.Parameter(0.02 * torch.randn(4, size)) if featurizer.markers == "tokens" else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The last layer's states (B, T, H), and the first token's state (B, H) after any pooler."""
        x = self.model.get_input_embeddings()(batch.words.clamp(max=self.first_marker_id - 1))
        if self.markers is not None:
            marker = batch.words - self.first_marker_id
            x = torch.where(marker[..., None] >= 0, self.markers[marker.clamp(min=0)], x)
        output = self.model(inputs_embeds=x, attention_mask=batch.mask.long())
        pooled = getattr(output, "pooler_output", None)
        return output.last_hidden_state, output.last_hidden_state[:, 0] if pooled is None else pooled
