"""The stand-in's fused operators. The CPU has none, so there each call is its formula."""

import torch
from torch.nn import functional

from . import Case

EPS = 1e-6


def rms_norm(x, gamma):
    if x.is_cpu:
        return functional.rms_norm(x, gamma.shape, gamma, EPS)
    return torch.ops.npu.npu_rms_norm(x, gamma, EPS)[0]


def rms_norm_gradients(grad, x, gamma):
    inputs = [tensor.detach().requires_grad_() for tensor in (x, gamma)]
    return torch.autograd.grad(rms_norm(*inputs), inputs, grad)


def swiglu(x, dim):
    if x.is_cpu:
        gate, value = x.tensor_split(2, dim)
        return functional.silu(gate) * value
    return torch.ops.npu.npu_swiglu(x, dim)


def rotary(x, cos, sin, mode):
    if not x.is_cpu:
        return torch.ops.npu.npu_rotary_mul(x, cos, sin, mode)
    if mode == "half":
        a, b = x.chunk(2, -1)
        return x * cos + torch.cat((-b, a), -1) * sin
    return x * cos + torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2) * sin


CASES = [
    Case(
        "aclnnRmsNorm",
        rms_norm,
        lambda t: [
            (t(5, 37), t(37)),
            (t(2, 3, 8), t(3, 8)),
            (t(2, 4200), t(4200)),
            (t(0, 4), t(4)),
        ],
        large=lambda t: (t(4, 128, 896), t(896)),
    ),
    Case(
        "aclnnRmsNormGrad",
        rms_norm_gradients,
        lambda t: [(t(40, 37), t(40, 37), t(37)), (t(2, 3, 8), t(2, 3, 8), t(3, 8))],
        large=lambda t: (t(4, 128, 896), t(4, 128, 896), t(896)),
        spread=20,
    ),
    Case(
        "aclnnSwiGlu",
        swiglu,
        lambda t: [(t(5, 38), -1), (t(6, 7), 0), (t(0, 4), 1), (t.special().repeat(2), 0)],
        large=lambda t: (t(4, 128, 1536), -1),
    ),
    Case(
        "aclnnRotaryPositionEmbedding",
        rotary,
        lambda t: [
            (t(*shape), t(*table), t(*table), mode)
            for shape, table in [((2, 3, 5, 38), (1, 1, 5, 38)), ((4, 2, 8), (4, 1, 8))]
            for mode in ("half", "interleave")
        ],
        large=lambda t: (t(4, 14, 128, 64), t(1, 1, 128, 64), t(1, 1, 128, 64), "half"),
    ),
]
