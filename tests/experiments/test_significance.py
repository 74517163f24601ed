"""Run as a program, this module prints the false-rejection rates in docs/ablations.md."""

import itertools
import tracemalloc

import numpy as np
import pytest

from relzoo.experiments.significance import ScoredRows, adjust_p_values, estimate_difference
from relzoo.scoring import Scorer

SCORER = Scorer(list("oabc"), "o", "macro")
EXAMPLE_COUNT = 480


def make_rows(gold, predictions, clusters=None):
    clusters = np.arange(len(gold)) if clusters is None else clusters
    return [ScoredRows(clusters, gold, predicted) for predicted in predictions]


def simulate_predictions(rng, gold, easiness, sentences, seed_count, seed_deviation, advantage):
    """Simulate a method's seeds. Its accuracy varies with the seed and, for all pairs together, with the sentence."""
    skill = advantage + seed_deviation * rng.normal(size=(seed_count, 1)) + rng.normal(size=EXAMPLE_COUNT)[sentences]
    is_correct = easiness + skill + rng.normal(size=(seed_count, EXAMPLE_COUNT)) > 0
    return np.where(is_correct, gold, (gold + rng.integers(1, 3, is_correct.shape)) % 4)


def measure_rejection_rates(trials, seed_count, seed_deviation, pairs=1, advantage=0.0, use_sentences=True):
    """Return how often the test, and the interval, report a difference at the 5% level, at `pairs` per sentence."""
    rng, rejections = np.random.default_rng(1), []
    sentences = np.arange(EXAMPLE_COUNT) // pairs
    for trial in range(trials):
        gold, easiness = rng.integers(0, 4, EXAMPLE_COUNT), rng.normal(1.5, 1.5, EXAMPLE_COUNT)
        groups = [
            make_rows(
                gold,
                simulate_predictions(rng, gold, easiness, sentences, seed_count, seed_deviation, offset),
                sentences if use_sentences else None,
            )
            for offset in (0, advantage)
        ]
        result = estimate_difference(SCORER, *groups, resamples=199, seed=trial)
        rejections.append([result.p <= 0.05, not result.low <= 0 <= result.high])
    return np.mean(rejections, 0)


@pytest.mark.parametrize(("seed_count", "seed_deviation", "pairs"), [(4, 0.4, 1), (3, 0, 12)])
def test_false_rejection_rate_is_near_the_nominal_level(seed_count, seed_deviation, pairs):
    assert measure_rejection_rates(300, seed_count, seed_deviation, pairs) == pytest.approx([0.05, 0.05], abs=0.035)


def test_simulation_detects_resampling_of_single_pairs():
    assert min(measure_rejection_rates(60, 3, 0, pairs=12, use_sentences=False)) > 0.15


def test_true_difference_is_detected():
    assert min(measure_rejection_rates(40, 3, 0.05, advantage=0.8)) > 0.85


@pytest.mark.parametrize("run_counts", [(1, 1), (1, 5), (5, 1)])
def test_single_seed_has_no_p_value(run_counts):
    gold = np.ones(50, int)
    first, second = (make_rows(gold, [gold * side] * count) for side, count in enumerate(run_counts))
    assert estimate_difference(SCORER, first, second) == (100, 100, 100, None)


def test_p_value_matches_exhaustive_permutation_of_sentences():
    gold, first, second = (np.array([*map(int, row)]) for row in ("123123120012", "100221131020", "123123100012"))
    sentences = np.array([0, 0, 0, 1, 2, 3, 3, 4, 5, 6, 7, 7])

    def compute_difference(is_swapped):
        sides = np.where(is_swapped, first, second), np.where(is_swapped, second, first)
        scores = [SCORER.f1(np.bincount(gold * 4 + side, minlength=16).reshape(4, 4)) for side in sides]
        return abs(scores[0] - scores[1])

    swaps = (np.array(swap)[sentences] for swap in itertools.product([False, True], repeat=8))
    expected = np.mean([compute_difference(swap) >= compute_difference(False) - 1e-9 for swap in swaps])
    groups = (make_rows(gold, [side, side], sentences) for side in (first, second))
    assert estimate_difference(SCORER, *groups, resamples=20_000).p == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize("copies", [1, 6])
def test_interval_matches_normal_approximation_and_ignores_copies_within_a_sentence(copies):
    gold = np.ones(2000, int)
    first, second = gold.copy(), gold.copy()
    first[:200], second[200:300] = 0, 0  # without a negative label, micro-F1 is accuracy
    half_width = 196 * np.sqrt((0.15 - 0.05**2) / 2000)
    sentences = np.arange(2000).repeat(copies)
    groups = (make_rows(gold[sentences], [side[sentences]], sentences) for side in (first, second))
    result = estimate_difference(Scorer(["x", "y"]), *groups, resamples=10_000)
    assert result[:3] == pytest.approx((5, 5 - half_width, 5 + half_width), abs=0.1)


def test_test_set_without_relations_has_no_difference():
    runs = make_rows(gold := np.zeros(5, int), [gold, gold])
    assert estimate_difference(SCORER, runs, runs) == (0, 0, 0, 1)


def test_memory_stays_small_with_1000_labels():
    rng = np.random.default_rng(0)
    gold = rng.integers(0, 1000, 3000)
    runs = make_rows(gold, np.where(rng.random((4, 3000)) < 0.7, gold, rng.integers(0, 1000, (4, 3000))))
    tracemalloc.start()
    try:
        estimate_difference(Scorer([*map(str, range(1000))], None, "macro"), runs[:2], runs[2:], resamples=250)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 100e6  # 250 confusion matrices would take 2 GB


def test_holm_adjustment():
    assert adjust_p_values([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


if __name__ == "__main__":
    for pairs, seed_count, deviation in itertools.product((1, 12), (2, 5), (0, 0.1, 0.4)):
        test, interval = measure_rejection_rates(1000, seed_count, deviation, pairs)
        print(f"{pairs} pairs, {seed_count} seeds, deviation {deviation}: test {test:.1%}, interval {interval:.1%}")
