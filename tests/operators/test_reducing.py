"""What the shared cases cannot show of reductions, softmax, the loss and normalisation."""

import math

import pytest
import torch
from torch.nn import functional

import hostnpu

aten = torch.ops.aten
HALVES = [torch.float16, torch.bfloat16]


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def natively(function, *tensors):
    """The results of `function` on the device, which must not have used the host route."""
    with hostnpu.trace() as trace:
        results = function(*(tensor.to("npu") for tensor in tensors))
    assert {launch.route for launch in trace.launches} == {"aclnn"}
    return results.cpu() if torch.is_tensor(results) else [result.cpu() for result in results]


@pytest.mark.parametrize(("shape", "dim"), [((2**23,), 0), ((2**19, 16), 0), ((2, 2**22), 1)])
def test_long_sums_do_not_drift(shape, dim):
    x = torch.full(shape, 0.1)
    actual = natively(lambda x: x.sum(dim), x)
    torch.testing.assert_close(actual.double(), x.double().sum(dim), rtol=1e-6, atol=0)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int32, torch.bfloat16, torch.float64])
def test_elements_are_converted_before_they_are_summed(dtype):
    x = torch.tensor([[1.001, -1.0], [0.75, 0.75], [2.0, -2.0]])
    assert torch.equal(natively(lambda x: x.sum(1, dtype=dtype), x), x.sum(1, dtype=dtype))


@pytest.mark.parametrize("name", ["sum", "mean", "all", "any", "argmax", "cumsum", "softmax"])
def test_out_may_have_any_strides(name):
    x = normal(9, 40, 3)
    expected = getattr(torch, name)(x, 2)

    def into_transposed(x):
        out = x.new_empty(expected.shape[::-1], dtype=expected.dtype)
        return getattr(torch, name)(x, 2, out=out.permute(*reversed(range(out.dim()))))

    torch.testing.assert_close(natively(into_transposed, x), expected)


@pytest.mark.parametrize("mask", [-math.inf, torch.finfo(torch.float32).min])
def test_masked_scores_get_exactly_no_weight(mask):
    blocked = normal(4, 37, seed=1) > 0
    weights = natively(lambda x: x.softmax(-1), normal(4, 37).masked_fill(blocked, mask))
    assert torch.equal(weights == 0, blocked)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_half_to_float(name):
    x, grad = normal(3, 37).half(), normal(3, 37, seed=1)
    wide = x.float().requires_grad_()
    expected = getattr(wide, name)(-1)
    expected.backward(grad)

    def both_passes(x, grad):
        out = getattr(aten, f"_{name}")(x, -1, True)
        return out, getattr(aten, f"_{name}_backward_data")(grad, out, -1, torch.float16)

    torch.testing.assert_close(
        natively(both_passes, x, grad), [expected.detach(), wide.grad.half()]
    )


@pytest.mark.parametrize("label", [5, -1, 2**40])
def test_a_label_out_of_range_is_named(label):
    scores, labels = normal(2, 5).to("npu"), torch.tensor([0, label], device="npu")
    one = scores.new_ones(())
    with pytest.raises(IndexError, match=f"Target {label} is out of bounds"):
        functional.cross_entropy(scores, labels)
    with pytest.raises(IndexError, match=f"Target {label} is out of bounds"):
        aten.nll_loss_backward(one, scores, labels, None, 1, -100, one)
    assert functional.nll_loss(scores[:1], labels[:1]).item() == -scores[0, 0].item()


def test_a_pooling_index_out_of_range_is_named():
    x = normal(1, 1, 2, 2).to("npu")
    indices = torch.full((1, 1, 1, 1), 4, device="npu")
    with pytest.raises(IndexError, match="Index 4 is out of bounds"):
        aten.max_pool2d_with_indices_backward(x[..., :1, :1], x, 2, 2, 0, 1, False, indices)


def layer_norm(x, weight, bias):
    return functional.layer_norm(x, weight.shape, weight, bias)


def batch_norm(x, weight, bias):
    return functional.batch_norm(x, None, None, weight, bias, training=True)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("norm", [layer_norm, batch_norm])
def test_half_inputs_with_float32_parameters(norm, dtype):
    def both_passes(grad, *inputs):
        inputs = [tensor.detach().requires_grad_() for tensor in inputs]
        out = norm(*inputs)
        return out.detach(), *torch.autograd.grad(out, inputs, grad)

    grad, x = (normal(4, 20, 20, seed=seed).to(dtype) for seed in (0, 1))
    parameters = normal(20, seed=2), normal(20, seed=3)
    out, dx, *others = both_passes(grad.float(), x.float(), *parameters)
    actual = natively(both_passes, grad, x, *parameters)
    torch.testing.assert_close(actual, [out.to(dtype), dx.to(dtype), *others])


@pytest.mark.parametrize("norm", [layer_norm, batch_norm])
def test_a_large_mean_does_not_cancel_the_variance(norm):
    arguments = normal(4, 64, 64) + 1000, torch.ones(64), torch.zeros(64)
    expected = norm(*(tensor.double() for tensor in arguments))
    # float32 holds the mean itself only to 3e-5.
    torch.testing.assert_close(natively(norm, *arguments).double(), expected, rtol=0, atol=2e-4)


@pytest.mark.filterwarnings("ignore:hostnpu. race finding")
@pytest.mark.parametrize("training", [False, True])
def test_running_statistics_race_only_in_training(training):
    x = normal(2, 3, 8).to("npu")
    mean, variance = x.new_zeros(3), x.new_ones(3)
    torch.npu.synchronize()
    hostnpu.clear_findings()
    for stream in (torch.npu.current_stream(), torch.npu.Stream()):
        with torch.npu.stream(stream):
            functional.batch_norm(x, mean, variance, training=training)
    torch.npu.synchronize()
    assert any(finding.kind == "race" for finding in hostnpu.findings()) == training
    hostnpu.clear_findings()
