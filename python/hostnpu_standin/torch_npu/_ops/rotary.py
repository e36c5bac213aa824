"""Rotary position embedding: x * r1 + R(x) * r2."""

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define

MODES = ("half", "interleave", "quarter", "interleave-half")  # In the order of their numbers.


def mode_of(call: Call) -> int:
    call.check_choice("rotary_mode", MODES)
    return MODES.index(call.rotary_mode)


def rotary_mul(call: Call, out: torch.Tensor) -> None:
    operands = call.self, call.r1, call.r2, mode_of(call)
    if call.rotate is None:
        _C.launch("aclnnRotaryPositionEmbedding", *operands, out)
    else:
        _C.launch("aclnnRotaryPositionEmbeddingV2", *operands, call.rotate, out)


def rotary_mul_backward(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    operands = call.grad, call.r1, call.r2, call.self, mode_of(call)
    _C.launch("aclnnRotaryPositionEmbeddingGrad", *operands, *results)


def rotary_mul_gradient(call: Call, grad: torch.Tensor) -> dict[str, torch.Tensor]:
    if call.rotate is not None:
        call.refuse("there is no backward when rotate is given")
    found = torch.ops.npu.npu_rotary_mul_backward(
        grad, call.self, call.r1, call.r2, call.rotary_mode
    )
    return dict(zip(("self", "r1", "r2"), found, strict=True))


define(
    "npu_rotary_mul(Tensor self, Tensor r1, Tensor r2, str rotary_mode='half', Tensor? rotate=None)"
    " -> Tensor",
    lambda call: call.self.new_empty(call.self.shape),
    rotary_mul,
    Gradient(rotary_mul_gradient),
)
define(
    "npu_rotary_mul_backward(Tensor grad, Tensor self, Tensor r1, Tensor r2,"
    " str rotary_mode='half') -> (Tensor, Tensor, Tensor)",
    lambda call: tuple(x.new_empty(x.shape) for x in (call.self, call.r1, call.r2)),
    rotary_mul_backward,
)
