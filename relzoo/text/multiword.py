"""Multi-word tokens: a treebank splits French `du` into `de le` and `L'eau` into `L' eau`, but relzoo does not.

A parser is given the treebank's syntactic words, and its result is mapped back onto relzoo's words.
"""

from collections.abc import Iterable, Sequence

from relzoo.text.parser_base import Analysis, Parse
from relzoo.text.tokenizer import compute_word_offsets


def expand_words(words: Sequence[str], tokens: Iterable[tuple[int, int, list[str]]]) -> list[list[str]]:
    """Return the syntactic words of each of `words`.

    Args:
        words: A sentence.
        tokens: The start offset, end offset and syntactic words of each token that the treebank's tokenizer finds in
            `" ".join(words)`. A word that is not an exact sequence of such tokens stays whole.
    """
    tokens_by_start = {start: (end, parts) for start, end, parts in tokens}
    expansions = []
    for word, (offset, word_end) in zip(words, compute_word_offsets(" ".join(words), words)):
        expansion: list[str] = []
        while offset < word_end and offset in tokens_by_start:
            offset, parts = tokens_by_start[offset]
            expansion += parts
        expansions.append(expansion if offset == word_end and len(expansion) > 1 else [word])
    return expansions


def collapse_analysis(analysis: Analysis, expansions: Sequence[Sequence[str]]) -> Analysis:
    """Map an analysis of syntactic words onto the words that `expansions` expanded.

    Each word takes the head, label and tag of its part that is nearest to the root, so the result is still a tree.
    """
    heads, deprels, tags = analysis.parse
    if len(expansions) == len(tags):
        return analysis

    def get_depth(index: int) -> int:
        depth = 0
        while heads and (index := heads[index]) >= 0:
            depth += 1
        return depth

    word_indices: list[int] = []  # for each syntactic word
    representatives = []  # for each word
    for word_index, parts in enumerate(expansions):
        indices = range(len(word_indices), len(word_indices) + len(parts))
        representatives.append(min(indices, key=lambda index: (get_depth(index), not analysis.noun_mask[index])))
        word_indices += [word_index] * len(parts)
    parse = Parse(
        [word_indices[heads[index]] if heads[index] >= 0 else -1 for index in representatives if heads],
        [deprels[index] for index in representatives if deprels],
        [tags[index] for index in representatives],
    )
    return Analysis(parse, [analysis.noun_mask[index] for index in representatives])
