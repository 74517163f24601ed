"""The layout of a dependency tree's words and arcs in an SVG picture. Lengths are in pixels."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from relzoo.example import Tokens
from relzoo.inference.explanation.attribution import Tree

_LETTER, _PADDING, _GAP = 8.5, 14, 12  # the page sets the words in a 14px monospaced font
_LABEL_LETTER = 6.2
_WORD_HEIGHT, _LEVEL, _CORNER = 28, 22, 7


class Box(NamedTuple):
    """A word's centre and width."""

    x: float
    width: float


class Arc(NamedTuple):
    """An edge from a head to its dependent, with its label's centre at `x`, `y`."""

    path: str
    label: str
    x: float
    y: float
    is_kept: bool


@dataclass
class TreeLayout:
    """The words lie between `top` and `bottom`, the tree's arcs above them and the added edges below."""

    width: float
    height: float
    top: float
    bottom: float
    boxes: list[Box]
    arcs: list[Arc]
    added: list[str]


def compute_layout(tokens: Tokens, tree: Tree) -> TreeLayout:
    """Lay out one sentence."""
    edges = [(head, word) for word, head in enumerate(tokens.heads or ()) if head >= 0]
    labels = tokens.deprels or [""] * len(tokens.words)
    widths = [_LETTER * _count_columns(word) + _PADDING for word in tokens.words]
    steps = [(left + right) / 2 + _GAP for left, right in zip([-_GAP, *widths], widths)]
    for head, word in edges:
        if abs(head - word) == 1:  # room for the label between neighbours
            steps[max(head, word)] = max(steps[max(head, word)], _LABEL_LETTER * len(labels[word]) + 24)
    xs = [round(x, 1) for x in accumulate(steps)]

    levels, kept = _compute_levels(edges, len(xs)), set(tree.kept)
    top = _LEVEL * max(levels.values(), default=0) + 12
    arcs = []
    for head, word in edges:
        direction = 1 if word > head else -1
        start, end, y = xs[head] + 7 * direction, xs[word], top - _LEVEL * levels[head, word]
        corner = _CORNER * direction
        path = f"M{start},{top} V{y + _CORNER} q0,-{_CORNER} {corner},-{_CORNER} H{end - corner} "
        path += f"q{corner},0 {corner},{_CORNER} V{top - 2}"
        arcs.append(Arc(path, labels[word], (start + end) / 2, y, {head, word} <= kept))

    bottom = top + _WORD_HEIGHT
    depths = [round(4.5 * (xs[b] - xs[a]) ** 0.5) for a, b in tree.added]
    added = [
        f"M{xs[a]},{bottom} C{xs[a]},{bottom + depth} {xs[b]},{bottom + depth} {xs[b]},{bottom}"
        for (a, b), depth in zip(tree.added, depths)
    ]
    height = bottom + 0.75 * max(depths, default=0) + 6  # such a curve goes three quarters of its depth
    return TreeLayout(xs[-1] + widths[-1] / 2 + _GAP, height, top, bottom, list(map(Box, xs, widths)), arcs, added)


def _count_columns(word: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in word)


def _compute_levels(edges: Iterable[tuple[int, int]], size: int) -> dict[tuple[int, int], int]:
    """Each arc's height: one above the highest of the shorter arcs that it passes over."""
    levels, highest = {}, [0] * size
    for edge in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        left, right = sorted(edge)
        levels[edge] = max(highest[left:right]) + 1
        highest[left:right] = [levels[edge]] * (right - left)
    return levels
