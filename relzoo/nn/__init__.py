"""The blocks that models share. A model that uses them gets their optimized implementations.

In shapes, B is the batch size, T the token count, N the count of nodes kept by pruning, E the
embedding dimension and H a hidden dimension. A `mask` is true on real tokens.
"""

from relzoo.nn.attention import AttentionPool, TransformerBlock, WordAttention, attention_matrix
from relzoo.nn.convolution import Convolution
from relzoo.nn.dropout import Dropout
from relzoo.nn.embeddings import (
    Embedding,
    EntityMarkers,
    PositionEmbedding,
    TokenEmbedding,
    WordEmbedding,
    WordNetEmbedding,
)
from relzoo.nn.feedforward import FeedForward
from relzoo.nn.functional import last_state, masked_softmax, max_pool, mean_pool, take
from relzoo.nn.graph import Graph, GraphConvolution, prune
from relzoo.nn.gru import run_grus
from relzoo.nn.recurrent import BiGRU, BiLSTM, BiRNN
from relzoo.nn.transformer import PretrainedEncoder, TokenEncoder
from relzoo.nn.tree_schedule import FlatTrees

__all__ = [
    "AttentionPool",
    "BiGRU",
    "BiLSTM",
    "BiRNN",
    "Convolution",
    "Dropout",
    "Embedding",
    "EntityMarkers",
    "FeedForward",
    "FlatTrees",
    "Graph",
    "GraphConvolution",
    "PositionEmbedding",
    "PretrainedEncoder",
    "TokenEmbedding",
    "TokenEncoder",
    "TransformerBlock",
    "WordAttention",
    "WordEmbedding",
    "WordNetEmbedding",
    "attention_matrix",
    "last_state",
    "masked_softmax",
    "max_pool",
    "mean_pool",
    "prune",
    "run_grus",
    "take",
]
