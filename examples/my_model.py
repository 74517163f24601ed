"""A new model: `relzoo fit --model my_model.MyModel --data sample`."""

from typing import Any

from torch import Tensor, nn

from relzoo import Batch, RelationModel
from relzoo.nn import BiGRU, TokenEmbedding, max_pool


class MyModel(RelationModel):
    def __init__(self, hidden_size: int = 100, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        self.embed = TokenEmbedding(self.vocab, position_size=10, dropout=0.5)
        self.encode = BiGRU(self.embed.output_size, self.hparams.hidden_size)
        self.classify = nn.Linear(self.encode.output_size, self.num_labels)

    def forward(self, batch: Batch) -> Tensor:
        states = self.encode(self.embed(batch), batch.mask)  # (B, T, H)
        return self.classify(max_pool(states, batch.mask))
