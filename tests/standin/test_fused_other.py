"""Quantisation, the AdamW step and formats."""

import warnings

import pytest
import torch
import torch_npu
from torch_npu import Format

from support.fused import ones


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_dynamic_quant(dtype):
    x = torch.tensor([[[127, -3.25, 0.75], [0, 0, 0], [-508, 9, 2]]], dtype=dtype).npu()
    y, scale = torch_npu.npu_dynamic_quant(x)
    assert (y.dtype, y.tolist()) == (torch.int8, [[[127, -3, 1], [0, 0, 0], [-127, 2, 0]]])
    assert (scale.dtype, scale.tolist()) == (torch.float32, [[1, 0, 4]])

    smooth = torch.tensor([0.5, 2, 4], dtype=dtype).npu()
    y, scale = torch_npu.npu_dynamic_quant(x[0, :1], smooth_scales=smooth)
    assert (y.tolist(), scale.tolist()) == ([[127, -13, 6]], [0.5])


@pytest.mark.parametrize("amsgrad", [False, True])
@pytest.mark.parametrize("maximize", [False, True])
def test_apply_adam_w_follows_adamw(amsgrad, maximize):
    expected = torch.randn(3, 5)
    optimizer = torch.optim.AdamW(
        [expected], 0.1, (0.8, 0.7), 1e-3, 0.2, amsgrad, maximize=maximize
    )
    state = expected.npu(), ones(3, 5) * 0, ones(3, 5) * 0
    peak = ones(3, 5) * 0 if amsgrad else None
    for done in range(4):
        expected.grad = torch.randn(3, 5)
        optimizer.step()
        settings = 0.8**done, 0.7**done, 0.1, 0.2, 0.8, 0.7, 1e-3
        returned = torch_npu.npu_apply_adam_w(
            *settings, expected.grad.npu(), peak, amsgrad, maximize, out=state
        )
    assert all(a is b for a, b in zip(returned, state, strict=True))
    torch.testing.assert_close(state[0].cpu(), expected)
    torch.testing.assert_close(state[2].cpu(), optimizer.state[expected]["exp_avg_sq"])


@pytest.mark.fresh
def test_a_tiled_format_needs_permission():
    x = torch.randn(4, 6).npu().requires_grad_()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        refused = [torch_npu.npu_format_cast(x, Format.FRACTAL_NZ) for _ in range(2)]
    assert len([w for w in caught if "allow_internal_format" in str(w.message)]) == 1
    assert torch_npu.get_npu_format(refused[1]) == Format.ND

    torch.npu.config.allow_internal_format = True
    tiled = torch_npu.npu_format_cast(x, 29)
    assert [torch_npu.get_npu_format(t) for t in (x, tiled, tiled.detach())] == [2, 29, 29]
    assert torch.equal(tiled, x)
    (tiled * 3).sum().backward()
    assert torch.equal(x.grad, ones(4, 6) * 3)


def test_a_fresh_image_is_nchw():
    assert torch_npu.get_npu_format(ones(1, 2, 3, 4)) == 0


def adam_w(grad, amsgrad=False):
    state = [ones(2) for _ in range(3)]
    torch_npu.npu_apply_adam_w(1, 1, 0.1, 0, 0.9, 0.9, 1e-8, grad, None, amsgrad, False, out=state)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: torch_npu.npu_dynamic_quant(ones(2, 2)), "x not implemented for DT_FLOAT "),
        (lambda: torch_npu.npu_dynamic_quant(ones(2).half()), "from 2 to 8"),
        (lambda: torch_npu.npu_dynamic_quant(ones(2, 2), quant_mode="x"), "does not implement"),
        (lambda: torch_npu.npu_format_cast(ones(2), 5), "acl_format is 5"),
        (lambda: adam_w(ones(3)), "grad has shape"),
        (lambda: adam_w(ones(2), amsgrad=True), "maxGradNorm is null"),
    ],
)
def test_limits(attempt, message):
    with pytest.raises(RuntimeError, match=message):
        attempt()
