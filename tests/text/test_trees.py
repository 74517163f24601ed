"""Paths, pruning and adjacency compared with a simple reference implementation, on random trees."""

import random

import pytest
import torch

from relzoo import Example
from relzoo.example import Span, Tokens
from relzoo.features import Featurizer, Task
from relzoo.nn import prune
from relzoo.text.trees import find_entity_head


def make_random_example(rng):
    token_count = rng.randint(2, 14)
    order, heads = rng.sample(range(token_count), token_count), [-1] * token_count
    for rank in range(1, token_count):
        heads[order[rank]] = order[rng.randrange(max(0, rank - rng.choice([1, 3, token_count])), rank)]
    split_index = rng.randint(1, token_count - 1)
    spans = [
        tuple(sorted(rng.sample(range(low, high + 1), 2)))
        for low, high in ((0, split_index), (split_index, token_count))
    ]
    if rng.random() < 0.15:
        spans[1] = (spans[0][0], spans[1][1])  # nested entities
    rng.shuffle(spans)
    tokens = Tokens(["w"] * token_count, *spans, heads)
    return Example(" ".join(tokens.words), *(Span(2 * a, 2 * b - 1) for a, b in spans), "x", tokens=tokens)


def get_ancestors(heads, node):
    return [node, *get_ancestors(heads, heads[node])] if node >= 0 else []


def compute_pruned_indices(row, k):
    if k is None:
        return list(range(len(row.words)))
    chains = [get_ancestors(row.heads, node) for node in (*range(*row.subject), *range(*row.object))]
    lowest = next(node for node in chains[0] if all(node in chain for chain in chains))
    path = {node for chain in chains for node in chain[: chain.index(lowest) + 1]}
    return [node for node in range(len(row.words)) if path & set(get_ancestors(row.heads, node)[: k + 1])]


def make_batch(examples):
    featurizer = Featurizer({"tree", "path"}, "random")
    featurizer.fit(examples, Task(["x", "y"]))
    return featurizer.encode(examples).batch()


@pytest.fixture(scope="module")
def examples():
    rng = random.Random(0)
    return [make_random_example(rng) for _ in range(400)]


@pytest.mark.parametrize("k", [0, 1, 2, None])
def test_pruned_adjacency_matches_the_reference(examples, k):
    graph = prune(make_batch(examples), k)
    for example, index, mask, adjacency in zip(examples, graph.index, graph.mask, graph.adjacency()):
        row = example.tokens
        pruned_indices = compute_pruned_indices(row, k)
        expected = [[i in (j, row.heads[j]) or j == row.heads[i] for j in pruned_indices] for i in pruned_indices]
        assert index[mask].tolist() == pruned_indices
        assert adjacency[mask][:, mask].tolist() == expected
        assert not adjacency[mask][:, ~mask].any()


def test_shortest_path_halves_end_at_the_lowest_common_ancestor(examples):
    batch = make_batch(examples)
    for example, *halves in zip(examples, batch.subject_path, batch.object_path):
        row = example.tokens
        chains = [get_ancestors(row.heads, find_entity_head(row.heads, span)) for span in (row.subject, row.object)]
        common_ancestor = next(node for node in chains[0] if node in chains[1])
        assert [half[half >= 0].tolist() for half in halves] == [c[: c.index(common_ancestor) + 1] for c in chains]


def test_additional_roots_become_children_of_the_first():
    tokens = Tokens(list("abcd"), (0, 1), (3, 4), [1, -1, -1, 2])
    batch = make_batch([Example("a b c d", Span(0, 1), Span(6, 7), "x", tokens=tokens)])
    assert batch.heads.tolist() == [[1, -1, 1, 2]]
    assert torch.equal(batch.distances, torch.zeros(1, 4, dtype=torch.long))
