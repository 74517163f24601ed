"""Paths and distances in dependency trees, for all the sentences of a dataset at once.

The trees are concatenated in flat arrays. `parents` stores each token's parent as an index into the
same array, and -1 for a root. Loops run over the trees' depth, never over their tokens.
"""

import numpy as np

OUTSIDE_SUBTREE_DISTANCE = 2**14
"""The distance of a token that is not below the entities' lowest common ancestor."""


def join_roots(heads: np.ndarray, sentence: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Convert per-sentence `heads` to flat parents. A sentence's additional roots become children of its first."""
    parents = np.where(heads < 0, -1, heads + starts[sentence])
    roots = np.flatnonzero(heads < 0)
    first = roots[np.searchsorted(sentence[roots], sentence[roots])]
    parents[roots] = np.where(roots == first, -1, first)
    return parents


def compute_path_distances(parents: np.ndarray, sentence: np.ndarray, in_entity: np.ndarray) -> np.ndarray:
    """Return each token's depth below the path between the entities, or `OUTSIDE_SUBTREE_DISTANCE`.

    The path is every token from an entity token up to the lowest common ancestor of them all.
    """
    entity_counts = np.zeros(len(parents), np.int64)  # entity tokens in each token's subtree
    nodes = np.flatnonzero(in_entity)
    total_counts = np.bincount(sentence[nodes])[sentence]
    while len(nodes):
        np.add.at(entity_counts, nodes, 1)
        nodes = parents[nodes]
        nodes = nodes[nodes >= 0]
    on_path = entity_counts > 0
    on_path[parents[(entity_counts == total_counts) & (parents >= 0)]] = False  # higher common ancestors

    distances = np.where(on_path, 0, OUTSIDE_SUBTREE_DISTANCE)
    nodes = np.flatnonzero(~on_path & (parents >= 0))
    ancestors, depth = parents[nodes], 1
    while len(nodes):
        reached_path = on_path[ancestors]
        distances[nodes[reached_path]] = depth
        is_active = ~reached_path & (parents[ancestors] >= 0)
        nodes, ancestors, depth = nodes[is_active], parents[ancestors[is_active]], depth + 1
    return distances


def find_entity_head(heads: list[int], span: tuple[int, int]) -> int:
    """Return the index of the last token in `span` whose parent is outside `span`."""
    start, end = span
    return next(i for i in reversed(range(start, end)) if not start <= heads[i] < end)


def find_shortest_path(
    heads: list[int], subject: tuple[int, int], object: tuple[int, int]
) -> tuple[list[int], list[int]]:
    """Return the paths from the subject's and the object's head tokens up to their lowest common ancestor."""
    root = heads.index(-1)
    halves = [find_entity_head(heads, subject)], [find_entity_head(heads, object)]
    for half in halves:
        while half[-1] != root:
            half.append(heads[half[-1]] if heads[half[-1]] >= 0 else root)
    first, second = halves
    while len(first) > 1 and len(second) > 1 and first[-2] == second[-2]:
        first.pop()
        second.pop()
    return halves
