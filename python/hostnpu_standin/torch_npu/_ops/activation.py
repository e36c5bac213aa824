"""Gated activations: one half of an axis gates the other."""

import torch
from torch.nn import functional

from .call import FLOATS, Call
from .registry import Gradient, define, define_composite


def check_halves(call: Call) -> None:
    call.check_dtype(FLOATS, "self")
    shape = list(call.self.shape)
    if not -len(shape) <= call.dim < len(shape):
        call.refuse(f"dim is {call.dim}, which is not an axis of shape {shape}")
    if shape[call.dim] % 2:
        call.refuse(f"axis {call.dim} of shape {shape} must have an even length")


def check_swiglu_backward(call: Call) -> None:
    check_halves(call)
    call.check_shape("grad_output", halved_shape(call))


def check_geglu(call: Call) -> None:
    check_halves(call)
    call.check_choice("approximate", (0, 1))


def halved_shape(call: Call) -> list[int]:
    shape = list(call.self.shape)
    shape[call.dim] //= 2
    return shape


def halves(call: Call) -> tuple[torch.Tensor, ...]:
    return call.self.float().tensor_split(2, call.dim)


def swiglu(call: Call) -> torch.Tensor:
    out = call.self.new_empty(halved_shape(call))
    torch.ops.hostnpu.swi_glu(call.self, call.dim, out)
    return out


def swiglu_backward(call: Call) -> torch.Tensor:
    gate, value = halves(call)
    grad = call.grad_output.float()
    parts = torch.ops.aten.silu_backward(grad * value, gate), grad * functional.silu(gate)
    return torch.cat(parts, call.dim).to(call.self.dtype)


def swiglu_gradient(call: Call, grad: torch.Tensor) -> dict[str, torch.Tensor]:
    return {"self": torch.ops.npu.npu_swiglu_backward(grad, call.self, call.dim)}


def geglu(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    left, right = halves(call)
    gate, value = (left, right) if call.activate_left else (right, left)
    activated = functional.gelu(gate, approximate="tanh" if call.approximate else "none")
    return (value * activated).to(call.self.dtype), activated.detach().to(call.self.dtype)


define(
    "npu_swiglu(Tensor self, int dim=-1) -> Tensor",
    check_halves,
    swiglu,
    shapes=lambda call: call.self.new_empty(halved_shape(call)),
    gradient=Gradient(swiglu_gradient),
)
define(
    "npu_swiglu_backward(Tensor grad_output, Tensor self, int dim=-1) -> Tensor",
    check_swiglu_backward,
    swiglu_backward,
    shapes=lambda call: torch.empty_like(call.self),
)
define_composite(
    "npu_geglu(Tensor self, int dim=-1, int approximate=1, bool activate_left=False)"
    " -> (Tensor, Tensor)",
    check_geglu,
    geglu,
)
