"""Autograd, autocast, optimisers, sparse tensors and torch.compile on the device."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:hostnpu", "ignore:Sparse")


def assert_as_on_cpu(run, **tolerances):
    """`run(device)` may draw its inputs from the CPU's generator."""
    results = []
    for device in ("npu", "cpu"):
        torch.manual_seed(0)
        results.append(run(device))
    tolerances = {"rtol": 1e-4, "atol": 1e-5} | tolerances
    torch.testing.assert_close(*results, check_device=False, **tolerances)


def network(device):
    layers = nn.Conv1d(2, 3, 2), nn.GroupNorm(1, 3), nn.GELU(), nn.Linear(4, 4), nn.LayerNorm(4)
    return nn.Sequential(*layers, nn.SiLU(), nn.Softmax(-1)).to(device)


def batch(device):
    return torch.randn(3, 2, 5).to(device)


def test_double_backward():
    def run(device):
        model, x = network(device), batch(device).requires_grad_()
        (slope,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x, *model.parameters()])

    assert_as_on_cpu(run)


@pytest.mark.parametrize("cell", [nn.LSTMCell, nn.GRUCell])
def test_double_backward_of_recurrent_cells(cell):
    def run(device):
        model, x = cell(5, 4).to(device), batch(device)[0].requires_grad_()
        (slope,) = torch.autograd.grad(model(x)[0].square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), x)

    assert_as_on_cpu(run)


def test_forward_mode():
    def run(device):
        model, x, tangent = network(device), batch(device), batch(device)
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, tangent)
            # The operands without a tangent get symbolic zeros for one.
            return forward_ad.unpack_dual(model(dual * x + x / dual.exp() - dual.sgn())).tangent

    assert_as_on_cpu(run)


def test_function_transforms():
    def run(device):
        model, x = network(device), batch(device)

        def loss(weights, sample):
            return torch.func.functional_call(model, weights, sample[None]).square().sum()

        weights = dict(model.named_parameters())
        per_sample = torch.vmap(torch.func.grad(loss), in_dims=(None, 0))(weights, x)
        return per_sample, torch.func.hessian(loss, argnums=1)(weights, x[0])

    assert_as_on_cpu(run)


def test_vmap_draws_for_each_sample():
    x = torch.ones(2, 256).npu()
    first, second = torch.vmap(F.dropout, randomness="different")(x)
    assert not torch.equal(first, second)
    assert torch.equal(*torch.vmap(F.dropout, randomness="same")(x))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_repeats_dropout(reentrant):
    def gradient(call):
        torch.manual_seed(1)
        loss = call(x).square().sum()
        x.grad = None
        loss.backward()
        return x.grad

    model = nn.Sequential(nn.Linear(5, 32), nn.Dropout(), nn.RReLU(), nn.Linear(32, 4)).npu()
    x = batch("npu").requires_grad_()
    expected = gradient(model)
    assert torch.equal(gradient(lambda x: checkpoint(model, x, use_reentrant=reentrant)), expected)


HALF = "the autocast dtype"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda full, half: full @ full, HALF),
        (lambda full, half: F.linear(half, full, full[0]), HALF),
        (lambda full, half: torch.einsum("ij,jk", full, half), HALF),
        (lambda full, half: F.conv1d(full[None], full[..., None]), HALF),
        (lambda full, half: F.scaled_dot_product_attention(*[full[None, None]] * 3), HALF),
        (lambda full, half: nn.GRUCell(4, 4).npu()(full, half), HALF),
        (lambda full, half: half.exp(), torch.float32),
        (lambda full, half: half**2, torch.float32),
        (lambda full, half: F.layer_norm(half, [4]), torch.float32),
        (lambda full, half: F.mse_loss(half, half), torch.float32),
        (lambda full, half: half.softmax(0), torch.float32),
        (lambda full, half: half.norm(), torch.float32),
        (lambda full, half: half.sum(), torch.float32),
        (lambda full, half: half.sum(dtype=half.dtype), HALF),
        (lambda full, half: half.long().sum(), torch.int64),
        (lambda full, half: half[0].dot(full[0]), torch.float32),
        (lambda full, half: half.addcmul(half, half), HALF),
        (lambda full, half: half.relu(), HALF),
        (lambda full, half: full.cpu() @ full.cpu(), torch.float32),
        (lambda full, half: torch.mm(*[full.to("npu", torch.float64)] * 2), torch.float64),
    ],
)
def test_autocast_policy(function, expected, dtype):
    full = torch.randn(4, 4).npu()
    half = full.to(dtype)
    with torch.autocast("npu", dtype):
        assert function(full, half).dtype == (dtype if expected is HALF else expected)


def test_autocast_refuses_binary_cross_entropy():
    x = torch.rand(4).npu()
    with torch.autocast("npu"), pytest.raises(RuntimeError, match="unsafe to autocast"):
        F.binary_cross_entropy(x, x)


def test_grad_scaler_follows_float32_and_skips_an_overflow():
    def step(model, x, scaler):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        optimizer.zero_grad()
        with torch.autocast("npu", enabled=scaler.is_enabled()):
            loss = F.mse_loss(model(x), x[..., :4])
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()

    reference, x = nn.Linear(5, 4), batch("cpu")
    model, scaler = copy.deepcopy(reference).npu(), torch.amp.GradScaler("npu", 2.0**40, 2, 2**-30)
    step(model, x.npu(), scaler)
    assert scaler.get_scale() == 2**10
    assert torch.equal(model.weight.cpu(), reference.weight)
    step(model, x.npu(), scaler)
    step(reference, x, torch.amp.GradScaler("cpu", enabled=False))
    torch.testing.assert_close(model.weight.cpu(), reference.weight, rtol=0, atol=1e-3)


OPTIMISERS = ["SGD", "Adam", "AdamW", "Adagrad", "RMSprop", "Adamax", "NAdam", "RAdam", "Adadelta"]


@pytest.mark.parametrize(
    ("name", "form"),
    [(name, "foreach") for name in OPTIMISERS] + [(name, "fused") for name in OPTIMISERS[:4]],
)
def test_optimiser(name, form):
    def run(device):
        # More tensors than the host route finds by scanning.
        weights = [torch.randn(3, 2).to(device).requires_grad_() for _ in range(20)]
        optimizer = getattr(torch.optim, name)(weights, lr=0.1, weight_decay=0.01, **{form: True})
        for _ in range(3):
            for weight in weights:
                weight.grad = torch.randn(3, 2).to(device)
            optimizer.step()
        return weights

    assert_as_on_cpu(run)


def test_foreach_spans_devices_and_counts_versions():
    tensors = [torch.ones(2).to(device) for device in ("npu:0", "npu:1", "cpu")]
    versions = [tensor._version for tensor in tensors]
    torch._foreach_lgamma_(tensors)
    torch._foreach_add_(tensors, 3)
    assert [tensor.tolist() for tensor in tensors] == [[3, 3]] * 3
    assert all(tensor._version > old for tensor, old in zip(tensors, versions, strict=True))


@pytest.mark.parametrize("optimiser", ["SGD", "SparseAdam", "Adagrad"])
@pytest.mark.parametrize("layer", [nn.Embedding, nn.EmbeddingBag])
def test_sparse_embedding_gradients(layer, optimiser):
    def run(device):
        model = layer(10, 3, sparse=True).to(device)
        optimizer = getattr(torch.optim, optimiser)(model.parameters(), lr=0.1)
        for _ in range(2):  # The second gradient adds to the first.
            model(torch.tensor([[1, 2, 1], [7, 2, 4]]).to(device)).square().sum().backward()
            optimizer.step()
        assert model.weight.grad.is_sparse
        assert model.weight.grad.device == model.weight.device
        return model.weight, model.weight.grad.to_dense()

    assert_as_on_cpu(run)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_sparse_tensors(layout):
    def run(device):
        device = "npu:1" if device == "npu" else device
        dense = torch.randn(4, 4).relu().to(device)
        made, moved = (
            dense.to_sparse(layout=layout),
            dense.cpu().to_sparse(layout=layout).to(device),
        )
        assert made.device == moved.device == made.values().device == dense.device
        return made @ dense, moved.clone().sin_().to_dense(), made.cpu(), (made * 2).values()

    assert_as_on_cpu(run)


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "inductor"])
def test_compile(backend):
    def run(device):
        model, x = network(device), batch(device)
        call = torch.compile(model, backend=backend, fullgraph=True) if device == "npu" else model
        loss = call(x).square().sum()
        return loss, torch.autograd.grad(loss, list(model.parameters()))

    torch.compiler.reset()
    assert_as_on_cpu(run)
