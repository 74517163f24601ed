from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import (
    BiLSTM,
    Dropout,
    FeedForward,
    Graph,
    GraphConvolution,
    TokenEmbedding,
    TransformerBlock,
    WordAttention,
    max_pool,
    prune,
)


class FCGCN(RelationModel):
    """FCGCN: graph convolution over a pruned tree in which the entities are joined to every node.

    Long et al. (2021), https://doi.org/10.3390/app11041377. The defaults are the paper's layers. The last six
    options go beyond the paper, and the preset `fcgcn-plus` enables them.

    Args:
        position_size: Dimension of the distance to each entity. 0 omits position embeddings.
        lstm_size: Dimension of each LSTM direction. 0 omits the BiLSTM.
        attention: Weight each node's messages by the multi-head attention block.
        heads: Heads of that block.
        attention_scale: A factor on the nodes' scores. The paper has none.
        prune: Keep the tokens at most this far below the path between the entities. None keeps all.
        global_nodes: Join the entities' tokens to every kept token.
        global_weight: The weight of such an edge, where one of the tree has 1. The paper's is 1.
        layers: The number of graph layers. 0 pools the input of the first.
        hidden_size: Dimension of the graph layers and of the classifiers' hidden layer.
        difference_loss: Weight of the second classifier, which sees only `subject - object`.
        dropout: Dropout on the embeddings, on the LSTM output and between graph layers.
        final_dropout: Dropout on the classifier's input.
        skip_connections: Add each graph layer's input to its output, and let the classifier read the BiLSTM's states.
        pos_size: Dimension of the part-of-speech embedding. 0 omits it.
        deprel_size: Dimension of the dependency-label embedding. 0 omits it.
        path_size: Dimension of the embedding of the distance to the path between the entities. 0 omits it.
        wordnet_size: Dimension of the WordNet features. 0 omits them.
    """

    def __init__(
        self,
        position_size: int = 30,
        lstm_size: int = 100,
        attention: bool = True,
        heads: PositiveInt = 3,
        attention_scale: float = 1.0,
        prune: int | None = 1,
        global_nodes: bool = True,
        global_weight: float = 1.0,
        layers: int = 2,
        hidden_size: PositiveInt = 200,
        difference_loss: float = 1.0,
        dropout: Fraction = 0.5,
        final_dropout: Fraction = 0.0,
        skip_connections: bool = False,
        pos_size: int = 0,
        deprel_size: int = 0,
        path_size: int = 0,
        wordnet_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        hp = self.hparams
        sizes: dict[Need, int] = {"tree": 1, "pos": hp.pos_size, "deprels": hp.deprel_size, "wordnet": hp.wordnet_size}
        return [need for need, size in sizes.items() if size]

    def build(self) -> None:
        hp, size = self.hparams, self.hparams.hidden_size
        tag_sizes = {"pos": hp.pos_size, "deprels": hp.deprel_size, "distances": hp.path_size}
        self.embed = TokenEmbedding(self.vocab, hp.position_size, hp.dropout, hp.wordnet_size, **tag_sizes)
        self.encode = BiLSTM(self.embed.output_size, hp.lstm_size, dropout=hp.dropout) if hp.lstm_size else None
        has_attention = hp.attention and hp.layers
        self.weigh = NodeAttention(self.vocab.word_size, hp.heads, hp.attention_scale) if has_attention else None
        sizes = [2 * hp.lstm_size or self.embed.output_size] + [size] * hp.layers
        self.convolutions = nn.ModuleList(GraphConvolution(n, size, divide_bias=False) for n in sizes[:-1])
        self.dropout = Dropout(hp.dropout)
        feature_size = 2 * sizes[-1] + 3 * sizes[0] * hp.skip_connections
        self.classify = FeedForward(feature_size, size, self.num_labels, dropout=hp.final_dropout)
        self.classify_difference = FeedForward(sizes[-1], size, self.num_labels) if hp.difference_loss else None

    def adjacency(self, graph: Graph) -> Tensor:
        """(B, N, N) eq. 14: the pruned tree with its self-loops, plus the global edges."""
        if not self.hparams.global_nodes:
            return graph.adjacency()
        from_entities = (graph.subject | graph.object)[:, :, None] & graph.mask[:, None, :]
        # A sum, as printed. A union would give both entities the same row, and so the same state.
        return graph.adjacency().float() + self.hparams.global_weight * (from_entities | from_entities.transpose(1, 2))

    def forward(self, batch: Batch) -> Tensor:
        hp, graph = self.hparams, prune(batch, self.hparams.prune)
        x = self.embed(batch)  # (B, T, E), eq. 1
        # Eq. 13 starts from word vectors, which would leave the BiLSTM of eq. 2-4 unused.
        output_mask = batch.mask if hp.skip_connections else graph.token_mask
        tokens = self.encode(x, batch.mask, output_mask) if self.encode else x  # (B, T, H)
        weights = self.weigh(x[..., : self.vocab.word_size], batch.mask, graph) if self.weigh else None
        states, adjacency = graph.nodes(tokens), self.adjacency(graph)  # (B, N, H) and (B, N, N)
        for depth, convolve in enumerate(self.convolutions):
            output = convolve(self.dropout(states) if depth else states, adjacency, weights)  # eq. 13
            states = output + states if hp.skip_connections and output.shape[2] == states.shape[2] else output
        sentence, subject, object = graph.pools(states)  # (B, H) each, eq. 15
        features = [sentence, subject - object]
        if self.training and self.classify_difference:
            loss = self.criterion(self.classify_difference(features[1]), batch.labels)  # eq. 16 and 20
            self.add_loss("difference", hp.difference_loss * loss)
        if hp.skip_connections:
            features += [max_pool(tokens, mask) for mask in (batch.mask, batch.subject, batch.object)]
        return self.classify(torch.cat(features, -1))  # eq. 17-19


class NodeAttention(nn.Module):
    """Section 2.2: a Transformer block over the word vectors gives each node a weight."""

    def __init__(self, size: int, heads: int, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.block = TransformerBlock(size, heads, 2 * size)
        self.project = nn.Linear(size, size, bias=False)
        self.query = nn.Parameter(torch.randn(size) * size**-0.5)
        self.attend = WordAttention()

    def forward(self, words: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        """Word vectors (B, T, E) to weights (B, N)."""
        context = self.block(words, mask, graph.index)  # (B, N, E), eq. 5-9
        weights = self.attend(context @ self.project(self.scale * self.query), graph.mask)  # eq. 10-11
        # As printed the weights sum to 1, which shrinks every message. Here they average 1.
        return weights * graph.mask.sum(1, keepdim=True)
