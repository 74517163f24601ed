"""Under default settings, prediction gives no wrong result, ignores no option and overwrites no input."""

import json
import re
import shutil
from pathlib import Path

import pytest

import relzoo
from relzoo import RelzooError

ROOT = Path(__file__).parents[2]
DOCUMENTS = ROOT / "tests/stored/v1/inputs/documents.jsonl"
TEXT = "The fire came from a spark."
TAGGED = "The <e1>fire</e1> came from a <e2>spark</e2>."


def fit_logistic(directory, *options):
    argv = ["fit", "--preset=logistic/files", "--model.vectors=random", "--model.word_size=8", "--model.buckets=512"]
    argv += ["--trainer.max_epochs=2", f"--trainer.default_root_dir={directory}", *options]
    assert relzoo.cli.main(argv) == 0
    return directory


@pytest.fixture(scope="module")
def typed_run(tmp_path_factory, tiny_stanza):
    """A model that was trained on an annotation export, with generated negatives and entity types."""
    return fit_logistic(tmp_path_factory.mktemp("typed"), f"--data.train={DOCUMENTS}", f"--data.parser={tiny_stanza}")


def test_the_documented_onnx_snippet_gives_the_direction(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    relzoo.load("semeval-small").export("my-model-onnx", "onnx")
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/export.md").read_text(encoding="utf-8"))
    [snippet] = [block for block in blocks if "InferenceSession" in block]
    assert TAGGED in snippet
    exec(snippet, {})
    exec(snippet.replace(TAGGED, "The <e2>fire</e2> came from a <e1>spark</e1>."), {})
    assert capsys.readouterr().out.split() == ["Cause-Effect(e2,e1)", "Cause-Effect(e1,e2)"]


@pytest.mark.parametrize("negative", [None, ""], ids=["generated negatives", "no negative label"])
def test_predict_then_score_equals_test(cli, typed_run, tiny_stanza, tmp_path, negative):
    run, score_options = typed_run, []
    if negative is not None:
        options = [f"--data.train={DOCUMENTS}", f"--data.parser={tiny_stanza}", "--data.negative="]
        run, score_options = fit_logistic(tmp_path / "run", *options), ["--negative="]
    options = [f"--data.test={DOCUMENTS}", f"--trainer.default_root_dir={tmp_path}", "--trainer.precision=32"]
    assert cli("test", "--ckpt_path", run / "best.ckpt", *options).status == 0
    expected = json.loads((tmp_path / "test.json").read_text())
    (path := tmp_path / "predictions.jsonl").write_text(cli("predict", run, DOCUMENTS, "--precision=32").out)
    records = list(map(json.loads, path.read_text().splitlines()))
    assert len(records) == len((tmp_path / "test-predictions.jsonl").read_text().splitlines())
    assert (len(records) > len(relzoo.read(DOCUMENTS))) == (negative is None)
    actual = json.loads(cli("score", DOCUMENTS, path, "--json", *score_options).out)
    assert actual["official"] == pytest.approx(expected["official"])
    assert actual["f1"] > 0
    assert [prediction.to_record() for prediction in relzoo.load(run, precision="32").predict(DOCUMENTS)] == records


def test_type_keys_of_a_dict_are_read(typed_run):
    predictor = relzoo.load(typed_run, precision="32")
    example = relzoo.read(DOCUMENTS)[0]
    spans = {role: getattr(example, role) for role in ("subject", "object")}
    record = {"text": example.text} | {role: span[:2] for role, span in spans.items()}
    [expected] = predictor.predict((example.text, *spans.values()))
    for convert_case in (str, str.swapcase):
        [actual] = predictor.predict(record | {f"{role}_type": convert_case(span.type) for role, span in spans.items()})
        assert (actual.label, actual.score) == (expected.label, expected.score)
        assert actual.example.subject.type == convert_case(example.subject.type)


def test_an_unknown_entity_type_is_rejected(typed_run):
    with pytest.raises(RelzooError, match="entity type 'PLANET'; expected one of"):
        relzoo.load(typed_run).predict((TEXT, (4, 8, "PLANET"), (21, 26, "PLANET")))


def test_an_export_with_other_type_names_is_rejected(cli, typed_run, tmp_path):
    documents = list(map(json.loads, DOCUMENTS.read_text().splitlines()))
    for entity in (entity for document in documents for entity in document["entities"]):
        entity["label"] = "PLANET"
    (path := tmp_path / "renamed.jsonl").write_text("\n".join(map(json.dumps, documents)))
    result = cli("predict", typed_run, path)
    assert (result.status, result.out) == (1, "")
    assert "PLANET; expected" in result.err


def test_device_is_passed_to_the_parser(cli, trained_run, tiny_stanza, tmp_path, monkeypatch):
    import stanza

    pipeline_class, devices = stanza.Pipeline, []

    def create_pipeline(*args, **options):
        devices.append(options.get("device"))
        return pipeline_class(*args, **options)

    monkeypatch.setattr(stanza, "Pipeline", create_pipeline)
    directory = shutil.copytree(tiny_stanza.removeprefix("stanza:"), tmp_path / "stanza")  # not yet loaded
    assert cli("predict", trained_run, "--text", TAGGED, "--device=cpu", f"--parser=stanza:{directory}").status == 0
    assert set(devices) == {"cpu"}


@pytest.mark.parametrize("command", [["predict"], ["explain", "--out=page.html"]], ids=lambda argv: argv[0])
@pytest.mark.parametrize("option", ["--from=csv", "--encoding=utf-16"])
def test_file_options_are_rejected_with_text(cli, tmp_path, monkeypatch, command, option):
    monkeypatch.chdir(tmp_path)
    result = cli(*command, "semeval-small", "--text", TAGGED, option)
    assert (result.status, result.out) == (2, "")
    assert "apply to a FILE" in result.err


def test_an_unused_parser_is_reported(cli):
    assert "--parser has no effect" in cli("predict", "semeval-small", "--text", TAGGED, "--parser=stanza").err


@pytest.mark.parametrize("name", ["input.txt", "link.html", "model/relzoo.json", "model.html", "page.xlsx"])
def test_explain_overwrites_no_input_and_writes_only_html(cli, tmp_path, name):
    model = shutil.copytree(ROOT / "relzoo/pretrained/semeval-small", tmp_path / "model")
    (tmp_path / "input.txt").write_text(TAGGED)
    (tmp_path / "link.html").symlink_to(tmp_path / "input.txt")
    (tmp_path / "model.html").symlink_to(model / "featurizer.json")
    expected = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    result = cli("explain", model, tmp_path / "input.txt", "--out", tmp_path / name)
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == expected


def test_explain_replaces_its_page_in_the_model_directory(cli, tmp_path):
    model = shutil.copytree(ROOT / "relzoo/pretrained/semeval-small", tmp_path / "model")
    assert [cli("explain", model, "--text", TAGGED, "--out", model / "page.html").status for _ in range(2)] == [0, 0]


def test_export_does_not_overwrite_its_source(cli, tmp_path):
    model = shutil.copytree(ROOT / "tests/stored/v1-export", tmp_path / "model")
    expected = (model / "model.safetensors").read_bytes()
    assert cli("export", model, "--out", model, "--quantize").status == 1
    assert (model / "model.safetensors").read_bytes() == expected
