"""FCGCN's graph, on a tree small enough to check by eye."""

import pytest
from models.zoo import build_randomized, create_tiny_model, make_parsed_example

from relzoo.nn import prune

# visited -> (mayor -> the), hospital, (on -> Tuesday). Pruning drops "Tuesday", two edges below the path.
EXAMPLE = make_parsed_example("the mayor visited hospital on Tuesday", (1, 2), (3, 4), [1, 2, -1, 2, 2, 4])
TREE = [
    [1, 1, 0, 0, 0],
    [1, 1, 1, 0, 0],
    [0, 1, 1, 1, 1],
    [0, 0, 1, 1, 0],
    [0, 0, 1, 0, 1],
]
WITH_GLOBAL_EDGES = [
    [1, 2, 0, 1, 0],
    [2, 2, 2, 1, 1],
    [0, 2, 1, 2, 1],
    [1, 1, 2, 2, 1],
    [0, 1, 1, 1, 1],
]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"global_nodes": False}, TREE),
        ({"global_weight": 1.0}, WITH_GLOBAL_EDGES),
        ({"global_weight": 0.5}, [[(a + b) / 2 for a, b in zip(*rows)] for rows in zip(TREE, WITH_GLOBAL_EDGES)]),
    ],
)
def test_global_edges_are_added_to_the_pruned_tree(options, expected):
    model = build_randomized(create_tiny_model("fcgcn", **options))
    graph = prune(model.featurizer.encode([EXAMPLE]).batch(), 1)
    assert model.adjacency(graph)[0].float().tolist() == expected
