"""Compares a fused operator on npu with a plain formula on the CPU in float64."""

import torch

FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def assert_rounds_to(actual, exact, dtype):
    """Within two roundings to `dtype` of the largest value; float32 also accumulates in itself."""
    tolerance = 1e-5 if dtype == torch.float32 else 2 * torch.finfo(dtype).eps
    bound = tolerance * exact.abs().max().item() if exact.numel() else 0
    torch.testing.assert_close(actual.cpu().double(), exact, rtol=0, atol=bound)


def assert_matches(fused, formula, *inputs):
    """Checks the result and the gradient of each floating-point input."""

    def leaves(convert):
        return [
            convert(x).requires_grad_() if x.is_floating_point() else convert(x) for x in inputs
        ]

    on_device = leaves(lambda x: x.to("npu"))
    exact = leaves(lambda x: x.double() if x.is_floating_point() else x)
    actual, expected = fused(*on_device), formula(*exact)
    dtype = inputs[0].dtype
    assert (actual.device.type, actual.dtype) == ("npu", dtype)
    assert_rounds_to(actual.detach(), expected.detach(), dtype)

    upstream = torch.randn(expected.shape).to(dtype)
    actual.backward(upstream.to("npu"))
    expected.backward(upstream.double())
    for ours, theirs in zip(on_device, exact, strict=True):
        if theirs.requires_grad:
            assert_rounds_to(ours.grad, theirs.grad, dtype)


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).to("npu")
