import json
import os
import re
import shutil
import subprocess

import pytest

from relzoo.experiments import Study, report
from relzoo.experiments.study_directory import get_run_directory, prepare_study_directory

NAME = r"[*<b>50%_of</b> a|b & $x^2$ #1 \input{~}"
SCRIPT = "<script>document.title='ran'</script>"
TEXTS = [
    "<e1>A</e1> <e2>b</e2>.",
    "<e2>A</e2> one two three <e1>b</e1>.",
    f"<e1>A <e2>b</e2></e1> {SCRIPT}",
    "<e1>A</e1> one two <e2>b</e2>.",
]
STUDY = Study(SCRIPT, SCRIPT, variants={"baseline": {}, NAME: {"model.vectors": SCRIPT}}, seeds=2)


@pytest.fixture
def shards(tmp_path, write_run):
    """Two directories with one seed each of a study that has markup in every name and sentence."""
    for seed, predicted in enumerate(["abbb", "aobo"]):
        prepare_study_directory(out := tmp_path / f"shard-{seed}", STUDY, {})
        scores, val_f1 = [0.9, 0.4, 0.8, 0.6], (10, 30 + 2 * seed, 20)
        write_run(get_run_directory(out, "baseline", seed), "abab", predicted, TEXTS, scores, val_f1)
        write_run(get_run_directory(out, NAME, seed), "abab", "abab", TEXTS)
    return tmp_path / "shard-0", tmp_path / "shard-1"


def test_merged_shards_have_the_expected_scores(shards, tmp_path):
    results = report(*shards, out=tmp_path / "merged")
    assert results == json.loads((tmp_path / "merged/results.json").read_text())
    baseline, perfect = results["variants"]
    assert results["missing"] == []
    assert baseline["test_f1"]["runs"] == pytest.approx([75, 100 / 3])
    assert baseline["test_precision"]["runs"] == [75, 50]
    assert baseline["test_recall"]["runs"] == [75, 25]
    assert baseline["relations"]["a"] == {"examples": 2, "precision": 100, "recall": 50, "f1": pytest.approx(200 / 3)}
    assert baseline["val_f1"] == {"mean": 31, "deviation": pytest.approx(2**0.5), "runs": [30, 32]}
    assert perfect["against_base"]["difference"] == pytest.approx(100 - (75 + 100 / 3) / 2)
    assert baseline["curves"]["val_f1"][1] == {"epoch": 2, "mean": 31, "low": 30, "high": 32}
    assert baseline["confusion"]["labels"] == ["a", "b", "o"]
    assert baseline["confusion"]["counts"] == [[2, 2, 0], [0, 2, 2], [0, 0, 0]]
    assert baseline["distances"] == {"0–1": {"examples": 2, "f1": 50}, "2–3": {"examples": 2, "f1": 50}}
    assert [(error["id"], error["label"], error["seeds"]) for error in baseline["errors"]] == [
        ("3", "o", 1),
        ("1", "o", 1),
        ("2", "b", 2),
    ]
    assert perfect["errors"] == []


def test_single_shard_lists_missing_runs_and_accepts_another_base(cli, shards):
    assert "not finished: 2" in cli("report", shards[0], "--base", NAME).out
    assert json.loads((shards[0] / "results.json").read_text())["variants"][0]["against_base"]["difference"] == -25
    assert "baseline/seed-1" in (shards[0] / "report.html").read_text(encoding="utf-8")


def test_copied_shard_counts_once(shards, tmp_path):
    results = report(*shards, shutil.copytree(shards[0], tmp_path / "copy"))
    assert len(results["variants"][0]["folders"]) == 2


def test_shards_with_different_settings_are_rejected(cli, shards):
    for learning_rate, shard in enumerate(shards):
        shutil.rmtree(shard / "baseline")
        prepare_study_directory(shard, STUDY, {"baseline": {"model.lr": learning_rate}})
    result = cli("report", *shards)
    assert result.status == 1
    assert "model.lr 0 against 1" in result.err


def test_runs_with_different_options_are_not_grouped_as_seeds(cli, tested_run, tmp_path):
    config, _ = (shutil.copytree(tested_run, tmp_path / name) / "config.yaml" for name in "ab")
    config.write_text(config.read_text().replace("seed_everything: 0", "seed_everything: 1"))
    assert len(report(tmp_path)["variants"][0]["folders"]) == 2
    config.write_text(config.read_text().replace("heads: 3", "heads: 2"))
    assert "not seeds of one variant: model.heads 2 against 3" in cli("report", tmp_path).err


def test_only_rows_with_several_seeds_get_a_p_value_and_a_star(cli, tmp_path, write_run):
    for name, label, seed_count in (("base", "o", 2), ("two", "a", 2), ("one", "a", 1)):
        for seed in range(seed_count):
            write_run(tmp_path / f"{name}/seed-{seed}", "a" * 30, label * 30)
    lines = cli("report", *(tmp_path / name for name in ("base", "two", "one"))).out.splitlines()
    assert lines[2].split()[-4:] == ["+100.00*", "[+100.00,", "+100.00]", "<0.001"]
    assert lines[3].split()[-3:] == ["+100.00", "[+100.00,", "+100.00]"]
    _, two, one = (row["against_base"] for row in json.loads((tmp_path / "base/results.json").read_text())["variants"])
    assert two["p_holm"] == two["p"]  # the row without a p-value is not a member of Holm's family
    assert (one["p"], one["p_holm"], one["significant"]) == (None, None, None)
    assert "*" not in cli("report", tmp_path / "one", tmp_path / "base").out


def test_false_positives_are_listed_beside_more_confident_false_negatives(tmp_path, write_run):
    run = write_run(tmp_path / "run", "a" * 20 + "oo", "o" * 20 + "aa", scores=[0.9] * 20 + [0.5, 0.6])
    errors = report(run)["variants"][0]["errors"]
    assert [error["error_type"] for error in errors] == ["false negative"] * 10 + ["false positive"] * 2
    assert [error["id"] for error in errors[10:]] == ["21", "20"]
    assert "false positive" in (run / "report.html").read_text(encoding="utf-8")


def test_distance_bucket_without_gold_relation_is_omitted(tmp_path, write_run):
    run = write_run(tmp_path / "run", "aoao", "aaao", TEXTS, skipped=["a"])
    assert report(run)["variants"][0]["distances"] == {"0–1": {"examples": 2, "f1": 100}}


def test_confusion_matrix_keeps_the_most_frequent_labels(tmp_path, write_run):
    gold = [*map(str, range(130)), "99"]
    confusion = report(write_run(tmp_path / "run", gold, gold))["variants"][0]["confusion"]
    assert (len(confusion["counts"]), confusion["omitted_labels"], confusion["labels"][-1]) == (100, 30, "99")


def test_row_with_another_test_set_is_not_compared(tmp_path, write_run):
    runs = write_run(tmp_path / "one", "ab", "ab"), write_run(tmp_path / "two", "abc", "abb", val_f1=())
    assert report(*runs)["variants"][1]["against_base"] is None
    assert "another test set" in (runs[0] / "results.md").read_text(encoding="utf-8")


def test_names_stay_text_in_the_tables(shards):
    report(*shards)
    markdown, latex = ((shards[0] / f"results.{suffix}").read_text(encoding="utf-8") for suffix in ("md", "tex"))
    assert r"| \[\*\<b\>50%\_of\</b\> a\|b \& \$x^2\$ #1 \\input{\~} |" in markdown
    assert r"50\%\_of" in latex
    assert r"\& \$x\textasciicircum{}2\$ \#1 \textbackslash{}input\{\textasciitilde{}\} & $2$" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_latex_table_compiles(shards):
    report(*shards)
    document = r"\documentclass{article}\begin{document}\input{results}\end{document}"
    (shards[0] / "paper.tex").write_text(document)
    result = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=shards[0], capture_output=True)
    assert result.returncode == 0, result.stdout


def test_page_is_self_contained(shards):
    report(*shards)
    page = (shards[0] / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"<script|<link|<b>|src=|href=\"(?!#)|url\((?!#)", page)
    assert page.count('viewBox="') == 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_script_in_a_sentence_stays_text_in_a_browser(shards, tmp_path):
    report(*shards)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    command = ["chromium", *flags.split(), "--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    page = (shards[0] / "report.html").as_uri()
    dom = subprocess.run([*command, "--dump-dom", page], capture_output=True, encoding="utf-8", check=True).stdout
    assert "<script" not in dom
    assert "relzoo report</title>" in dom
    assert "<mark class=\"subject object\">b</mark> &lt;script&gt;document.title='ran'&lt;/script&gt;" in dom
