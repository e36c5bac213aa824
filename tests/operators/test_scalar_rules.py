"""Numbers at the edges of each dtype, under each default dtype, give the CPU's answer or error."""

import math

import pytest
import torch
import torch.nn.functional as F

DTYPES = [torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64]
DTYPES += [torch.float16, torch.bfloat16, torch.float32, torch.float64]
NUMBERS = [True, 0, 1, -1, 2, -127, 255, 256, -300, 60_000, 0.0, 0.5, -1.5, math.inf, math.nan]

WITH_A_NUMBER = {
    **{
        name: getattr(torch, name)
        for name in [
            "add",
            "sub",
            "rsub",
            "mul",
            "div",
            "pow",
            "eq",
            "ne",
            "lt",
            "le",
            "gt",
            "ge",
            "clamp_min",
            "clamp_max",
        ]
    },
    "clamp from": lambda x, n: x.clamp(n),
    "clamp up to": lambda x, n: x.clamp(None, n),
    "clamp from, to 5": lambda x, n: x.clamp(n, 5),
    "clamp from 1": lambda x, n: x.clamp(1, n),
    "power of": lambda x, n: n**x,
    "divided into": lambda x, n: n / x,
    "alpha": lambda x, n: torch.add(x, x, alpha=n),
    "alpha of sub": lambda x, n: torch.sub(x, x.flip(0), alpha=n),
    "and": lambda x, n: x & n,
    "fill": lambda x, n: x.clone().fill_(n),
    "masked_fill": lambda x, n: x.masked_fill(x > 1, n),
    "where": lambda x, n: torch.where(x > 1, x, n),
    "pad": lambda x, n: F.pad(x, (1, 0), value=n),
    "threshold": lambda x, n: F.threshold(x, n, 3),
    "addcmul": lambda x, n: x.clone().addcmul_(x, x, value=n),
}
ALONE = [
    "sqrt",
    "rsqrt",
    "reciprocal",
    "exp",
    "log",
    "sin",
    "cos",
    "tanh",
    "sigmoid",
    "erf",
    "neg",
    "abs",
    "relu",
    "sum",
    "mean",
]


def outcome(call, x):
    try:
        return call(x).cpu()
    except (RuntimeError, TypeError):
        return None


def differs(call, dtype):
    x = torch.tensor([0, 1, 3, 7]).to(dtype)
    expected, actual = outcome(call, x), outcome(call, x.npu())
    if expected is None or actual is None:
        return expected is not actual
    rtol = 4 * torch.finfo(expected.dtype).eps if expected.is_floating_point() else 0
    same = torch.isclose(actual.double(), expected.double(), rtol, 0, equal_nan=True).all()
    return actual.dtype != expected.dtype or not same


@pytest.fixture(params=[torch.float32, torch.float64, torch.bfloat16], ids=str)
def _default_dtype(request):
    torch.set_default_dtype(request.param)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.usefixtures("_default_dtype")
@pytest.mark.parametrize("name", WITH_A_NUMBER)
def test_with_a_number(name):
    call = WITH_A_NUMBER[name]
    pairs = ((dtype, number) for dtype in DTYPES for number in NUMBERS)
    assert [(dtype, n) for dtype, n in pairs if differs(lambda x, n=n: call(x, n), dtype)] == []


@pytest.mark.usefixtures("_default_dtype")
@pytest.mark.parametrize("name", ALONE)
def test_alone(name):
    assert [dtype for dtype in DTYPES if differs(getattr(torch, name), dtype)] == []


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_factor_of_0_leaves_its_term_unread(dtype):
    ones = torch.ones(8, 8, dtype=dtype, device="npu")
    nans = ones * math.nan
    assert torch.addmm(ones, nans, ones, alpha=0, beta=2).eq(2).all()
    assert torch.addmm(nans, ones, ones, beta=0).eq(8).all()
    assert torch.addmm(nans, nans, nans, alpha=0, beta=0).eq(0).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_host_route_rounds_a_long_sum_once(dtype):
    ones = torch.ones(3000, dtype=dtype, device="npu")
    index = torch.zeros(3000, dtype=torch.int64, device="npu")
    for add in (
        lambda x: x.index_add_(0, index, ones),
        lambda x: x.index_put_((index,), ones, accumulate=True),
        lambda x: x.put_(index, ones, accumulate=True),
        lambda x: x.scatter_add_(0, index, ones),
    ):
        assert add(ones.new_zeros(1)).item() == torch.tensor(3000.0).to(dtype).item()
