from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Need
from relzoo.models.options import PositiveInt
from relzoo.models.tagged_input import TaggedInputModel
from relzoo.nn import FeedForward, FlatTrees, max_pool


class TreeLSTM(TaggedInputModel):
    """A child-sum Tree-LSTM, run from the leaves up over the pruned dependency tree.

    Tai, Socher and Manning (2015), https://aclanthology.org/P15-1150, as Zhang et al. (2018) used it.

    Args:
        hidden_size: Dimension of the cell and of the classifier's hidden layers.
        deprel_size: Dimension of a child's dependency label, which its forget gate reads.
        prune: Keep the tokens at most this far below the path between the entities. None keeps all.
    """

    def __init__(
        self, hidden_size: PositiveInt = 200, deprel_size: int = 30, prune: int | None = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        return ("tree", "deprels", *super().needs)

    def build(self) -> None:
        hp, size = self.hparams, self.hparams.hidden_size
        self.embed = self.make_token_embedding()
        self.deprels = nn.Embedding(len(self.vocab.tags["deprels"]), hp.deprel_size)
        self.from_input = nn.Linear(self.embed.output_size, 4 * size)
        self.from_children = nn.Linear(size, 3 * size, bias=False)
        self.forget_child = nn.Linear(size + hp.deprel_size, size, bias=False)
        self.classify = FeedForward(3 * size, size, size, self.num_labels)

    def forward(self, batch: Batch) -> Tensor:
        size, trees = self.hparams.hidden_size, FlatTrees(batch, self.hparams.prune)
        gates, forget = self.from_input(trees.nodes(self.embed(batch))).split([3 * size, size], -1)
        deprels = self.deprels(trees.nodes(batch.deprels)).to(gates.dtype)
        levels, outputs = trees.levels(), []
        order = torch.cat(levels)
        inputs = gates[order], forget[trees.parents[order]], deprels[order]
        by_level = [values.split([len(nodes) for nodes in levels]) for values in inputs]
        children = gates.new_zeros(len(gates), 2 * size)  # (M, 2H) sums of h, and of f * c
        for nodes, node_gates, parent_forget, labels in zip(levels, *by_level):
            child_h, child_c = children.index_select(0, nodes).chunk(2, -1)
            i, o, g = (node_gates + self.from_children(child_h)).chunk(3, -1)
            c = i.sigmoid() * g.tanh() + child_c
            h = o.sigmoid() * c.tanh()
            f = (parent_forget + self.forget_child(torch.cat([h, labels], -1))).sigmoid()
            children = children.index_add(0, trees.parents[nodes], torch.cat([h, f * c], -1))
            outputs.append(h)
        states = trees.padded(torch.cat(outputs), order)  # (B, T, H)
        keep_mask = batch.mask if self.hparams.prune is None else batch.distances <= self.hparams.prune
        return self.classify(torch.cat([max_pool(states, m) for m in (keep_mask, batch.subject, batch.object)], -1))
