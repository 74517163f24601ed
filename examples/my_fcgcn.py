"""One part of FCGCN changed: `relzoo fit --preset fcgcn/sample --model my_fcgcn.MyFCGCN`."""

from torch import Tensor

from relzoo.models import FCGCN
from relzoo.nn import Graph


class MyFCGCN(FCGCN):
    """Only the subject is a global node. The object keeps its edges in the tree."""

    def adjacency(self, graph: Graph) -> Tensor:
        from_subject = graph.subject[:, :, None] & graph.mask[:, None, :]  # (B, N, N)
        return graph.adjacency().float() + (from_subject | from_subject.transpose(1, 2))
