from typing import Any

from torch import Tensor, nn

from relzoo.features import Batch
from relzoo.models.options import PositiveInt
from relzoo.models.tagged_input import TaggedInputModel
from relzoo.nn import Dropout, PositionEmbedding, WordAttention, last_state


class PALSTM(TaggedInputModel):
    """PA-LSTM: a one-way LSTM pooled by attention that knows each token's distance to the entities.

    Zhang et al. (2017), https://aclanthology.org/D17-1004

    Args:
        hidden_size: Dimension of the LSTM.
        layers: LSTM layers.
        attention_size: Dimension of the attention's hidden layer.
        position_size: Dimension of the distance to each entity. Only the attention sees it.
    """

    def __init__(
        self,
        hidden_size: PositiveInt = 200,
        layers: PositiveInt = 2,
        attention_size: PositiveInt = 200,
        position_size: int = 30,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        hp, size = self.hparams, self.hparams.hidden_size
        self.embed = self.make_token_embedding()
        inputs = [self.embed.output_size] + [size] * (hp.layers - 1)
        self.lstms = nn.ModuleList(nn.LSTM(input_size, size, batch_first=True) for input_size in inputs)
        self.dropout = Dropout(hp.dropout)
        self.positions = PositionEmbedding(hp.position_size, limit=100, shared=True)
        self.from_state = nn.Linear(size, hp.attention_size)
        self.from_query = nn.Linear(size, hp.attention_size, bias=False)
        self.from_position = nn.Linear(2 * hp.position_size, hp.attention_size, bias=False)
        self.score = nn.Linear(hp.attention_size, 1, bias=False)
        self.attend = WordAttention()
        self.classify = nn.Linear(size, self.num_labels)
        for layer in (self.from_state, self.from_query, self.from_position):
            nn.init.normal_(layer.weight, std=0.001)
        nn.init.zeros_(self.score.weight)  # attention starts uniform

    def forward(self, batch: Batch) -> Tensor:
        states = self.embed(batch)  # (B, T, E)
        for depth, lstm in enumerate(self.lstms):
            states = lstm(self.dropout(states) if depth else states)[0]  # (B, T, H)
        query, states = self.dropout(last_state(states, batch.mask)), self.dropout(states)
        hidden = self.from_state(states) + self.from_query(query)[:, None] + self.from_position(self.positions(batch))
        weights = self.attend(self.score(hidden.tanh()).squeeze(-1), batch.mask)  # (B, T)
        return self.classify((weights[:, None] @ states).squeeze(1))
