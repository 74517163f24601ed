"""Each optimized layer equals a reference implementation."""

import copy

import pytest
import pytorch_lightning as pl
import torch
from models.zoo import QUIET
from torch import nn
from torch.nn.utils import rnn

from relzoo.data import Sample
from relzoo.features import Vocab
from relzoo.models import GCN
from relzoo.nn import (
    BiGRU,
    BiLSTM,
    BiRNN,
    Convolution,
    Dropout,
    Embedding,
    TransformerBlock,
    WordEmbedding,
    max_pool,
    take,
)
from relzoo.optim import OptimizerStepCallback

LENGTHS = torch.tensor([7, 1, 4, 7, 2])
MASK = torch.arange(7) < LENGTHS[:, None]


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(5, 7, 6, requires_grad=True)


def make_packed_reference(fast):
    reference = fast.layer(6, 4, batch_first=True, bidirectional=True)
    backward_weights = {f"{name}_reverse": weight for name, weight in fast.backwards.state_dict().items()}
    reference.load_state_dict(fast.forwards.state_dict() | backward_weights)
    return reference


@pytest.mark.parametrize("layer_class", [BiRNN, BiLSTM, BiGRU])
@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-5), (True, 0.15)])
def test_two_one_way_layers_equal_a_packed_layer_with_all_gradients(layer_class, bf16, tolerance, x):
    if bf16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this CPU has no bf16")
    fast, weights = layer_class(6, 4), torch.randn(5, 7, 8) * MASK[..., None]
    reference = make_packed_reference(fast)
    expected = rnn.pad_packed_sequence(reference(rnn.pack_padded_sequence(x, LENGTHS, True, False))[0], True)[0]
    with torch.autocast("cpu", enabled=bf16):
        states = fast(x, MASK).float()
    torch.testing.assert_close(states * MASK[..., None], expected, atol=tolerance, rtol=0)
    gradients = torch.autograd.grad((states * weights).sum(), [x, *fast.parameters()])
    expected_gradients = torch.autograd.grad((expected * weights).sum(), [x, *reference.parameters()])
    torch.testing.assert_close(gradients, expected_gradients, atol=tolerance, rtol=0)


@pytest.mark.parametrize("seed", range(20))
def test_lstm_with_an_output_mask_and_repeated_inputs_equals_a_packed_layer(seed, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)  # selects the packed backward pass
    torch.manual_seed(seed)
    fast, lengths = BiLSTM(6, 4).double(), torch.randint(1, 10, (1 + seed % 6,))
    mask = torch.arange(lengths.max()) < lengths[:, None]
    output_mask = mask & (torch.rand(mask.shape) < 0.3)
    table = torch.randn(5, 6, dtype=torch.double, requires_grad=True)
    x, reference = table[torch.randint(5, mask.shape)], make_packed_reference(fast).double()
    expected = rnn.pad_packed_sequence(reference(rnn.pack_padded_sequence(x, lengths, True, False))[0], True)[0]
    states = fast(x, mask, output_mask)
    with torch.no_grad():
        torch.testing.assert_close(fast(x, mask, output_mask)[output_mask], expected[output_mask])
    torch.testing.assert_close(states[output_mask], expected[output_mask])
    torch.testing.assert_close(
        torch.autograd.grad(states[output_mask].square().sum(), [table, *fast.parameters()], retain_graph=True),
        torch.autograd.grad(expected[output_mask].square().sum(), [table, *reference.parameters()]),
    )


@torch.no_grad()
def test_lstm_distinguishes_inputs_whose_hashes_collide():
    fast, mask = BiLSTM(6, 4), torch.ones(2, 1, dtype=torch.bool)
    fast.forwards.weight_ih_l0[:, 0] = fast.backwards.weight_ih_l0[:, 0] = 0
    x = torch.tensor([[[1e12, 1, 0, 0, 0, 0]], [[1e12, 0, 0, 0, 0, 1]]])  # the first value absorbs the others in a sum
    torch.testing.assert_close(fast(x, mask), make_packed_reference(fast)(x)[0])


@pytest.mark.parametrize("window", [1, 2, 3, 5, 9])
def test_convolution_equals_conv1d(window, x):
    fast, reference = Convolution(6, 3, window), nn.Conv1d(6, 3, window)
    reference.weight.data, reference.bias = fast.linear.weight.view(3, window, 6).transpose(1, 2), fast.linear.bias
    padded = nn.functional.pad((x * MASK[..., None]).transpose(1, 2), ((window - 1) // 2, window // 2))
    torch.testing.assert_close(fast(x, MASK), reference(padded).transpose(1, 2))


def test_transformer_block_on_selected_tokens_equals_torchs_on_all(x):
    fast, reference = TransformerBlock(6, 2, 10), nn.TransformerEncoderLayer(6, 2, 10, dropout=0, batch_first=True)
    attention = reference.self_attn
    attention.in_proj_weight.data = torch.cat([fast.queries.weight, fast.keys.weight, fast.values.weight])
    attention.in_proj_bias.data = torch.cat([fast.queries.bias, torch.randn(6), fast.values.bias])
    attention.out_proj, reference.linear1, reference.linear2 = fast.output, fast.feedforward[1], fast.feedforward[3]
    index = torch.rand(5, 3).mul(LENGTHS[:, None]).long()
    torch.testing.assert_close(fast(x, MASK, index), take(reference(x, src_key_padding_mask=~MASK), index))


def test_take_and_max_pool_equal_indexing(x):
    index = torch.randint(7, (5, 3))
    assert torch.equal(take(x, index), x[torch.arange(5)[:, None], index])
    assert torch.equal(max_pool(x, MASK), torch.stack([row[:length].amax(0) for row, length in zip(x, LENGTHS)]))
    assert not max_pool(x, torch.zeros_like(MASK)).any()


@pytest.mark.parametrize("p", [0.04, 0.5, 0.9])
def test_dropout_drops_its_fraction_independently_and_keeps_the_mean(p):
    torch.manual_seed(0)
    out = Dropout(p)(torch.ones(50_000, 8))
    assert (out == 0).float().mean(0) == pytest.approx(torch.full([8], p), abs=0.01)
    assert out.mean() == pytest.approx(1, abs=0.02)
    assert (torch.corrcoef(out.T) - torch.eye(8)).abs().max() < 0.02


def test_split_word_table_equals_one_table():
    table = WordEmbedding(Vocab([], list("abcdefg"), seen=5, trainable=3, word_size=4))
    table.frozen.normal_()
    words = torch.tensor([[0, 2, 3, 6], [5, 1, 2, 4]])
    assert torch.equal(table(words), torch.cat([table.weight, table.frozen.float()])[words])


def test_row_wise_sgd_equals_dense_sgd_with_torchs_clipping():
    class Dense(pl.Callback):
        def on_train_start(self, trainer, model):
            for module in model.modules():
                if isinstance(module, Embedding):
                    assert module.sparse
                    module.sparse = False

    def train_model(*callbacks, clip_norm=None, gradient_clip_val=None):
        pl.seed_everything(0, verbose=False)
        model = GCN(word_size=8, hidden_size=8, optimizer="sgd", lr=0.5, clip_norm=clip_norm, average=0)
        options = {"max_steps": 8, "limit_val_batches": 0, "gradient_clip_val": gradient_clip_val, **QUIET}
        pl.Trainer(accelerator="cpu", callbacks=list(callbacks), **options).fit(model, Sample())
        return dict(model.named_parameters())

    clipped = train_model(clip_norm=0.05)
    torch.testing.assert_close(clipped, train_model(Dense(), gradient_clip_val=0.05))
    assert not torch.allclose(clipped["embed.words.weight"], train_model()["embed.words.weight"])


def test_row_wise_adam_equals_sparse_adam():
    torch.manual_seed(0)
    table = nn.Embedding(6, 3, sparse=True)
    reference_table = copy.deepcopy(table)
    optimizer, reference_optimizer = (
        torch.optim.Adam(table.parameters(), 0.1, eps=1e-12),
        torch.optim.SparseAdam(reference_table.parameters(), 0.1, eps=1e-12),
    )
    steps, trainer = OptimizerStepCallback(None, None), pl.Trainer(accelerator="cpu", **QUIET)
    trainer.strategy.optimizers = [optimizer]
    steps.on_train_start(trainer, table)
    for words in torch.randint(6, (10, 3)):
        for module in (table, reference_table):
            module.zero_grad()
            module(words).sin().sum().backward()
        steps.on_before_optimizer_step(trainer, table, optimizer)
        optimizer.step()
        reference_optimizer.step()
    torch.testing.assert_close(table.weight, reference_table.weight, atol=1e-5, rtol=0)
