"""Rotary position embedding: x * r1 + turn(x) * r2."""

import torch

from .call import FLOATS, Call, chip_family
from .registry import Gradient, define

MODES = ("half", "interleave")  # In the order of aclnnRotaryPositionEmbedding's numbers.
WIDTH_LIMIT = 896


def check_rotary(call: Call) -> None:
    call.check_dtype(FLOATS, "self", "r1", "r2")
    call.check_rank((3, 4), "self", "r1", "r2")
    if call.rotary_mode not in MODES and chip_family() == "950":
        call.lack(f"rotary_mode {call.rotary_mode!r}; it has {MODES}")
    call.check_choice("rotary_mode", MODES)
    width = call.self.shape[-1]
    if width % 2 or width >= WIDTH_LIMIT:
        call.refuse(f"the last axis has length {width}; it must be even and under {WIDTH_LIMIT}")
    for name, table in call.tensors("r1", "r2"):
        call.check_broadcast(name, call.self.shape)
        call.check_shape(name, [*table.shape[:-1], width])


def check_forward(call: Call) -> None:
    check_rotary(call)
    call.check_dtype(FLOATS, "rotate")
    call.check_shape("rotate", [call.self.shape[-1]] * 2)


def check_backward(call: Call) -> None:
    check_rotary(call)
    call.check_shape("grad", call.self.shape)


def turn(x: torch.Tensor, mode: str) -> torch.Tensor:
    """Maps each pair (a, b) to (-b, a). Its transpose is its negative."""
    axis = -2 if mode == "half" else -1
    a, b = x.unflatten(-1, (2, -1) if mode == "half" else (-1, 2)).unbind(axis)
    return torch.stack((-b, a), axis).flatten(-2)


def operands(call: Call) -> list[torch.Tensor]:
    """The tables are rounded to the input's dtype before the arithmetic, as on the chip."""
    return [tensor.to(call.self.dtype).float() for tensor in (call.self, call.r1, call.r2)]


def rotary_mul(call: Call) -> torch.Tensor:
    if call.rotate is not None:
        x, cos, sin = operands(call)
        return (x * cos + x @ call.rotate.float() * sin).to(call.self.dtype)
    out = call.self.new_empty(call.self.shape)
    mode = MODES.index(call.rotary_mode)
    torch.ops.hostnpu.rotary_position_embedding(call.self, call.r1, call.r2, mode, out)
    return out


def rotary_mul_backward(call: Call) -> tuple[torch.Tensor, ...]:
    x, cos, sin = operands(call)
    grad = call.grad.float()
    return (
        (grad * cos - turn(grad * sin, call.rotary_mode)).to(call.self.dtype),
        (grad * x).sum_to_size(cos.shape).to(call.r1.dtype),
        (grad * turn(x, call.rotary_mode)).sum_to_size(sin.shape).to(call.r2.dtype),
    )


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
    check_forward,
    rotary_mul,
    shapes=lambda call: torch.empty_like(call.self),
    gradient=Gradient(rotary_mul_gradient),
)
define(
    "npu_rotary_mul_backward(Tensor grad, Tensor self, Tensor r1, Tensor r2,"
    " str rotary_mode='half') -> (Tensor, Tensor, Tensor)",
    check_backward,
    rotary_mul_backward,
    shapes=lambda call: tuple(map(torch.empty_like, (call.self, call.r1, call.r2))),
)
