"""Random programs of views, in-place operators and dtype changes, against the CPU.

Each step runs on both devices. They must agree on whether it fails, and afterwards on the layout
and the values of every tensor so far, which shows that a write reached the right aliases alone.
"""

import itertools

import pytest
import torch
from hypothesis import given, note, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DTYPES = [
    *(torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.complex64),
    *(torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool),
]

# A step is an expression in these names: the tensors `x` and `y`, the axes `i` and `j` of x, a
# position `k` along i, a small integer `n`, `dtype`, and `other`, a device that x is not on.
VIEWS = [
    "x.transpose(i, j)",
    "x.movedim(i, j)",
    "x.select(i, k)",
    "x.narrow(i, k, x.size(i) - k)",
    "x.narrow(i, 0, k)",
    "x[..., ::2]",
    "x[1::2]",
    "x.unsqueeze(i)",
    "x.squeeze()",
    "x.diagonal(0, i, j)",
    "x.unfold(i, 2, 2)",
    "x.expand(2, *x.shape)",
    "x.view(-1)",
    "x.flatten(min(i, j), max(i, j))",
    "x.conj()",
    "x.conj().imag",
    "x.real",
    "torch.view_as_real(x)",
]
COPIES = [
    "x.clone()",
    "x.contiguous()",
    "x.to(dtype)",
    "x.to(other).to(x.device)",
    "x.to(other, dtype).to(x.device)",
]
COMPUTATIONS = [
    "x + y",
    "x * y",
    "x - n",
    "x * 0.5",
    "x == y",
    "x < n",
    "x.flip(i)",
    "x.sum(i)",
    "x.amax(i)",
    "x.cumsum(i)",
    "torch.cat([x, y], i)",
    "torch.stack([x, y], i)",
    "torch.where(x == n, x, y)",
    "x[x == y]",
    "x[torch.tensor([k, 0])]",
]
WRITES = [
    "x.copy_(y)",
    "x.copy_(y.to(other))",
    "x.to(other, copy=True).copy_(y).to(x.device)",
    "x.fill_(abs(n))",
    "x.zero_()",
    "x.add_(y)",
    "x.add_(n)",
    "x.sub_(y, alpha=2)",
    "x.mul_(y)",
    "x.mul_(n)",
    "x.div_(2)",
    "x.neg_()",
    "x.abs_()",
    "x.relu_()",
    "x.clamp_(0, 3)",
    "x.lt_(y)",
    "x.logical_not_()",
    "x.bitwise_and_(y)",
    "x.addcmul_(y, y)",
    "x.tril_(n)",
    "x.masked_fill_(y == n, 1)",
    "x.index_fill_(i, torch.tensor([k], device=x.device), 2)",
    "x.__setitem__(x == n, 3)",
    "x.transpose_(i, j)",
    "torch.add(y.expand_as(x), n, out=x)",
    "torch.mul(y.expand_as(x), y, out=x)",
    "torch.eq(y.expand_as(x), n, out=x)",
]


def new_tensor(draw, shape):
    generator = torch.Generator().manual_seed(draw(st.integers(0, 99)))
    dtype = draw(st.sampled_from(DTYPES))
    real, imaginary = torch.randint(-3 * dtype.is_signed, 4, (2, *shape), generator=generator)
    tensor = (real + 1j * imaginary if dtype.is_complex else real).to(dtype, copy=True)
    return tensor, tensor.to("npu")


def byte_offsets(tensor):
    start = tensor.storage_offset()
    steps = [
        [index * stride for index in range(size)]
        for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    ]
    firsts = ((start + sum(each)) * tensor.itemsize for each in itertools.product(*steps))
    return {first + byte for first in firsts for byte in range(tensor.itemsize)}


def collide(x, y):
    """Whether writing x while reading y depends on the order of the elements."""
    shared = x.untyped_storage().data_ptr() == y.untyped_storage().data_ptr()
    return shared and x is not y and bool(byte_offsets(x) & byte_offsets(y))


def is_tame(tensor):
    """Whether sums and products of such values are exact in every float dtype."""
    parts = torch.view_as_real(tensor.to(torch.complex128).resolve_conj())
    return tensor.numel() <= 200 and bool(((parts.abs() <= 8) & (parts == parts.round())).all())


def wraps(tensor, dtype):
    """C++ leaves the conversion of a negative float to an unsigned type undefined."""
    is_inexact = tensor.is_floating_point() or tensor.is_complex()
    return dtype == torch.uint8 and is_inexact and bool((tensor.real < 0).any())


def is_comparable(step, x, y, dtype):
    if not (is_tame(x) and is_tame(y)) or x.dim() > 6 or wraps(x, dtype) or wraps(y, x.dtype):
        return False
    # The CPU lets these through on an expanded tensor, with no defined result.
    if step in ("x.tril_(n)", "x.copy_(y.to(other))") and len(byte_offsets(x)) < x.nbytes:
        return False
    # The chip has no complex numbers of half precision.
    common = torch.result_type(x, y)
    return not common.is_complex or common.itemsize > 4


def attempt(step, **names):
    try:
        return eval(step, {"torch": torch}, names), None
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        return None, error


def take_step(draw, pairs):
    step = draw(st.one_of(map(st.sampled_from, (VIEWS, COPIES + COMPUTATIONS, WRITES))))
    position = draw(st.integers(0, len(pairs) - 1))
    x = pairs[position]
    if draw(st.booleans()):
        y = draw(st.sampled_from(pairs))
    else:
        y = new_tensor(draw, x[0].shape[draw(st.integers(0, 1)) :])
    i, j = (draw(st.integers(0, max(x[0].dim() - 1, 0))) for _ in range(2))
    names = {
        "i": i,
        "j": j,
        "k": draw(st.integers(0, max(x[0].size(i) - 1, 0))) if x[0].dim() else 0,
        "n": draw(st.integers(-2, 3)),
        "dtype": draw(st.sampled_from(DTYPES)),
    }
    other = draw(st.sampled_from(["cpu", "npu:1"]))
    if not is_comparable(step, x[0], y[0], names["dtype"]):
        return
    if step in WRITES and collide(x[0], y[0]):
        y = y[0].clone(), y[1].clone()
    note(f"{step} with x = tensor {position}, {x[0]!r}, y = {y[0]!r}, other = {other}, {names}")

    expected, cpu_error = attempt(step, x=x[0], y=y[0], other="cpu", **names)
    if isinstance(cpu_error, NotImplementedError):
        return  # A gap in the CPU's kernels, which a device need not share.
    actual, npu_error = attempt(step, x=x[1], y=y[1], other=other, **names)
    assert (cpu_error is None) == (npu_error is None), cpu_error or npu_error
    if expected is not None and expected is not x[0]:
        if step in COPIES and "other" in step:  # A move to the CPU is no copy on the CPU.
            expected, actual = (
                each.clone(memory_format=torch.contiguous_format) for each in (expected, actual)
            )
        elif step in COMPUTATIONS:
            expected = expected.contiguous()  # As on a card.
        pairs.append((expected, actual))


def assert_same(actual, expected):
    assert actual.device == torch.device("npu:0")
    torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=0, equal_nan=True)
    if expected.numel() > 0:
        moving = [axis for axis, size in enumerate(expected.shape) if size > 1]
        assert [actual.stride(axis) for axis in moving] == [
            expected.stride(axis) for axis in moving
        ]


@pytest.mark.parametrize("examples", [40, pytest.param(2000, marks=pytest.mark.long)])
def test_programs_match_the_cpu(examples):
    @settings(max_examples=examples)
    @given(st.data())
    def run(data):
        shape = data.draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
        pairs = [new_tensor(data.draw, shape)]
        for _ in range(data.draw(st.integers(5, 20))):
            take_step(data.draw, pairs)
            for expected, actual in pairs:
                assert_same(actual, expected)

    run()
