"""Whole models give on the device what they give on the CPU, and no finding."""

import copy

import pytest
import torch
from torch import nn

import hostnpu
from support import models


def assert_matches(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5, check_device=False)


@pytest.mark.parametrize("name", models.CORE_MODELS + models.OTHER_MODELS)
def test_loss_and_gradients(name):
    model, batch = models.build(name)
    hostnpu.clear_findings()
    actual = models.loss_and_gradients(*models.to_device(model, batch))
    assert_matches(actual, models.loss_and_gradients(model, batch))
    assert [finding for finding in hostnpu.findings() if finding.kind in ("chip", "race")] == []


@pytest.mark.parametrize("name", ["llama", "bert"])
def test_eager_attention(name):
    model, batch = models.build(name, attn_implementation="eager")
    actual = models.loss_and_gradients(*models.to_device(model, batch))
    assert_matches(actual, models.loss_and_gradients(model, batch))


@pytest.mark.parametrize("name", [*models.LANGUAGE_MODELS, "t5", "mixtral"])
def test_greedy_tokens(name):
    # With the usual small weights a model only repeats its last token.
    model, batch = models.build(name, initializer_range=0.3)
    actual = models.greedy_tokens(*models.to_device(model, batch))
    assert actual.tolist() == models.greedy_tokens(model, batch).tolist()


@pytest.mark.parametrize("name", ["llama", "gpt2", "bert"])
def test_tied_weights_stay_one_parameter(name):
    model, _ = models.to_device(*models.build(name))
    assert model.get_output_embeddings().weight is model.get_input_embeddings().weight


@pytest.mark.fresh(strict=1)
def test_models_train_in_strict_mode():
    for name in models.CORE_MODELS:
        model, batch = models.to_device(*models.build(name))
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
        losses = []
        for _ in range(3):
            losses.append(models.loss_and_gradients(model, batch)["loss"])
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        assert losses[2] < losses[0], name
    assert hostnpu.findings() == []


def outputs_and_gradients(module, device, *inputs):
    module = copy.deepcopy(module).to(device)
    inputs = [value.detach().to(device).requires_grad_() for value in inputs]
    outputs = torch.utils._pytree.tree_leaves(module(*inputs))
    sum(output.square().sum() for output in outputs).backward()
    return outputs, [value.grad for value in (*inputs, *module.parameters())]


MODULES = {
    "LSTM": (lambda: nn.LSTM(6, 8, num_layers=2, bidirectional=True), [(5, 3, 6)]),
    "LSTM-projected": (lambda: nn.LSTM(6, 8, bias=False, proj_size=4), [(5, 3, 6)]),
    "LSTMCell": (lambda: nn.LSTMCell(6, 8), [(3, 6)]),
    "GRU": (lambda: nn.GRU(6, 8, num_layers=2, bidirectional=True), [(5, 3, 6)]),
    "GRU-no-bias": (lambda: nn.GRU(6, 8, bias=False), [(5, 3, 6)]),
    "RNN": (lambda: nn.RNN(6, 8), [(5, 3, 6)]),
    "Transformer": (
        lambda: nn.Transformer(16, 2, 1, 1, 32, dropout=0.0, batch_first=True),
        [(2, 5, 16), (2, 4, 16)],
    ),
    "ConvTranspose3d": (lambda: nn.ConvTranspose3d(2, 4, 3, groups=2), [(2, 2, 4, 4, 4)]),
    "InstanceNorm": (lambda: nn.InstanceNorm1d(3, track_running_stats=True), [(2, 3, 7)]),
    "weight_norm": (lambda: nn.utils.parametrizations.weight_norm(nn.Conv1d(3, 4, 3)), [(2, 3, 7)]),
}


@pytest.mark.parametrize("name", MODULES)
def test_module(name):
    make, shapes = MODULES[name]
    module, inputs = make(), [torch.randn(shape) for shape in shapes]
    expected = outputs_and_gradients(module, "cpu", *inputs)
    assert_matches(outputs_and_gradients(module, "npu", *inputs), expected)


def test_packed_sequences():
    def run(device):
        packed = nn.utils.rnn.pack_padded_sequence(x.to(device), [2, 5, 3], enforce_sorted=False)
        output, state = copy.deepcopy(lstm).to(device)(packed)
        return nn.utils.rnn.pad_packed_sequence(output), state

    lstm, x = nn.LSTM(6, 8), torch.randn(5, 3, 6)
    assert_matches(run("npu"), run("cpu"))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@torch.no_grad()
def test_transformer_encoder_in_evaluation_with_padding():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    encoder, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 5, 16)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    expected = encoder(x, src_key_padding_mask=padding)
    actual = encoder.npu()(x.npu(), src_key_padding_mask=padding.npu())
    assert_matches(actual.cpu()[~padding], expected[~padding])
