"""torch_npu's ways to ask for PyTorch's deterministic algorithms."""

import operator
import warnings
from typing import Any

import torch

from hostnpu import _C
from hostnpu.npu._toolkit import CANN_VERSION

__all__ = [
    "disable_deterministic_with_backward",
    "enable_deterministic_with_backward",
    "set_deterministic_level",
]


class _Border(torch.autograd.Function):
    """One end of a deterministic region. The backward pass crosses it in the other direction."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, enters: bool) -> torch.Tensor:
        ctx.enters = enters
        torch.use_deterministic_algorithms(enters)
        return tensor

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        torch.use_deterministic_algorithms(not ctx.enters)
        return gradient, None


def enable_deterministic_with_backward(tensor: torch.Tensor) -> torch.Tensor:
    return _Border.apply(tensor, True)


def disable_deterministic_with_backward(tensor: torch.Tensor) -> torch.Tensor:
    return _Border.apply(tensor, False)


def set_deterministic_level(level: int) -> None:
    """Levels 1 and 2 both switch deterministic algorithms on: our kernels have only one order."""
    if operator.index(level) not in range(3):
        raise RuntimeError(
            f"level is {level}; it accepts 0, 1 or 2. Level 3 needs a later CANN release than "
            f"{CANN_VERSION}.{_C.error_line(3)}"
        )
    if bool(level) != torch.are_deterministic_algorithms_enabled():
        warnings.warn(
            f"Level {level} also sets torch.use_deterministic_algorithms({bool(level)}).",
            stacklevel=2,
        )
        torch.use_deterministic_algorithms(bool(level))
