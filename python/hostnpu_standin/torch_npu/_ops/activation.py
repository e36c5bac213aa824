"""Activations. In a gated one, half of an axis gates the other."""

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define


def half_of(x: torch.Tensor, dim: int) -> torch.Tensor:
    halved = dim, dim + x.dim()
    return x.new_empty([n // 2 if axis in halved else n for axis, n in enumerate(x.shape)])


def half_of_self(call: Call) -> torch.Tensor:
    return half_of(call.self, call.dim)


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


def gelu(call: Call, out: torch.Tensor) -> None:
    call.check_choice("approximate", ("none", "tanh"))
    _C.launch("aclnnGeluV2", call.self, call.approximate == "tanh", out)


define(
    "npu_gelu(Tensor self, *, str approximate='none') -> Tensor",
    like_self,
    gelu,
    Gradient(
        lambda c, grad: {
            "self": torch.ops.npu.npu_gelu_backward(grad, c.self, approximate=c.approximate)
        }
    ),
)
define(
    "npu_gelu_backward(Tensor grad, Tensor self, *, str approximate='none') -> Tensor",
    like_self,
    lambda call, out: _C.launch("aclnnGeluBackwardV2", *call.arguments.values(), out),
)
for _name in ("npu_fast_gelu", "fast_gelu"):
    define(
        f"{_name}(Tensor self) -> Tensor",
        like_self,
        lambda call, out: _C.launch("aclnnFastGelu", call.self, out),
        Gradient(lambda c, grad: {"self": torch.ops.npu.npu_fast_gelu_backward(grad, c.self)}),
    )
define(
    "npu_fast_gelu_backward(Tensor grad, Tensor self) -> Tensor",
    like_self,
    lambda call, out: _C.launch("aclnnFastGeluBackward", call.grad, call.self, out),
)
define(
    "npu_clipped_swiglu(Tensor x, *, Tensor? group_index=None, int dim=-1, float alpha=1.702,"
    " float limit=7.0, float bias=1.0, bool interleaved=True) -> Tensor",
    lambda call: half_of(call.x, call.dim),
    lambda call, out: _C.launch("aclnnClippedSwiglu", *call.arguments.values(), out),
)
