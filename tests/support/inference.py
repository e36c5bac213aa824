"""What the tests of the inference operators share. Expected values are plain PyTorch on the CPU."""

import torch
from torch.utils._pytree import tree_map_only


def on_npu(operator, *arguments, **options):
    """Calls it with the tensors moved there, and brings its results back."""
    arguments, options = tree_map_only(torch.Tensor, torch.Tensor.npu, (arguments, options))
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, operator(*arguments, **options))


def halves(*shape):
    return torch.randn(shape).half()


def codes(*shape, bits=8):
    return torch.randint(-(1 << bits - 1), 1 << bits - 1, shape, dtype=torch.int8)


def int32(values):
    return torch.tensor(values, dtype=torch.int32)


def packed_int4(values):
    """Eight to an int32, the first in the lowest bits."""
    nibbles = (values.long() & 15).unflatten(-1, (-1, 8))
    return (nibbles << torch.arange(0, 32, 4)).sum(-1).to(torch.int32)


def assert_codes(actual, exact):
    """Each is the nearest integer, but for the error of float32 beside a tie."""
    assert (actual.double() - exact).abs().max() <= 0.501


def assert_quantized_rows(y, scale, exact, largest=127):
    expected = exact.abs().amax(-1) / largest
    torch.testing.assert_close(scale.double(), expected, rtol=1e-5, atol=0)
    assert_codes(y, exact / expected[..., None])
