"""`span-pair` from an annotation export to extraction. The documents are generated from templates."""

import json
import random
import shutil
from dataclasses import replace
from itertools import permutations

import pytest
import torch
from models.zoo import QUIET, build_randomized, create_tiny_model, make_typed_examples
from pytorch_lightning import Trainer

import relzoo
from relzoo import Example, Span
from relzoo.data import Files
from relzoo.errors import DataError, OptionError
from relzoo.extraction import Extractor
from relzoo.features import Batches
from relzoo.features.sentences import split_word_parts
from relzoo.features.static_shapes import DeviceDataset
from relzoo.nn.spans import RangeMax
from relzoo.objectives.spans import decode_entities, make_span_targets
from relzoo.testing import build_model, compute_logits
from relzoo.training import evaluate

AGENTS, THINGS = ["man", "woman", "girl", "boy", "farmer"], ["water", "fire", "box", "wine", "oil"]
TEXT = "The farmer made the water tank. It was old. The girl put the wine-based oil in."


def make_record(rng, index):
    """A doccano record. It has a nested entity, a pair with two labels, and sentences with one entity and with none."""
    agent, other_agent, thing, other_thing = rng.choice(AGENTS), rng.choice(AGENTS), *rng.choices(THINGS, k=2)
    sentences = [
        [("The ", None), (agent, "agent"), (" made the ", None), (thing, "thing"), (" tank.", None)],
        [("The ", None), (other_agent, "agent"), (" put the ", None), (other_thing, "thing"), ("-based oil in.", None)],
        [(rng.choice(["It was old.", "It was in the house."]), None)],
        [("A ", None), (rng.choice(AGENTS), "agent"), (" left.", None)],
    ]
    text, spans = "", []
    for sentence in sentences:
        for segment, label in sentence:
            spans += [(len(text), len(text) + len(segment), label)] * bool(label)
            text += segment
        text += " "
    spans.append((spans[1][0], spans[1][1] + len(" tank"), "vessel"))
    links = [(0, 5, "makes"), (1, 5, "fills"), (2, 3, "moves"), (2, 3, "owns")]
    return {
        "id": index,
        "text": text.strip(),
        "entities": [
            {"id": i, "start_offset": a, "end_offset": b, "label": label} for i, (a, b, label) in enumerate(spans)
        ],
        "relations": [{"id": i, "from_id": a, "to_id": b, "type": label} for i, (a, b, label) in enumerate(links)],
    }


def write_export(path, record_count, seed):
    rng = random.Random(seed)
    path.write_text("".join(f"{json.dumps(make_record(rng, index))}\n" for index in range(record_count)))
    return path


@pytest.fixture(scope="module")
def run(build_shared_directory, tiny_encoder):
    """A trained and tested run, with the exports `train.jsonl` and `test.jsonl` beside it."""

    def populate(directory):
        files = {"train": 24, "val": 4, "test": 6}
        options = {f"data.{name}": write_export(directory / f"{name}.jsonl", n, n) for name, n in files.items()}
        options |= {"model.encoder": tiny_encoder, "model.hidden_size": 32, "model.max_width": 3, "model.dropout": 0}
        options |= {"model.lr": 0.01, "model.encoder_lr": 0.003, "model.freeze_pieces": False, "data.batch_size": 16}
        options |= {"model.word_masking": 0, "model.entity_masking": 0}
        options |= {"trainer.max_epochs": 30, "trainer.check_val_every_n_epoch": 15, "data.parser": "stanza:absent"}
        evaluate(relzoo.train("span-pair/files", options, output_directory=directory / "run").checkpoint_path)

    return build_shared_directory("span-pair", populate) / "run"


def list_triples(relations):
    predictions = [relation.prediction for relation in relations]
    return {(p.example.text_of(p.example.subject), p.label, p.example.text_of(p.example.object)) for p in predictions}


EXPECTED_TRIPLES = {
    ("farmer", "makes", "water tank"),
    ("water", "fills", "water tank"),
    ("girl", "moves", "wine"),
    ("girl", "owns", "wine"),
}


def test_report_has_gold_entity_and_end_to_end_scores(run):
    report = json.loads((run / "test.json").read_text())
    perfect = {"precision": 100, "recall": 100, "f1": 100}
    assert report["f1"] == 100 and report["entities"] == perfect
    assert report["end_to_end"] == {"strict": perfect, "boundaries": perfect}


def test_extract_finds_nested_entities_and_several_labels_without_a_parser(run):
    assert list_triples(relzoo.load(run).extract(TEXT)) == EXPECTED_TRIPLES


@pytest.mark.parametrize(("max_elements", "encoded_count"), [(2**25, 3), (0, 5)])
def test_extract_encodes_a_sentence_again_only_after_its_states_are_evicted(run, max_elements, encoded_count):
    extractor, row_counts = Extractor(relzoo.load(run)), []
    extractor.predictor.backend.max_elements = max_elements
    extractor.predictor.model.encode.register_forward_hook(lambda *call: row_counts.append(len(call[2])))
    assert list_triples(extractor.stream(TEXT)) == EXPECTED_TRIPLES
    assert sum(row_counts) == encoded_count


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_export_extracts_and_predicts_the_same(run, format, tmp_path):
    original = relzoo.load(run, precision="32")
    exported = relzoo.load(original.export(tmp_path, format), precision="32")
    examples = Files(test=run.parent / "test.jsonl").get_parsed_file("test").generate_candidates("no_relation")
    assert exported.logits(examples) == pytest.approx(original.logits(examples), abs=1e-3)
    assert list_triples(exported.extract(TEXT)) == EXPECTED_TRIPLES


def test_predict_and_explain_accept_entity_spans(run):
    model = relzoo.load(run)
    pair = ("The girl put the wine-based oil in.", (4, 8, "agent"), (17, 21, "thing"))
    record = model.predict([pair])[0].to_record()
    assert {record["label"], *(item["label"] for item in record["other_labels"])} == {"moves", "owns"}
    [explanation] = model.explain([pair]).explanations
    assert len(explanation.weights) == len(explanation.tokens.words) and any(explanation.weights)


def test_score_and_compare_count_both_labels_of_a_pair(run, cli, tmp_path):
    key = run.parent / "test.jsonl"
    (answers := tmp_path / "answers.jsonl").write_text(cli("predict", run, key).out)
    for files in ([key, answers], [run / "test-predictions.jsonl"]):
        assert json.loads(cli("score", *files, "--json").out)["f1"] == 100
    assert "100.0" in cli("compare", run, shutil.copytree(run, tmp_path / "copy")).out


def test_score_reads_the_output_of_extract(run, cli, tmp_path):
    key, answers = run.parent / "test.jsonl", tmp_path / "answers.jsonl"
    assert not cli("extract", run, key, "--out", answers).status
    lines = answers.read_text().splitlines()
    answers.write_text("\n".join([lines[0].replace('"agent"', '"thing"'), *lines[1:-1]]))
    scores = json.loads(cli("score", key, answers, "--json").out)["end_to_end"]
    assert scores["boundaries"]["precision"] == 100 and scores["boundaries"]["recall"] == pytest.approx(100 * 23 / 24)
    assert scores["strict"]["recall"] == pytest.approx(100 * 22 / 24)

    assert not cli("extract", run, key, "--to=brat", "--out", tmp_path / "brat").status
    assert "Entity F1: 100.00" in cli("score", key, tmp_path / "brat", "--end-to-end").out
    assert "micro-averaged" in cli("score", key, tmp_path / "brat", "--end-to-end", "--metric=macro").err


def test_another_model_uses_its_entities(run, cli, tmp_path):
    options = {"data.train": run.parent / "train.jsonl", "model.vectors": "random", "trainer.max_epochs": 1}
    relzoo.train("cnn/files", options | {"data.parser": "stanza:absent"}, output_directory=tmp_path)
    result = cli("extract", tmp_path, "--entities", run, "--negatives", "--text", TEXT)
    subjects = {json.loads(line)["subject"]["text"] for line in result.out.splitlines()}
    assert subjects == {"farmer", "water", "water tank", "girl", "wine"}
    assert "CNN does not find entities" in cli("extract", run, "--entities", tmp_path, "--text", TEXT).err


def test_trainer_predict_keeps_the_order_of_the_examples(run):
    data = Files(test=run.parent / "test.jsonl", eval_batch_size=3)
    batches = Trainer(accelerator="cpu", **QUIET).predict(relzoo.load(run).model, data)
    assert [prediction.example for batch in batches for prediction in batch] == list(data.examples("test"))


@pytest.mark.parametrize("options", [{"val_share": 0.3}, {"folds": 3, "fold": 1}])
def test_every_sentence_is_in_exactly_one_split(options, tmp_path):
    data = Files(write_export(tmp_path / "export.jsonl", 12, 0), **options)
    train, val = data.read_entities("train"), data.read_entities("val")
    assert val and not train.keys() & val.keys() and len(train) + len(val) == 4 * 12
    assert {len(entities) for entities in train.values()} == {0, 1, 2, 3}


def build_typed_model(encoder, **options):
    model = create_tiny_model("span-pair", encoder, **options)
    return build_randomized(model, make_typed_examples(3), negative="none", use_types=True, filter_candidates=True)


def test_logits_of_a_pair_do_not_depend_on_the_other_pairs(tiny_encoder):
    model, examples = build_typed_model(tiny_encoder), make_typed_examples(2)
    random.Random(0).shuffle(examples)
    expected = torch.cat([compute_logits(model, [example]) for example in examples])
    torch.testing.assert_close(compute_logits(model, examples), expected, atol=1e-4, rtol=1e-4)


def test_step_has_static_shapes_and_reads_no_value(tiny_encoder):
    model = build_typed_model(tiny_encoder, entity_masking=0.1, boundary_smoothing=0.1, rdrop=1.0)
    dataset = model.featurizer.encode(make_typed_examples(3))
    device_dataset, rows = DeviceDataset(dataset, torch.device("meta")), Batches(dataset, 3).get_rows()[0]
    batch = device_dataset.gather_batch(torch.from_numpy(rows).to("meta"), device_dataset.get_shape(rows))
    model.compute_states = lambda batch: torch.zeros(*batch.words.shape, 32, device="meta")  # transformers reads masks
    assert model.to("meta").compute_loss(batch)[1].requires_grad


def test_long_sentence_is_split_into_windows(tiny_encoder):
    text = " ".join(["water"] * 40)
    spans = [Span(6 * index, 6 * index + 5, "ORG") for index in (0, 2, 39)]
    examples = [Example(text, *pair) for pair in permutations(spans, 2)]
    model = build_typed_model(tiny_encoder, max_pieces=18)
    rows = model.featurizer.encode(examples).metadata.rows
    assert [len(row.subwords) for row in rows if row.entities is not None] == [16, 16, 8]
    assert compute_logits(model, examples).shape == (6, model.num_labels)
    with pytest.raises(DataError, match="max_pieces"):
        model.featurizer.encode([replace(examples[0], subject=Span(30, 200, "ORG"))])


def test_decoding_the_targets_returns_the_entities(tiny_encoder):
    model = build_typed_model(tiny_encoder)
    dataset = model.featurizer.encode(make_typed_examples(2))
    targets, rows = make_span_targets(dataset.batch(), 4), dataset.metadata.rows
    logits = 9.0 * torch.nn.functional.one_hot(targets.clamp(min=0))
    logits[0, 0, 1, -1] = 10  # a less probable span that contains an entity, as no training entity does
    assert decode_entities(logits, rows, model.vocab) == [sorted(row.entities) for row in rows]


@pytest.mark.parametrize("weight, expected", [(0.0, 0.0), (1.0, -0.6931)])
def test_the_initial_threshold_offsets_the_wrong_span_loss(weight, expected, tiny_encoder):
    model = create_tiny_model("span-pair", tiny_encoder, wrong_span_weight=weight)
    build_model(model, make_typed_examples(3), negative="none", fit_threshold=True)
    assert float(model.objective.threshold) == pytest.approx(expected, abs=1e-4)


def test_entity_bonus_raises_only_the_logits_of_entity_types(tiny_encoder):
    models = [build_typed_model(tiny_encoder, entity_bonus=bonus).eval() for bonus in (0.0, 2.0)]
    batch = models[0].featurizer.encode(make_typed_examples(1)).batch()
    first, second = (model.compute_outputs(batch)["entity_logits"] for model in models)
    assert (second - first)[0, 0, 0].tolist() == pytest.approx([0, 2, 2, 2, 2], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "expected"), [({"lr": 1.0}, 6e-5 * 144), ({"lr": 1e-3}, 1e-3), ({"encoder_lr": 0.5}, 0.5)]
)
def test_default_encoder_lr_follows_the_size_of_the_encoder(options, expected, tiny_encoder):
    model = build_typed_model(tiny_encoder, **options)
    assert model.get_encoder_lr(model.encode) == pytest.approx(expected)


def test_masked_entities_are_rejected(tiny_encoder):
    with pytest.raises(OptionError, match="mask_entities"):
        build_randomized(create_tiny_model("span-pair", tiny_encoder), mask_entities=True)


def test_words_are_split_at_punctuation_and_between_chinese_characters():
    assert list(split_word_parts("Oslo-based firm, 北京").values()) == [
        " Oslo",
        "-",
        "based",
        " firm",
        " ,",
        " 北",
        "京",
    ]


def test_range_max_equals_the_maximum_of_each_slice():
    states = torch.randn(1, 40, 3, generator=torch.Generator().manual_seed(0))
    ranges = [(start, end) for start in range(41) for end in range(41)]
    expected = [states[0, start:end].amax(0) if start < end else torch.zeros(3) for start, end in ranges]
    start, end = torch.tensor([ranges]).unbind(-1)
    assert torch.equal(RangeMax(states)(start, end)[0], torch.stack(expected))


@pytest.mark.parametrize("options", [{"heads": 5}, {"context_words": 2}, {"loss": "hinge"}])
def test_option_that_cannot_work_is_rejected(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        create_tiny_model("span-pair", **options)
