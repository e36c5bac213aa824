"""How PyTorch's calls reach the operators: routes, views, out= and refusals."""

import pytest
import torch
import torch.nn.functional as F

import hostnpu
from support.memory import release_leftovers


def launches(work):
    with hostnpu.trace() as trace:
        work()
    return [launch.name for launch in trace.launches]


def npu(*shape, dtype=torch.float32):
    return torch.randn(shape).to(dtype).to("npu")


ROUTES = {
    "cast": (lambda x: x.half(), ["aclnnCast"]),
    "copy": (lambda x: x.T.contiguous(), ["aclnnInplaceCopy"]),
    "fill with a number": (lambda x: x.fill_(2), ["aclnnInplaceFillScalar"]),
    "fill from the host": (lambda x: x.fill_(torch.tensor(2.0)), ["aclnnInplaceFillScalar"]),
    "fill from the device": (lambda x: x.fill_(x[0, 0]), ["aclnnInplaceFillTensor"]),
    "mul": (lambda x: x * x, ["aclnnMul"]),
    "mul by a device scalar": (lambda x: x * x[0, 0], ["aclnnMul"]),
    "mul by a number": (lambda x: x * 2, ["aclnnMuls"]),
    "mul by a host scalar": (lambda x: x * torch.tensor(2.0), ["aclnnMuls"]),
    "mul of a host scalar": (lambda x: torch.tensor(2.0) * x, ["aclnnMul"]),
    "mul_": (lambda x: x.mul_(x), ["aclnnInplaceMul"]),
    "mul_ by a number": (lambda x: x.mul_(2), ["aclnnInplaceMuls"]),
    "foreach mul_": (lambda x: torch._foreach_mul_([x], 2), ["aclnnInplaceMuls"]),
    "views and transfers": (lambda x: x.T[1:].cpu(), []),
    "no operator": (torch.lgamma, ["aten::lgamma"]),
}


@pytest.mark.parametrize("name", ROUTES)
def test_route(name):
    work, expected = ROUTES[name]
    x = npu(3, 4)
    assert launches(lambda: work(x)) == expected


def test_dtype_that_a_kernel_lacks_takes_the_host_route():
    x = npu(3, 3, dtype=torch.float64)
    assert launches(lambda: x.mm(x)) == ["aten::mm"]
    torch.testing.assert_close(x.mm(x).cpu(), x.cpu().mm(x.cpu()))


def test_layout_limit_of_cast_is_worked_around():
    flags = npu(4, 6).gt(0)[:, ::2]
    assert launches(flags.float) == ["aclnnInplaceCopy", "aclnnCast"]


@pytest.mark.fresh(chip="310B")
def test_chip_without_cast_fill_or_muls_uses_other_operators():
    x = torch.arange(4.0).to("npu")
    assert launches(x.half) == ["aclnnInplaceCopy"]
    assert launches(lambda: x.mul_(3)) == ["aclnnInplaceMul"]
    assert x.half().tolist() == [0, 3, 6, 9]
    assert x.fill_(7).tolist() == [7] * 4


VIEWS = {
    "plain": lambda z: z,
    "conjugate": lambda z: z.conj(),
    "negative": torch._neg_view,
    "both": lambda z: torch._neg_view(z.conj()),
}


@pytest.mark.parametrize("source", VIEWS)
@pytest.mark.parametrize("target", VIEWS)
def test_lazy_bits(source, target):
    def work(device):
        torch.manual_seed(1)
        a, b, c = (torch.randn(3, 8, dtype=torch.complex64).to(device) for _ in range(3))
        x = VIEWS[source](a)
        VIEWS[target](b).copy_(x)
        VIEWS[target](c).mul_(x)
        filled = a.clone()
        VIEWS[target](filled).fill_(1 + 2j)
        return [b, c, filled, x * VIEWS[target](b), x.to(device, torch.complex128), x.imag.half()]

    torch.testing.assert_close(work("npu"), work("cpu"), check_device=False)


def test_out_is_resized_and_keeps_its_dtype():
    a, b = npu(3, 1), npu(4)
    out = torch.empty(0, dtype=torch.float16, device="npu")
    assert torch.mul(a, b, out=out) is out
    assert torch.equal(out.cpu(), (a.cpu() * b.cpu()).half())
    with pytest.warns(UserWarning, match="was resized"):
        assert torch.mul(a, a, out=out).shape == (3, 1)
    with pytest.raises(RuntimeError, match="can't be cast"):
        torch.mul(a, b, out=torch.empty(0, dtype=torch.int32, device="npu"))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x[1:].mul_(x[:-1]),
        lambda x: x[1:].copy_(x[:-1]),
        lambda x: x[:1].expand(4).mul_(2),
        lambda x: x[:1].expand(4).copy_(x[2:]),
        lambda x: torch.mul(x[:-1], 2, out=x[1:]),
    ],
)
def test_overlap_is_refused_as_on_the_cpu(write):
    x = torch.arange(6.0)
    with pytest.raises(RuntimeError) as on_cpu:
        write(x)
    y = x.to("npu")
    with pytest.raises(RuntimeError) as on_npu:
        write(y)
    assert str(on_npu.value).splitlines()[0] == str(on_cpu.value).splitlines()[0]
    assert torch.equal(y.cpu(), x)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: npu(*[1] * 9) * 2, "aclnnMuls.*self has 9 dimensions.*larger than 8"),
        (lambda: npu(*[1] * 9).half(), "aclnnCast.*self has 9 dimensions"),
        (lambda: npu(*[1] * 9).fill_(1), "aclnnInplaceFillScalar.*selfRef has 9 dimensions"),
        (lambda: npu(2, dtype=torch.uint32) * 2, "aclnnMuls.*self.*DT_UINT32.*DT_FLOAT16"),
        (lambda: npu(2, dtype=torch.uint8).fill_(300), "FillScalar.*value is 300.*DT_UINT8"),
        (lambda: npu(2).to(torch.float8_e5m2), "aclnnCast.*DT_FLOAT8_E5M2"),
    ],
)
def test_limits_of_dtype_and_rank_raise(work, message):
    with pytest.raises(RuntimeError, match=f"(?s)161002.*EZ1001.*{message}"):
        work()
    assert (npu(2).fill_(3) * 2).tolist() == [6, 6]


def test_half_tensor_equals_the_number_that_it_was_made_from():
    x = torch.tensor([0.1, 0.2], dtype=torch.bfloat16)
    assert (x.to("npu") == 0.1).tolist() == (x == 0.1).tolist() == [True, False]


def test_attention_dropout_uses_one_mask_in_both_directions():
    query, key = npu(2, 3, 20, 8), npu(2, 3, 12, 8)
    # With the identity as the values, the result is the matrix of weights after dropout.
    value = torch.eye(12).expand(2, 3, 12, 12).to("npu").requires_grad_()
    inputs = query.requires_grad_(), key.requires_grad_(), value
    weights = F.scaled_dot_product_attention(*inputs, dropout_p=0.25)
    kept = weights.detach().cpu() != 0
    assert 0.7 < kept.float().mean() < 0.8

    q, k, v = (tensor.detach().cpu().requires_grad_() for tensor in inputs)
    expected = ((q @ k.mT / 8**0.5).softmax(-1) * kept / 0.75) @ v
    grad = torch.randn(expected.shape)
    torch.testing.assert_close(
        [weights, *torch.autograd.grad(weights, inputs, grad.to("npu"))],
        [expected, *torch.autograd.grad(expected, (q, k, v), grad)],
        check_device=False,
    )


def test_attention_memory_is_linear_in_the_length():
    release_leftovers()

    def peak(length):
        x = npu(1, 1, length, 16).requires_grad_()
        torch.npu.reset_peak_memory_stats()
        before = torch.npu.memory_allocated()
        F.scaled_dot_product_attention(x, x, x, is_causal=True).sum().backward()
        return torch.npu.max_memory_allocated() - before

    assert peak(4000) <= 10 * peak(400)


def test_half_weights_are_never_widened_whole():
    release_leftovers()
    x, weight = npu(64, 1024, dtype=torch.bfloat16), npu(2048, 1024, dtype=torch.bfloat16)
    torch.npu.reset_peak_memory_stats()
    result = F.linear(x, weight)
    assert torch.npu.max_memory_allocated() == torch.npu.memory_allocated()
    assert result.shape == (64, 2048)
