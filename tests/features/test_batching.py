"""Length buckets, row sampling, and moving a batch to a device."""

import numpy as np
import pytest
import torch

from relzoo.features import Batches, EncodedDataset, RaggedArray


def make_dataset(lengths, pairs_per_sentence=1.0):
    tokens = RaggedArray.from_rows("words", [[2] * length for length in lengths])
    return EncodedDataset(tokens, {"weight": np.arange(len(lengths)) / 4}, pairs_per_sentence=pairs_per_sentence)


@pytest.mark.parametrize("pairs", [1, 7])
def test_each_epoch_has_every_example_once_in_different_batches(pairs):
    lengths = np.random.default_rng(0).integers(3, 60, 1003)
    batches = Batches(make_dataset(lengths, pairs), 50, seed=0)
    first = batches.get_rows()
    batches.set_epoch(1)
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(batches.get_rows())) == list(range(1003))
    assert {frozenset(rows) for rows in first}.isdisjoint(
        frozenset(rows) for rows in batches.get_rows() if len(rows) > 3
    )
    assert sum(len(rows) * lengths[rows].max() for rows in first) < (1.1 if pairs == 1 else 1.4) * lengths.sum()


def test_a_batch_mixes_sentences_that_have_many_pairs_and_long_ones_stay_apart():
    lengths = np.repeat([*range(5, 105), 900], 40)
    batches = Batches(make_dataset(lengths, 40), 50, seed=0).get_rows()
    assert np.median([len(set(lengths[rows])) for rows in batches]) > 20
    assert max(len(rows) for rows in batches if lengths[rows].max() == 900) <= 5


def test_fields_keep_their_dtype_and_shape_on_another_device():
    batch = make_dataset([3, 1, 2]).batch()
    moved = batch.to("meta")
    assert batch.weight.tolist() == [0, 0.25, 0.5]
    assert (moved.words.dtype, moved.weight.dtype) == (torch.int64, torch.float32)
    assert {name: t.shape for name, t in moved.tensors.items()} == {name: t.shape for name, t in batch.tensors.items()}
    assert moved.host is batch


@pytest.mark.parametrize("world_size", [1, 3])
def test_each_row_is_sampled_with_its_keep_probability(world_size):
    probabilities = np.repeat([1, 0.5, 0.1, 0], 120)
    dataset = make_dataset(np.random.default_rng(0).integers(3, 60, len(probabilities)))
    ranks = [Batches(dataset, 16, 0, rank, world_size, probabilities) for rank in range(world_size)]
    counts = np.zeros(len(dataset))
    for epoch in range(100):
        for batches in ranks:
            batches.set_epoch(epoch)
        rows = np.concatenate([rows for batches in ranks for rows in batches.get_rows()])
        assert len(rows) == len(set(rows)) == 192 == 16 * world_size * len(ranks[0])
        counts[rows] += 1
    assert (counts[:120] == 100).all() and not counts[360:].any()
    assert counts.reshape(4, -1).mean(1) == pytest.approx([100, 50, 10, 0], abs=1.5)
    assert 0 < counts[240:360].min() <= counts[120:240].max() < 100


def test_fixed_batches_are_sorted_and_limited_by_subwords():
    dataset = make_dataset([2, 3, 4, 9])
    dataset.ragged_columns.append(RaggedArray.from_rows("subwords", [[1] * count for count in (12, 4, 5, 6)]))
    assert [rows.tolist() for rows in Batches(dataset, 50, max_tokens=24).get_rows()] == [[1, 2], [3, 0]]


def test_shuffled_batches_have_little_subword_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(3, 40, 1000)
    subword_counts = lengths + rng.integers(2, 25, len(lengths))
    dataset = make_dataset(lengths)
    dataset.ragged_columns.append(RaggedArray.from_rows("subwords", [[1] * count for count in subword_counts]))
    batches = Batches(dataset, 20, seed=0).get_rows()
    assert sum(len(rows) * subword_counts[rows].max() for rows in batches) < 1.05 * subword_counts.sum()


def test_max_tokens_limits_each_padded_batch():
    lengths = np.array([*np.random.default_rng(0).integers(3, 60, 500), 400])
    batches = Batches(make_dataset(lengths), 50, max_tokens=300).get_rows()
    assert sorted(np.concatenate(batches)) == list(range(501)) and batches[-1].tolist() == [500]
    assert max(map(len, batches)) <= 50
    assert 290 < max(len(rows) * lengths[rows].max() for rows in batches[:-1]) <= 300


def test_an_encoder_that_reads_part_of_each_sentence_has_little_padding():
    rng = np.random.default_rng(0)
    subword_counts = rng.integers(12, 30, 1000)
    dataset = make_dataset(subword_counts + rng.integers(-6, 12, len(subword_counts)))
    dataset.ragged_columns.append(RaggedArray.from_rows("subwords", [[1] * count for count in subword_counts]))
    batches = Batches(dataset, 20, seed=0).get_rows()
    assert sum(len(rows) * subword_counts[rows].max() for rows in batches) < 1.05 * subword_counts.sum()


def test_long_sentences_with_few_subwords_still_have_small_batches():
    dataset = make_dataset([1000] * 20)
    dataset.ragged_columns.append(RaggedArray.from_rows("subwords", [[1] * 10] * 20))
    assert max(map(len, Batches(dataset, 50, max_tokens=2000).get_rows())) == 4
