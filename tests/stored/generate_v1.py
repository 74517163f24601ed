"""Generate the fixtures of format version 1. It runs only on commit 982aaf9; README.md has the command."""

import csv
import inspect
import json
import os
import random
import shutil
import sys
from pathlib import Path
from unittest import mock

import torch
from relzoo.training.run_folder import RunFolder
from transformers import BertConfig, BertModel, BertTokenizer

import relzoo
from relzoo.cli import main
from relzoo.data import Files

SAMPLE_DIRECTORY = Path(relzoo.__file__).parent / "data/sample_files"
LAYER_SIZES = dict.fromkeys(["hidden_size", "filters", "classifier_size", "attention_size"], 6) | {
    "word_size": 8,
    "buckets": 128,
    **dict.fromkeys(["position_size", "feature_size", "pos_size", "ner_size", "deprel_size"], 2),
}
WORD_PRESETS = [
    *("aggcn", "att-blstm", "blstm", "brnn", "cnn", "cr-cnn", "entity-pair-gru", "fcgcn", "gcn", "multi-cnn"),
    *("mv-rnn", "pa-lstm", "pcnn", "sdp-lstm", "svm", "tree-lstm"),
]
UNTYPED_DATA = ["--data.train=scratch/train.jsonl", "--data.val=scratch/val.jsonl", "--data.metric=semeval"]
TYPED_DATA = ["--data.train=scratch/typed-train.jsonl", "--data.val=scratch/typed-val.jsonl"]
ENTITY_TYPES = {
    "Cause-Effect": ("EVENT", "EVENT"),
    "Component-Whole": ("PART", "THING"),
    "Content-Container": ("THING", "THING"),
    "Instrument-Agency": ("THING", "GROUP"),
    "Product-Producer": ("THING", "PERSON"),
}
STUDY = """\
preset: cnn/sample
seeds: 2
settings:
  model.word_size: 8
  model.filters: 8
  model.hidden_size: 8
  model.lr: 0.05
  trainer.max_epochs: 3
  trainer.precision: 32-true
variants:
  full: {}
  no-lexical: {model.lexical: false}
"""
FILES_STUDY = """\
preset: cnn/files
seeds: 1
settings:
  data.train: inputs/brat
  data.test: inputs/abstracts.jsonl
  data.val_share: 0.2
  model.vectors: random
  model.word_size: 4
  model.filters: 4
  model.hidden_size: 4
  trainer.max_epochs: 2
  trainer.precision: 32-true
variants:
  full: {}
"""


def run_cli(*argv):
    assert main([str(argument) for argument in argv]) == 0, argv


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_jsonl(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def write_json(path, content):
    Path(path).write_text(json.dumps(content) + "\n")


def swap_entities(record):
    tokens = record["tokens"] | {"subject": record["tokens"]["object"], "object": record["tokens"]["subject"]}
    return record | {"subject": record["object"], "object": record["subject"], "tokens": tokens}


def set_types(record, types):
    return record | {role: record[role] | {"type": name} for role, name in zip(("subject", "object"), types)}


def convert_to_typed(record):
    """Give `record` entity types and an undirected label, so that the subject is the relation's first argument."""
    relation, _, direction = record["label"].partition("(")
    record = swap_entities(record) if direction.startswith("e2") else record
    types = ENTITY_TYPES.get(relation, ("PERSON", "THING"))
    return set_types(record, types) | {"label": relation.lower() if direction else "no_relation"}


def write_inputs():
    train, val, test = (read_jsonl(SAMPLE_DIRECTORY / f"{split}.jsonl") for split in ("train", "val", "test"))
    for split, records in (("train", train[:80]), ("val", val[:30])):
        write_jsonl(f"scratch/{split}.jsonl", records)
        write_jsonl(f"scratch/typed-{split}.jsonl", map(convert_to_typed, records))
    write_jsonl("inputs/untyped.jsonl", [*train[1:3], *test[:2], *map(swap_entities, [train[3], test[2]])])
    typed = [convert_to_typed(record) for record in [*train[:3], *test[:2]]]
    unseen_type_pair = set_types(swap_entities(test[2]), ("GROUP", "EVENT")) | {"label": "no_relation"}
    write_jsonl("inputs/typed.jsonl", [*typed, unseen_type_pair])
    write_jsonl("inputs/pairs.jsonl", [{k: v for k, v in row.items() if k != "tokens"} for row in train[:120]])

    documents = []  # a doccano export: the last word is a third entity, so that negatives are generated
    for record in map(convert_to_typed, train[:80]):
        text, word = record["text"], record["tokens"]["words"][-2]
        spans = [(record[role]["start"], record[role]["end"], record[role]["type"]) for role in ("subject", "object")]
        if record["label"] != "no_relation" and (start := text.rindex(word)) >= max(end for _, end, _ in spans):
            spans.append((start, start + len(word), "THING"))
            entities = [{"id": i, "start_offset": s, "end_offset": e, "label": t} for i, (s, e, t) in enumerate(spans)]
            relations = [{"id": 0, "from_id": 0, "to_id": 1, "type": record["label"]}]
            documents.append({"id": int(record["id"]), "text": text, "entities": entities, "relations": relations})
    write_jsonl("inputs/documents.jsonl", documents)

    words = sorted({word.lower() for record in train[:40] + test[:3] for word in record["tokens"]["words"]})
    generator = random.Random(0)
    rows = [" ".join([word, *(f"{generator.gauss(0, 0.5):.3f}" for _ in range(8))]) for word in words]
    Path("scratch/vectors.txt").write_text("\n".join(rows) + "\n")
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", "##ed"]
    subwords += sorted({*words, *"@#$*^", "event", "part", "thing", "person", "group"})
    BertTokenizer(vocab={subword: index for index, subword in enumerate(subwords)}).save_pretrained("scratch/bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(subwords), max_position_embeddings=64, initializer_range=0.3, **sizes)
    BertModel(config).save_pretrained("scratch/bert")


def write_reader_inputs():
    """Write inputs that later versions read differently: class numbers, and several sentences in a text or line."""
    documents, abstracts = read_jsonl("inputs/documents.jsonl")[:24], []
    for first, second in zip(documents[::2], documents[1::2]):
        shift, entities = len(first["text"]) + 1, first["entities"][:2]
        for entity in second["entities"][:2]:
            offsets = {key: entity[key] + shift for key in ("start_offset", "end_offset")}
            entities.append(entity | offsets | {"id": len(entities)})
        relations = [*first["relations"], second["relations"][0] | {"id": 1, "from_id": 2, "to_id": 3}]
        abstracts.append({"text": f"{first['text']} {second['text']}", "entities": entities, "relations": relations})
    write_jsonl("inputs/abstracts.jsonl", abstracts)

    text, lines = "", []
    for index, abstract in enumerate(abstracts):
        for entity in abstract["entities"]:
            start, end = entity["start_offset"], entity["end_offset"]
            span = f"{entity['label']} {len(text) + start} {len(text) + end}"
            lines.append(f"T{4 * index + entity['id']}\t{span}\t{abstract['text'][start:end]}")
        for link in abstract["relations"]:
            arguments = f"Arg1:T{4 * index + link['from_id']} Arg2:T{4 * index + link['to_id']}"
            lines.append(f"R{2 * index + link['id']}\t{link['type']} {arguments}")
        text += abstract["text"] + "\n"
    lines.append("R99\tcause-effect Arg1:T3 Arg2:T4")  # a relation across lines
    Path("inputs/brat").mkdir()
    Path("inputs/brat/corpus.txt").write_text(text)
    Path("inputs/brat/corpus.ann").write_text("\n".join(lines) + "\n")

    rows = []
    for index, record in enumerate(read_jsonl(SAMPLE_DIRECTORY / "train.jsonl")[:40]):
        tokens = record["tokens"]
        keys = ("subj_start", "subj_end", "obj_start", "obj_end")
        row = {"relation": index % 3, "token": tokens["words"], "stanford_head": tokens["heads"]}
        rows.append(row | dict(zip(keys, [*tokens["subject"], *tokens["object"]])))
    write_jsonl("inputs/numbers.jsonl", rows)


def get_layer_options(preset, dropout=True):
    """Options that make the layers of `preset` tiny, and that turn all of its dropout off unless `dropout` is set."""
    model = relzoo.create_model(preset)
    if "encoder" in model.hparams:
        return ["--model.encoder=scratch/bert", "--model.max_pieces=48", "--model.lr=0.01"]
    names = {name for cls in type(model).__mro__[:-1] for name in inspect.signature(cls.__init__).parameters}
    options = {name: size for name, size in LAYER_SIZES.items() if name in names} | {"lr": 0.03}
    if model.hparams.get("lstm_size"):
        options["lstm_size"] = 3
    if preset.endswith("gcn"):  # narrower ReLU stacks give constant logits; AGGCN needs a multiple of 12
        options |= {"hidden_size": 12, "lr": 0.015}
    if not dropout:
        options |= {name: 0 for name in sorted(names) if name.endswith("dropout")} | {"reverse_pairs": "false"}
    return [f"--model.{name}={value}" for name, value in options.items()]


def fit_model(preset, run_directory, *options, dropout=True):
    defaults = ["--model.vectors=random", "--data.batch_size=16", "--trainer.precision=32-true"]
    defaults += ["--trainer.max_epochs=4", *get_layer_options(preset.partition("/")[0], dropout)]
    run_cli("fit", f"--preset={preset}", *defaults, *options, f"--trainer.default_root_dir={run_directory}")


def compute_predictions(source, inputs="untyped"):
    model, examples = relzoo.load(source, precision="32"), relzoo.read(f"inputs/{inputs}.jsonl")
    return {
        "inputs": f"inputs/{inputs}.jsonl",
        "labels": list(model.labels),
        "predicted": [prediction.label for prediction in model.predict(examples)],
        "probabilities": model.probabilities(examples).astype(float).round(6).tolist(),
    }


def generate_models():
    cases = {preset: (preset, "untyped") for preset in [*WORD_PRESETS, "entity-markers", "r-bert"]}
    vectors = "--model.vectors=scratch/vectors.txt"
    cases |= {
        "logistic-typed": ("logistic", "typed"),
        "typed-markers": ("typed-markers", "typed", "--model.markers=typed"),
        "c-gcn-masked": ("c-gcn", "typed", "--data.mask_entities=true"),
        "fcgcn-typed": ("fcgcn", "typed", vectors),
        "entity-pair-gru-projected": (
            *("entity-pair-gru", "untyped", vectors),
            *("--model.word_projection=4", "--model.uncased=true", "--model.context_words=1"),
        ),
    }
    expected = {}
    for name, (preset, inputs, *options) in cases.items():
        data_options = TYPED_DATA if inputs == "typed" else UNTYPED_DATA
        fit_model(f"{preset}/files", f"scratch/{name}", *data_options, "--trainer.max_epochs=12", *options)
        path = shutil.copy(f"scratch/{name}/best.ckpt", f"models/{name}.ckpt")
        expected[path] = compute_predictions(path, inputs)
    run_cli("export", "models/entity-pair-gru-projected.ckpt", "--out=exports/quantized", "--quantize")
    run_cli("export", "models/entity-markers.ckpt", "--out=exports/transformer")
    run_cli("export", "models/fcgcn.ckpt", "--out=exports/onnx", "--format=onnx")
    return expected | {str(path): compute_predictions(path) for path in Path("exports").iterdir()}


def generate_run(name, preset, *options, inputs="untyped"):
    """Store the run as it was after epoch 2 of 4, and record the result of resuming it."""
    directory, snapshot = Path("runs", name), Path("scratch", f"{name}-snapshot")
    end_epoch = RunFolder.on_train_epoch_end

    def save_snapshot(callback, trainer, model):
        end_epoch(callback, trainer, model)
        if trainer.current_epoch == 1:
            shutil.copytree(directory, snapshot, ignore=shutil.ignore_patterns(".lock"))

    def restore_snapshot():
        shutil.rmtree(directory)
        shutil.copytree(snapshot, directory)

    with mock.patch.object(RunFolder, "on_train_epoch_end", save_snapshot):
        fit_model(preset, directory, *options, dropout=False)
    restore_snapshot()
    run_cli("fit", "--ckpt_path", directory / "last.ckpt")
    rows = csv.DictReader((directory / "metrics.csv").read_text().splitlines())
    result = {
        "metrics": [{column: float(value) for column, value in row.items()} for row in rows],
        "best_epoch": torch.load(directory / "best.ckpt", weights_only=True)["epoch"],
        **{file: compute_predictions(directory / file, inputs) for file in ("best.ckpt", "last.ckpt")},
    }
    if preset.endswith("/files"):
        data = Files(train=options[0].partition("=")[2], val_share=0.2)
        result["held_out"] = [
            {"id": example.id, "text": example.text, "subject": example.subject[:2], "object": example.object[:2]}
            for example in data.examples("val")
        ]
    write_json(f"expected/resumed-{name}.json", result)
    restore_snapshot()
    return {f"runs/{name}/{file}": compute_predictions(directory / file, inputs) for file in ("best.ckpt", "last.ckpt")}


def generate_runs():
    plateau = ["--model.schedule=plateau", "--model.warmup=0", "--model.lr_grace=0", "--model.lr_decay=0.5"]
    plateau.append("--seed_everything=3")  # with this seed, the best epoch and one decay come before the stop
    lessons = ["--teacher=models/cnn.ckpt", "--lessons.copies=1", "--lessons.hints=4"]
    pairs, documents = (
        [f"--data.train=inputs/{name}.jsonl", "--data.val_share=0.2"] for name in ("pairs", "documents")
    )
    return {
        **generate_run(
            "sample",
            "fcgcn/sample",
            "--model.word_size=4",
            "--model.lr=0.04",
            "--seed_everything=4",
            "--model.average=0.9",
        ),
        **generate_run("pairs", "entity-pair-gru/files", *pairs, *plateau),
        **generate_run("documents", "cnn/files", *documents, "--model.loss=cross-entropy", inputs="typed"),
        **generate_run("distilled", "cnn/sample", "--model.word_size=4", "--model.lexical=false", *lessons),
    }


def generate_reader_runs():
    options = ["--data.val_share=0.2", "--model.word_size=2", "--model.lexical=false", "--model.loss=cross-entropy"]
    for name in ("abstracts", "numbers"):
        generate_run(name, "cnn/files", f"--data.train=inputs/{name}.jsonl", *options)
    run_cli("test", "--ckpt_path=runs/numbers", "--data.test=inputs/numbers.jsonl", "--trainer.precision=32-true")
    Path("runs/numbers/test.json").rename("expected/test-numbers.json")
    Path("runs/numbers/test-predictions.jsonl").unlink()


def generate_equivalence_run():
    """Train on `inputs/brat` with an event and `*` lines added, one of which has the label of other relations."""
    directory = shutil.copytree("inputs/brat", Path("inputs/equivalences"))
    lines = ["*\tEquiv T0 T2 T3", "*\tcause-effect T5 T6", "E1\tEVENT:T8"]
    (directory / "corpus.ann").write_text("\n".join(lines) + "\n" + (directory / "corpus.ann").read_text())
    options = ["--data.val_share=0.2", "--model.word_size=2", "--model.lexical=false", "--model.loss=cross-entropy"]
    generate_run("equivalences", "cnn/files", f"--data.train={directory}", *options)


def generate_study(name, content):
    Path(f"{name}.yaml").write_text(content)
    run_cli("ablate", f"{name}.yaml", f"--out={name}", "--jobs=0")
    for pattern in ("*.ckpt", ".*lock", "report.html"):
        for path in list(Path(name).rglob(pattern)):
            path.unlink()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    os.environ["RELZOO_CACHE"] = str(Path("scratch/cache").resolve())
    for subdirectory in ("scratch", "inputs", "models", "exports", "runs", "expected"):
        Path(subdirectory).mkdir()
    write_inputs()
    predictions = generate_models() | generate_runs()
    generate_study("study", STUDY)
    write_reader_inputs()
    generate_reader_runs()
    generate_equivalence_run()
    generate_study("files-study", FILES_STUDY)
    write_jsonl("expected/predictions.jsonl", [{"path": path, **entry} for path, entry in sorted(predictions.items())])
    shutil.rmtree("scratch")
