"""`--model.encoder`: a transformer's states in place of the word vectors, and which transformers are accepted."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from models.zoo import (
    EXAMPLES,
    QUIET,
    WORD_MODELS,
    build_randomized,
    create_encoder_model,
    create_tiny_model,
    get_tiny_options,
    make_parsed_example,
)
from pytorch_lightning import Trainer
from torch import nn

import relzoo
from relzoo import Example, Predictor, RelationModel, formats
from relzoo.data import Sample
from relzoo.errors import DataError, OptionError
from relzoo.features import Batches
from relzoo.nn import WordEmbedding, mean_pool
from relzoo.testing import build_model, check_model, compute_logits

pytestmark = pytest.mark.filterwarnings("ignore:.*LeafSpec")

TEXT = "The <e1>mayor</e1> visited the <e2>larger hospital</e2>."
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


class MeanOfWords(RelationModel):
    """A user's model that knows nothing of encoders."""

    def build(self):
        self.embed = WordEmbedding(self.vocab)
        self.classify = nn.Linear(2 * self.embed.output_size, self.num_labels)

    def forward(self, batch):
        x = self.embed(batch.words)
        return self.classify(torch.cat([mean_pool(x, batch.subject), mean_pool(x, batch.mask)], -1))


def decode_subwords(batch, encoder):
    return " ".join(
        transformers.AutoTokenizer.from_pretrained(encoder).convert_ids_to_tokens(batch.subwords[0].tolist())
    )


def encode_text(model, text):
    return model.featurizer.encode([Example.from_tagged(text)]).batch()


def copy_with_config(encoder, directory, config):
    """A directory with the tokenizer of `encoder` and another model's configuration."""
    shutil.copytree(encoder, directory)
    config.save_pretrained(directory)
    return str(directory)


@pytest.mark.parametrize("name", WORD_MODELS)
def test_every_word_model_passes_check_model_with_an_encoder(name, tiny_encoder):
    # With 12 units, dropout makes a model on an untrained encoder too noisy to memorize the examples.
    sizes = {option: 36 for option, size in get_tiny_options(create_tiny_model(name), None).items() if size == 12}
    check_model(create_encoder_model(name, tiny_encoder, **sizes))


def test_a_subclass_needs_no_change_for_an_encoder(tiny_roberta):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    [code] = [block for block in re.findall(r"```python\n(.*?)```", readme, re.DOTALL) if "class MyFCGCN" in block]
    exec(code, namespace := {"__name__": "my_fcgcn"})
    check_model(namespace["MyFCGCN"](encoder=tiny_roberta, hidden_size=12, lstm_size=12))
    check_model(MeanOfWords(encoder=tiny_roberta))


def test_a_words_state_is_the_mean_of_its_subwords_states(tiny_roberta):
    model = build_model(MeanOfWords(encoder=tiny_roberta), EXAMPLES).eval()
    batch = encode_text(model, "<e1>ab</e1> cde <e2>f</e2>")
    assert decode_subwords(batch, tiny_roberta) == "<s> @ Ġ a b @ Ġ c d e # Ġ f # </s>"
    states = transformers.AutoModel.from_pretrained(tiny_roberta)(batch.subwords).last_hidden_state[0]
    expected = torch.stack([states[1:6].mean(0), states[6:10].mean(0), states[10:14].mean(0)])
    torch.testing.assert_close(model.token_encoder(batch)[0], expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<e2>mayor</e2> <e1>ferry</e1>", "# mayor # @ ferry @"),
        ("<e1>a <e2>ferry</e2> mayor</e1> .", "@ a # ferry # mayor @ ."),
        ("<e2><e1>ferry</e1> mayor</e2>", "# @ ferry @ mayor #"),
        ("<e1><e2>ferry</e2> mayor</e1>", "@ # ferry # mayor @"),
        ("<e1>ferry <e2>mayor</e2></e1>", "@ ferry # mayor # @"),
    ],
)
def test_markers_nest_as_the_entities_do(text, expected, tiny_encoder):
    model = build_model(MeanOfWords(encoder=tiny_encoder), [replace(e, label=e.label[:3]) for e in EXAMPLES])
    assert decode_subwords(encode_text(model, text), tiny_encoder) == f"[CLS] {expected} [SEP]"


def test_word_dropout_masks_subwords_and_keeps_the_markers(tiny_encoder):
    model = build_model(MeanOfWords(encoder=tiny_encoder, entity_dropout=0.999), EXAMPLES)
    torch.manual_seed(0)
    batch = model.hide_words(encode_text(model, TEXT))
    assert decode_subwords(batch, tiny_encoder) == "[CLS] the @ [MASK] @ visited the # [MASK] [MASK] # . [SEP]"


def test_masked_entities_are_hidden_from_the_encoder(tiny_encoder):
    model = build_randomized(create_encoder_model("fcgcn", tiny_encoder), mask_entities=True)
    texts = ["the mayor visited the hospital", "the ferry visited the propellers", "the ferry was the propellers"]
    first, second, third = (
        compute_logits(model, [make_parsed_example(text, (1, 2), (4, 5), [1, 2, -1, 4, 2])]) for text in texts
    )
    assert torch.equal(first, second) and not torch.equal(first, third)


def test_a_long_sentence_keeps_the_subwords_nearest_to_the_entities(tiny_encoder):
    text = "the " * 300 + "on <e1>larger ferry</e1> was" + " a" * 300 + " with <e2>propellers</e2> ." + " the" * 300
    model = build_model(MeanOfWords(encoder=tiny_encoder, max_pieces=13), EXAMPLES).eval()
    batch = encode_text(model, text)
    assert decode_subwords(batch, tiny_encoder) == "[CLS] on @ larger ferry @ was with # propellers # . [SEP]"
    assert model.token_encoder(batch)[0].any(1).nonzero().flatten().tolist() == [300, 301, 302, 303, 604, 605, 606]
    assert model(batch).isfinite().all()
    with pytest.raises(DataError, match=r"Raise --model\.max_pieces"):
        encode_text(build_model(MeanOfWords(encoder=tiny_encoder, max_pieces=8), EXAMPLES), text)


@pytest.mark.filterwarnings("ignore:.*validation_step", "ignore:.*in eval mode")
@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, 3e-5), ({"encoder_lr": 1e-3}, 1e-3), ({"encoder_lr": None}, 0.01), ({"freeze_encoder": True}, 0)],
)
def test_the_encoder_has_its_own_learning_rate_and_can_be_frozen(options, expected, tiny_encoder):
    """Adam's first step changes a weight by the learning rate."""
    model = build_model(MeanOfWords(encoder=tiny_encoder, lr=0.01, average=0, **options), EXAMPLES)
    before = {name: weight.detach().clone() for name, weight in model.named_parameters() if weight.numel()}
    Trainer(accelerator="cpu", max_steps=1, **QUIET).fit(model, Batches(model.featurizer.encode(EXAMPLES), 8))
    changes = {name: (model.get_parameter(name) - weight).abs().max().item() for name, weight in before.items()}
    assert max(v for name, v in changes.items() if name.startswith("token_encoder")) == pytest.approx(expected, 0.01)
    assert changes["classify.weight"] == pytest.approx(0.01, 0.01)
    assert changes["token_encoder.model.embeddings.word_embeddings.weight"] == 0
    assert model.train().token_encoder.model.training == bool(expected)


def test_a_run_needs_no_encoder_files_to_load_export_explain_resume_or_fine_tune(tiny_encoder, cli, tmp_path):
    encoder, run = shutil.copytree(tiny_encoder, tmp_path / "encoder"), tmp_path / "run"
    options = ["--preset=cnn/sample", f"--model.encoder={encoder}", "--model.filters=12", "--model.word_projection=6"]
    limits = ["--trainer.limit_train_batches=3", "--trainer.max_epochs=1"]
    assert cli("fit", *options, *limits, f"--trainer.default_root_dir={run}").status == 0
    shutil.rmtree(encoder)

    predictor, examples = relzoo.load(run, precision="32"), Sample().examples("test")
    expected = predictor.logits(examples)
    for format in ("safetensors", "onnx"):
        exported = relzoo.load(predictor.export(tmp_path / format, format), precision="32")
        assert np.allclose(exported.logits(examples), expected, atol=2e-3)
    assert any(predictor.explain(TEXT).explanations[0].weights)

    formats.write([replace(e, label=e.label[:3]) for e in Sample().examples("train")], tmp_path / "new.jsonl")
    options = ["--data=files", f"--data.train={tmp_path / 'new.jsonl'}", "--model.encoder_lr=0", *limits]
    result = cli("fit", f"--finetune={run}", *options, f"--trainer.default_root_dir={tmp_path / 'tuned'}")
    assert result.status == 0, result.err
    tuned = relzoo.load(tmp_path / "tuned")
    assert "Cau" in tuned.labels
    torch.testing.assert_close(*(each.model.token_encoder.state_dict() for each in (tuned, predictor)))
    assert cli("fit", f"--ckpt_path={run / 'last.ckpt'}", "--trainer.max_epochs=2").status == 0


def test_fine_tuning_cannot_add_an_encoder(trained_run, tiny_encoder, cli, tmp_path):
    options = ["--data=sample", f"--model.encoder={tiny_encoder}", f"--trainer.default_root_dir={tmp_path}"]
    result = cli("fit", f"--finetune={trained_run}", *options, "--trainer.max_epochs=1")
    assert result.status != 0 and "--model.encoder" in result.err


@pytest.mark.parametrize("preset", ["entity-markers", "cnn"])
@pytest.mark.parametrize(
    ("model_type", "problem"),
    [("gpt2", "decoder-only"), ("llama", "decoder-only"), ("t5", "encoder-decoder"), ("bart", "encoder-decoder")],
)
def test_a_model_that_is_not_an_encoder_is_rejected_by_name(preset, model_type, problem, tiny_encoder, cli, tmp_path):
    encoder = copy_with_config(tiny_encoder, tmp_path / "encoder", transformers.AutoConfig.for_model(model_type))
    options = [f"--model.encoder={encoder}", f"--trainer.default_root_dir={tmp_path / 'run'}"]
    result = cli("fit", f"--preset={preset}/sample", *options)
    assert result.status != 0 and "Traceback" not in result.err
    assert f"{encoder} ({model_type})" in result.err and problem in result.err


def test_a_python_only_tokenizer_is_rejected_by_name(tmp_path):
    transformers.BertConfig(**SIZES).save_pretrained(tmp_path)
    transformers.CanineTokenizer().save_pretrained(tmp_path)
    with pytest.raises(OptionError, match="Python-only tokenizer, CanineTokenizer"):
        build_model(create_tiny_model("entity-markers", str(tmp_path)), EXAMPLES)


@pytest.mark.parametrize("name", ["entity-markers", "cnn"])
def test_a_deberta_checkpoint_with_a_convolution_loads(name, tiny_encoder, tmp_path):
    vocab_size = json.loads(Path(tiny_encoder, "config.json").read_text(encoding="utf-8"))["vocab_size"]
    config = transformers.DebertaV2Config(vocab_size=vocab_size, conv_kernel_size=3, **SIZES)
    transformers.DebertaV2Model(config).save_pretrained(
        encoder := copy_with_config(tiny_encoder, tmp_path / "a", config)
    )
    predictor = Predictor(build_randomized(create_encoder_model(name, encoder)), precision="32")
    assert any(".conv." in name for name in predictor.model.state_dict())
    loaded = relzoo.load(predictor.export(tmp_path / "export"), precision="32")
    assert np.allclose(loaded.logits(EXAMPLES), predictor.logits(EXAMPLES), atol=1e-5)
