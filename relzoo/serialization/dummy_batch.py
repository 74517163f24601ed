"""Random input of any shape for a model, made without data and without a parser."""

import random

from relzoo.example import Example, Tokens
from relzoo.features import EncodedDataset, Featurizer
from relzoo.formats.fields import make_example_from_tokens

_COMMON_WORDS = ["the", "a", "of", "in", "was", "from", "house", "water", "made", "people"]


def make_dummy_dataset(featurizer: Featurizer, lengths: list[int]) -> EncodedDataset:
    """Sentences of these lengths, each at least 2, with random words, entities, tags and trees."""
    rng = random.Random(sum(lengths))
    examples = [_make_example(featurizer, length, rng) for length in lengths]
    return featurizer.encode(examples + examples[3:4])  # in a larger batch, one sentence has two pairs


def _make_example(featurizer: Featurizer, length: int, rng: random.Random) -> Example:
    vocab, schema = featurizer.vocab, featurizer.schema
    word_lists = [words for words in (_COMMON_WORDS, vocab.words[: vocab.seen], vocab.words) if words]
    words = [rng.choice(rng.choice(word_lists)).strip() or "a" for _ in range(length)]
    order, heads = rng.sample(range(length), length), [-1] * length
    for count in range(1, length):
        heads[order[count]] = rng.choice(order[:count])
    first, second = sorted(rng.sample(range(length), 2))
    spans = [(start, min(start + rng.randint(1, 3), limit)) for start, limit in ((first, second), (second, length))]
    subject, object = rng.sample(spans, 2)
    tags = {name: rng.choices(vocab.tags.get(name, _COMMON_WORDS), k=length) for name in ("deprels", "pos", "ner")}
    types = rng.choice(schema.related_type_pairs or schema.type_pairs or [(None, None)])
    return make_example_from_tokens(Tokens(words, subject, object, heads, **tags), None, types=types)
