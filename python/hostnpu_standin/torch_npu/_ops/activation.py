"""Gated activations: one half of an axis gates the other."""

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define


def half_of_self(call: Call) -> torch.Tensor:
    shape, halved = call.self.shape, (call.dim, call.dim + call.self.dim())
    return call.self.new_empty([n // 2 if axis in halved else n for axis, n in enumerate(shape)])


def like_self(call: Call) -> torch.Tensor:
    return call.self.new_empty(call.self.shape)


def geglu_options(call: Call) -> tuple[int, int, bool]:
    return call.dim, call.approximate, call.activate_left


define(
    "npu_swiglu(Tensor self, int dim=-1) -> Tensor",
    half_of_self,
    lambda call, out: _C.launch("aclnnSwiGlu", call.self, call.dim, out),
    Gradient(lambda c, grad: {"self": torch.ops.npu.npu_swiglu_backward(grad, c.self, c.dim)}),
)
define(
    "npu_swiglu_backward(Tensor grad_output, Tensor self, int dim=-1) -> Tensor",
    like_self,
    lambda call, out: _C.launch("aclnnSwiGluGrad", call.grad_output, call.self, call.dim, out),
)
define(
    "npu_geglu(Tensor self, int dim=-1, int approximate=1, bool activate_left=False)"
    " -> (Tensor, Tensor)",
    lambda call: (half_of_self(call), half_of_self(call)),
    lambda call, results: _C.launch("aclnnGeGluV3", call.self, *geglu_options(call), *results),
    Gradient(
        lambda call, grad, gelu: {
            "self": torch.ops.npu.npu_geglu_grad(grad, call.self, gelu, *geglu_options(call))
        },
        kept=[1],
    ),
)
define(
    "npu_geglu_grad(Tensor grad_output, Tensor self, Tensor gelu, int dim=-1, int approximate=1,"
    " bool activate_left=False) -> Tensor",
    like_self,
    lambda call, out: _C.launch(
        "aclnnGeGluV3Backward", call.grad_output, call.self, call.gelu, *geglu_options(call), out
    ),
)
