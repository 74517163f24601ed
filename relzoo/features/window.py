"""The part of a sentence that a model with `context_words` reads."""

from bisect import bisect_left

from relzoo.example import Example, Span, Tokens
from relzoo.text.tokenizer import compute_word_offsets


def crop_example(example: Example, context_words: int) -> Example:
    """Keep the entities, the text between them, and `context_words` whitespace-separated words on each side."""
    text, (a, b, subject_type), (c, d, object_type) = example.text, example.subject, example.object
    before, after = text[: min(a, c)].rsplit(None, context_words), text[max(b, d) :].split(None, context_words)
    start = len(before[0]) if len(before) > context_words else 0
    end = len(text) - len(after[-1]) if len(after) > context_words else len(text)
    if end - start == len(text):
        return example
    spans = Span(a - start, b - start, subject_type), Span(c - start, d - start, object_type)
    tokens = example.tokens and _crop_tokens(example.tokens, text, start, end)
    return Example(text[start:end], *spans, example.label, example.id, tokens)


def _crop_tokens(tokens: Tokens, text: str, start: int, end: int) -> Tokens:
    """The tokens that start in `text[start:end]`, without `heads`, which would no longer form a tree."""
    starts = [offset for offset, _ in compute_word_offsets(text, tokens.words)]
    first, last = bisect_left(starts, start), bisect_left(starts, end)
    (a, b), (c, d) = tokens.subject, tokens.object
    tags = (column and column[first:last] for column in (tokens.deprels, tokens.pos, tokens.ner))
    return Tokens(tokens.words[first:last], (a - first, b - first), (c - first, d - first), None, *tags)
