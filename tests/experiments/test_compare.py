import json
import random
import subprocess
import sys

import pytest

from relzoo.experiments import compare
from relzoo.experiments.runs import Run, encode_runs

GOLD = "ab" * 20


@pytest.fixture
def runs_directory(tmp_path, write_run):
    for seed, error_count in enumerate((18, 20, 22)):
        write_run(tmp_path / f"weak/seed-{seed}", GOLD, "c" * error_count + GOLD[error_count:])
        write_run(tmp_path / f"perfect/seed-{seed}", GOLD, GOLD)
    return tmp_path


def make_pair_texts(sentence_count):
    """Return the six ordered pairs of three entities, for each of `sentence_count` sentences."""
    return [
        " ".join({subject: f"<e1>{word}</e1>", object: f"<e2>{word}</e2>"}.get(word, word) for word in "xyz") + f" {n}"
        for n in range(sentence_count)
        for subject, object in ("xy", "yx", "xz", "zx", "yz", "zy")
    ]


def test_groups_of_seeds_are_compared(cli, runs_directory):
    result = json.loads(cli("compare", runs_directory / "weak", runs_directory / "perfect", "--json").out)
    assert (result["a"]["runs"], result["a"]["deviation"], result["b"]["deviation"]) == ([55, 50, 45], 5, 0)
    assert result["interval"][0] < result["difference"] == 50 < result["interval"][1]
    assert result["significant"]
    assert "B is worse than A" in cli("compare", runs_directory / "perfect", runs_directory / "weak").out


def test_single_seed_gets_no_p_value_or_verdict(cli, runs_directory):
    sides = runs_directory / "weak", runs_directory / "perfect/seed-0"
    result = compare(*sides)
    assert (result.difference, result.p, result.significant) == (50, None, None)
    output = cli("compare", *sides).out
    assert "two seeds on each side" in output
    assert not any(phrase in output for phrase in ("p =", "better", "borderline"))


def test_trained_run_does_not_differ_from_itself(tested_run):
    result = compare(tested_run, tested_run / "best.ckpt")
    assert (result.difference, result.interval) == (0, (0, 0))
    assert result.a["mean"] == json.loads((tested_run / "test.json").read_text())["f1"]


@pytest.mark.parametrize(
    ("documents", "expected_p"),
    [
        (None, 2 / 2**4),  # B is better on 4 sentences
        ([index // 12 for index in range(120)], 2 / 2**2),  # which are 2 of 10 documents
        ([0] * 120, 2 / 2**4),  # one document cannot be resampled
    ],
)
def test_sentences_or_documents_are_permuted_whole(tmp_path, write_run, documents, expected_p):
    for seed in range(2):
        for name, predicted in (("a", "o" * 24 + "a" * 96), ("b", "a" * 120)):
            write_run(tmp_path / f"{name}/seed-{seed}", "a" * 120, predicted, make_pair_texts(20), documents=documents)
    assert compare(tmp_path / "a", tmp_path / "b").p == pytest.approx(expected_p, abs=0.03)


@pytest.mark.parametrize("metric", ["micro", "macro"])
def test_difference_matches_reported_f1_with_symmetric_labels_and_skipped_pairs(tmp_path, write_run, metric):
    rng, texts = random.Random(0), make_pair_texts(30)
    gold, *predictions = (rng.choices("ooasb", k=len(texts)) for _ in range(3))
    scoring = {"metric": metric, "symmetric": ["s"], "skipped": list("aabso")}
    first, second = (write_run(tmp_path / str(i), gold, predictions[i], texts, **scoring) for i in range(2))
    result = compare(first, second)
    assert result.difference == pytest.approx(result.b["mean"] - result.a["mean"])
    assert result.difference != 0
    _, (rows,) = encode_runs([Run(first)])
    assert (rows.predicted == -1).sum() == json.loads((first / "test.json").read_text())["unanswered"] == 4


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", "does not exist"), ("empty", "relzoo test"), ("other", "test examples"), ("truncated", "corrupt")],
)
def test_incomparable_run_is_rejected(cli, runs_directory, write_run, name, message):
    (runs_directory / "empty").mkdir()
    write_run(runs_directory / "other", GOLD[::-1], GOLD)
    predictions_path = write_run(runs_directory / "truncated", GOLD, GOLD) / "test-predictions.jsonl"
    predictions_path.write_text(predictions_path.read_text().splitlines()[0])
    result = cli("compare", runs_directory / "perfect", runs_directory / name)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err


def test_compare_and_report_do_not_import_torch(runs_directory):
    commands = "[main([name, 'weak', 'perfect']) for name in ('compare', 'report')]"
    script = f"import sys; from relzoo.cli import main; print({commands}, 'torch' in sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], cwd=runs_directory, capture_output=True, encoding="utf-8")
    assert process.stdout.splitlines()[-1] == "[0, 0] False"
