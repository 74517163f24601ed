"""`relzoo explain`: the weights, the tree and the page."""

import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
import torch
from models.zoo import EXAMPLES, build_randomized, create_tiny_model, make_parsed_example

import relzoo
from relzoo import Predictor, RelationModel, RelzooError
from relzoo.nn import EntityMarkers, WordAttention, WordEmbedding

SENTENCE = make_parsed_example(
    "The old spark caused a fire here in the barn", (2, 3), (5, 6), [2, 2, 3, -1, 5, 3, 3, 9, 9, 6]
)
SCRIPT = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
ATTENTION_MODELS = {"att-blstm", "entity-pair-gru", "fcgcn", "pa-lstm"}


class KeywordModel(RelationModel):
    """The log-odds of its first label are 3 if it sees `word`, and 1 if not. It attends only to that word."""

    word = "spark"

    def build(self):
        self.embed, self.mark, self.attend = WordEmbedding(self.vocab), EntityMarkers(1), WordAttention()

    def forward(self, batch):
        is_keyword = (batch.words == self.vocab.words.index(self.word)).float()
        scores, mask = self.mark(100 * is_keyword[..., None], batch.mask, batch.subject, batch.object)
        self.attend(scores[..., 0], mask)
        return torch.stack([1 + 2 * is_keyword.amax(1), 0 * is_keyword[:, 0]], 1)


@pytest.mark.parametrize("name", relzoo.presets.list_model_names())
def test_every_model_assigns_a_weight_to_each_word(name, tiny_encoder):
    predictor = Predictor(build_randomized(create_tiny_model(name, tiny_encoder)), precision="32")
    page = predictor.explain(EXAMPLES[0])
    [actual] = page.explanations
    assert actual.prediction.label == predictor.predict(EXAMPLES[0])[0].label
    assert actual.method == ("attention" if name in ATTENTION_MODELS else "occlusion")
    assert len(actual.weights) == len(EXAMPLES[0].tokens.words)
    assert len(set(actual.weights)) > 1
    if actual.method == "attention":
        assert sum([*actual.weights, *actual.markers.values()]) == pytest.approx(1, abs=1e-5)
    assert ("<svg" in page.html()) == ("prune" in predictor.model.hparams)


@pytest.mark.parametrize(("method", "weight"), [("attention", 1), ("occlusion", 2)])
def test_weight_is_assigned_to_the_keyword(method, weight):
    model = build_randomized(KeywordModel(vectors="random"), [SENTENCE, replace(SENTENCE, label="Cause")])
    [actual] = Predictor(model).explain(SENTENCE, method).explanations
    assert actual.weights == pytest.approx([0, 0, weight, 0, 0, 0, 0, 0, 0, 0], abs=1e-5)


def test_the_tree_is_the_pruned_one_with_its_global_edges():
    def explain_sentence(name, **options):
        return Predictor(build_randomized(create_tiny_model(name, **options))).explain(SENTENCE).explanations[0]

    fcgcn = explain_sentence("fcgcn", prune=1)
    assert fcgcn.tree.kept == [0, 1, 2, 3, 4, 5, 6]
    assert fcgcn.tree.added == [(0, 5), (1, 5), (2, 4), (2, 5), (2, 6), (5, 6)]
    assert [weight > 0 for weight in fcgcn.weights] == [True] * 7 + [False] * 3
    assert explain_sentence("fcgcn", global_nodes=False).tree.added == []
    assert vars(explain_sentence("gcn", prune=0).tree) == {"kept": [2, 3, 5], "added": []}


def test_an_onnx_export_is_explained_by_occlusion(tmp_path):
    predictor = Predictor(build_randomized(create_tiny_model("fcgcn")))
    [expected] = predictor.explain(SENTENCE, "occlusion").explanations
    [actual] = relzoo.load(predictor.export(tmp_path, "onnx")).explain(SENTENCE).explanations
    assert (actual.method, actual.tree) == ("occlusion", expected.tree)
    assert actual.weights == pytest.approx(expected.weights, abs=1e-4)


def test_unknown_words_are_marked():
    text = "Long ago and far away, Xqzzy said that the <e1>fire</e1> came from a <e2>zorblaxx</e2>."
    page = relzoo.load("semeval-small").explain(text)  # it crops the sentence, and does not read `Xqzzy`
    [explanation] = page.explanations
    assert [explanation.tokens.words[index] for index in explanation.unknown_indices] == ["zorblaxx"]
    assert re.findall(r'unknown" title[^>]*>\s*<span[^>]*>(\w+)', page.html()) == ["zorblaxx"]


def test_attention_is_rejected_for_a_model_without_it():
    with pytest.raises(RelzooError, match="Use --method occlusion"):
        Predictor(build_randomized(create_tiny_model("cnn"))).explain(SENTENCE, "attention")


def test_the_command_writes_one_page_for_a_file(cli, trained_run, tmp_path):
    (tmp_path / "in.csv").write_text("text,label\n<e1>Rain</e1> <e2>fell</e2>,<b>\nA <e2>b</e2> <e1>c</e1>,x\n")
    result = cli("explain", trained_run, tmp_path / "in.csv", "--out", page := tmp_path / "new/page.html")
    html = page.read_text(encoding="utf-8")
    assert (result.status, result.out, result.err) == (0, "", f"Wrote {page}\n")
    assert html.count("<article>") == 2
    assert "is labelled <b>&lt;b&gt;</b>" in html
    assert not re.search(r"<script|<link|https?:", html)


def test_an_invalid_sentence_writes_no_page(cli, trained_run, tmp_path):
    result = cli("explain", trained_run, "--text", "No tags.", "--out", tmp_path / "page.html")
    assert (result.status, len(result.err.splitlines()), list(tmp_path.iterdir())) == (1, 1, [])


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_script_in_a_sentence_stays_text_in_a_browser(tmp_path):
    script = SCRIPT.replace(" ", "/")  # one word, so that only escaping keeps it from running
    example = replace(
        make_parsed_example(f"{script} lit {script}", (0, 1), (2, 3), [1, -1, 1]), label=script, id=script
    )
    example.tokens.deprels[0] = script
    Predictor(build_randomized(create_tiny_model("fcgcn"), [example])).explain(example).save(
        page := tmp_path / "page.html"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    command = ["chromium", *flags.split(), "--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    dom = subprocess.check_output([*command, "--dump-dom", page.as_uri()], encoding="utf-8")
    escaped = script.replace("<", "&lt;").replace(">", "&gt;")
    assert "<title>FCGCN explained</title>" in dom
    assert not re.search("<script|<img", dom)
    for element in ("h2", "span", "text"):  # the prediction, the heat map and the tree
        assert f">{escaped}</{element}>" in dom
