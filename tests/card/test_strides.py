"""Results have a card's strides in both modes, in eager code, in fake tensors and when compiled."""

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode

CONTIGUOUS = {
    "mul": lambda x: x * 2,
    "add": lambda x: x + x,
    "host route": lambda x: x.sinh(),
    "compare": lambda x: x > 0,
    "where": lambda x: torch.where(x > 0, x, 0),
    "softmax": lambda x: x.softmax(0),
    "silu": F.silu,
}
KEPT = {"detach": torch.detach, "in place": torch.relu_, "gelu": F.gelu, "fallback": torch.lgamma}


def permuted(device="npu"):
    return torch.linspace(-1, 2, 24).view(2, 3, 4).to(device).transpose(1, 2)


@pytest.mark.parametrize("name", CONTIGUOUS)
def test_a_result_is_contiguous(name):
    result = CONTIGUOUS[name](permuted())
    expected = CONTIGUOUS[name](permuted("cpu"))
    torch.testing.assert_close(result.view(-1).cpu(), expected.reshape(-1))


@pytest.mark.parametrize("name", CONTIGUOUS | KEPT)
def test_a_fake_tensor_has_the_real_strides(name):
    call, real = (CONTIGUOUS | KEPT)[name], permuted()
    with FakeTensorMode() as mode:
        fake = call(mode.from_tensor(real))
    assert fake.stride() == call(real).stride()


def test_fake_tensors_on_the_cpu_keep_their_strides():
    real = permuted("cpu")
    with FakeTensorMode() as mode:
        assert (mode.from_tensor(real) * 2).stride() == real.stride()


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_code_views_what_a_card_can_view(dynamic):
    def function(x):
        y = x.sin() * 2
        return y.transpose(1, 2).reshape(2, -1).cumsum(1).sum() + y.reshape(-1)[5]

    results = []
    for device, call in (("cpu", function), ("npu", torch.compile(function, dynamic=dynamic))):
        x = permuted(device).requires_grad_()
        loss = call(x)
        results.append((loss.cpu(), torch.autograd.grad(loss, x)[0].cpu()))
    torch.testing.assert_close(*results)
