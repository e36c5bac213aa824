"""Normalisation, rotary embedding, gated activations and the loss."""

import pytest
import torch
import torch_npu
from torch.nn import functional

from support.fused import FLOATS, assert_matches, assert_rounds_to, ones

each_dtype = pytest.mark.parametrize("dtype", FLOATS)


def strided(*shape, dtype):
    return torch.randn(shape[::-1]).to(dtype).permute(*reversed(range(len(shape))))


@each_dtype
@pytest.mark.parametrize("wide_gamma", [False, True])
@pytest.mark.parametrize("axes", [(16,), (5, 16), (3, 5, 16)])
def test_rms_norm(axes, wide_gamma, dtype):
    assert_matches(
        lambda x, gamma: torch_npu.npu_rms_norm(x, gamma, epsilon=0.1)[0],
        lambda x, gamma: functional.rms_norm(x, axes, gamma, eps=0.1),
        strided(3, 5, 16, dtype=dtype),
        torch.randn(axes).to(torch.float32 if wide_gamma else dtype),
    )


@each_dtype
def test_rstd_is_float32_and_has_no_gradient(dtype):
    x = torch.randn(3, 5, 16).to(dtype)
    _, rstd = torch_npu.npu_rms_norm(x.npu().requires_grad_(), ones(5, 16, dtype=dtype))
    assert (rstd.dtype, rstd.requires_grad) == (torch.float32, False)
    assert_rounds_to(rstd, (x.double().square().mean((1, 2), True) + 1e-6).rsqrt(), torch.float32)


@each_dtype
def test_add_rms_norm(dtype):
    a, b, gamma = (torch.randn(shape).to(dtype) for shape in [(3, 16), (3, 16), (16,)])
    y, rstd, total = torch_npu.npu_add_rms_norm(a.npu(), b.npu(), gamma.npu())
    assert torch.equal(total.cpu(), a + b)
    assert_rounds_to(y, functional.rms_norm((a + b).double(), [16], gamma.double(), 1e-6), dtype)
    assert rstd.shape == (3, 1)


def rotation(mode, width):
    matrix = torch.zeros(width, width, dtype=torch.float64)
    for pair in range(width // 2):
        a, b = (pair, pair + width // 2) if mode == "half" else (2 * pair, 2 * pair + 1)
        matrix[b, a], matrix[a, b] = -1, 1
    return matrix


@each_dtype
@pytest.mark.parametrize("mode", ["half", "interleave"])
@pytest.mark.parametrize(
    ("shape", "table"),
    [((2, 3, 5, 8), (1, 1, 5, 8)), ((2, 5, 3, 8), (2, 5, 1, 8)), ((5, 3, 8), (5, 1, 8))],
)
def test_rotary_mul(shape, table, mode, dtype):
    assert_matches(
        lambda *inputs: torch_npu.npu_rotary_mul(*inputs, rotary_mode=mode),
        lambda x, cos, sin: x * cos + x @ rotation(mode, 8) * sin,
        strided(*shape, dtype=dtype),
        *(torch.randn(table).to(dtype) for _ in range(2)),
    )


def test_rotary_tables_are_cast_first():
    x, table = torch.randn(2, 3, 8).bfloat16().npu(), torch.randn(2, 1, 8).npu()
    rounded = torch_npu.npu_rotary_mul(x, table.bfloat16(), table.bfloat16())
    assert torch.equal(torch_npu.npu_rotary_mul(x, table, table), rounded)


def test_rotary_matrix_has_no_backward():
    x, cos, sin, matrix = *torch.randn(3, 2, 3, 8), torch.randn(8, 8)
    y = torch_npu.npu_rotary_mul(
        x.npu().requires_grad_(), cos.npu(), sin.npu(), rotate=matrix.npu()
    )
    torch.testing.assert_close(y.cpu(), x * cos + x @ matrix * sin)
    with pytest.raises(RuntimeError, match="no backward"):
        y.sum().backward()


@each_dtype
@pytest.mark.parametrize("dim", [-1, 0, 1])
def test_swiglu(dim, dtype):
    def formula(x):
        a, b = x.chunk(2, dim)
        return a * a.sigmoid() * b

    assert_matches(lambda x: torch_npu.npu_swiglu(x, dim), formula, strided(2, 6, 8, dtype=dtype))


@each_dtype
@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize(("dim", "approximate"), [(-1, 1), (0, 0)])
def test_geglu(dim, approximate, left, dtype):
    def activated(x):
        return functional.gelu(x.chunk(2, dim)[not left], approximate=["none", "tanh"][approximate])

    x = torch.randn(4, 16).to(dtype)
    assert_matches(
        lambda x: torch_npu.npu_geglu(x, dim, approximate, left)[0],
        lambda x: x.chunk(2, dim)[left] * activated(x),
        x,
    )
    second = torch_npu.npu_geglu(x.npu(), dim, approximate, left)[1]
    assert_rounds_to(second, activated(x.double()), dtype)


@each_dtype
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("weighted", [False, True])
def test_cross_entropy(weighted, smoothing, reduction, dtype):
    options = {"reduction": reduction, "label_smoothing": smoothing, "ignore_index": 2}
    weight = torch.rand(7) if weighted else None
    ours, exact = (weight.npu(), weight.double()) if weighted else (None, None)
    x, target = torch.randn(5, 7).to(dtype), torch.tensor([0, 2, 6, 3, 3])
    assert_matches(
        lambda x, target: torch_npu.npu_cross_entropy_loss(x, target, ours, **options)[0],
        lambda x, target: functional.cross_entropy(x, target, exact, **options).reshape(-1),
        x,
        target,
    )
    log_prob = torch_npu.npu_cross_entropy_loss(x.npu(), target.npu())[1]
    assert_rounds_to(log_prob, x.double().log_softmax(1), dtype)


def rotary(shape, table=None, **options):
    table = ones(*(table or shape))
    return torch_npu.npu_rotary_mul(ones(*shape), table, table, **options)


def loss(**options):
    return torch_npu.npu_cross_entropy_loss(ones(2, 3), ones(2, dtype=torch.int64), **options)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: torch_npu.npu_rms_norm(ones(2, 4), ones(2)), "one or more last axes"),
        (lambda: torch_npu.npu_rms_norm(ones(4), ones(4).half()), "gamma has dtype DT_FLOAT16"),
        (lambda: torch_npu.npu_rms_norm(ones(4).int(), ones(4)), "x not implemented for DT_INT32"),
        (lambda: torch_npu.npu_rms_norm(ones(4), None), "gamma"),
        (
            lambda: torch_npu.npu_add_rms_norm(*ones(2, 4).half(), ones(4)),
            "gamma has dtype DT_FLOAT,",
        ),
        (lambda: torch_npu.npu_add_rms_norm(ones(2, 4), ones(4), ones(4)), "x2 has shape"),
        (lambda: rotary((2, 8)), "from 3 to 4"),
        (lambda: rotary((1, 1, 7)), "even length"),
        (lambda: rotary((1, 1, 896)), "under 896"),
        (lambda: rotary((1, 2, 8), (2, 2, 8)), "does not broadcast"),
        (lambda: rotary((1, 2, 8), (1, 2, 1)), "cos has shape"),
        (lambda: rotary((1, 1, 8), rotary_mode="quarter"), "mode is 2"),
        (lambda: torch_npu.npu_swiglu(ones(2, 3)), "even length"),
        (lambda: torch_npu.npu_swiglu(ones(2, 4), 2), "dim is 2"),
        (lambda: torch_npu.npu_geglu(ones(2, 4), approximate=2), "approximate is 2"),
        (lambda: loss(reduction="max"), "reduction is 'max'"),
        (lambda: loss(weight=ones(2)), "weight has shape"),
        (lambda: loss(return_zloss=True), "z-loss is not implemented"),
    ],
)
def test_limits(attempt, message):
    with pytest.raises(RuntimeError, match=message):
        attempt()


@pytest.mark.fresh(chip="310P")
def test_limits_of_older_chips():
    bfloat16, half = ones(4, dtype=torch.bfloat16), ones(4, dtype=torch.float16)
    with pytest.raises(RuntimeError, match="DT_BFLOAT16"):
        torch_npu.npu_rms_norm(bfloat16, bfloat16)
    with pytest.raises(RuntimeError, match="gamma has dtype DT_FLOAT,"):
        torch_npu.npu_rms_norm(half, ones(4))
    assert torch_npu.npu_rms_norm(half, half)[0].tolist() == [1] * 4
