"""What the fused optimisers share: one buffer for the weights of a dtype, and one for gradients.

A card computes on those buffers, and never looks at `.grad` again. We compute weight by weight,
so that a program which breaks that link can get PyTorch's answer, with a finding.
"""

from collections.abc import Callable
from typing import Any

import torch

from ..utils.combine_tensors import npu_combine_tensors
from ._steps import Group, Params, State, card_refuses, clip

__all__ = ["NpuFusedOptimizerBase"]

_DTYPES = (torch.float32, torch.float16)

Buffers = list[torch.Tensor | None]


class NpuFusedOptimizerBase(torch.optim.Optimizer):
    is_fused_optimizer = True

    # On the class, since a copy of an optimiser has only its groups and its state.
    _buffers: tuple[Buffers, Buffers] = ([None, None], [None, None])
    _addresses: tuple[tuple[int, int], ...] = ()
    _has_stepped = False
    _closure_has_grad = False

    def __init__(self, params: Params, default: dict[str, Any]) -> None:
        super().__init__(params, default)

    def get_combined_params(self) -> Buffers:
        """For float32 and float16, a buffer or None. The first step with gradients makes them."""
        return self._buffers[0]

    def get_combined_grads(self) -> Buffers:
        return self._buffers[1]

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else self._evaluate(closure)
        self._combine()
        self._before_step()
        for group in self.param_groups:
            for param in with_grad([group]):
                self._update(param, param.grad, self.state[param], group)
        self._has_stepped = True
        return loss

    @torch.no_grad()
    def zero_grad(self, set_to_none: bool = False) -> None:
        if set_to_none:
            card_refuses("set_to_none is not supported in a card's fused optimisers.", ValueError)
        elif not self._addresses:
            self._combine()
        super().zero_grad(set_to_none)

    @torch.no_grad()
    def clip_grad_norm_fused_(self, max_norm: float, norm_type: float = 2) -> torch.Tensor:
        self._combine()
        return clip([x.grad for x in with_grad(self.param_groups)], max_norm, float(norm_type))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._has_stepped and state_dict["state"]:
            card_refuses(
                f"On a card, {type(self).__name__} ignores a state that is loaded after its first "
                "step. Load it into a new optimiser."
            )
        super().load_state_dict(state_dict)

    def _before_step(self) -> None:
        """For what needs all the gradients."""

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        raise NotImplementedError(f"{type(self).__name__} is only the base of the fused optimisers")

    def _evaluate(self, closure: Callable[[], Any]) -> Any:
        if not self._closure_has_grad:
            try:
                return closure()
            except RuntimeError as error:
                if "does not require grad" not in str(error):
                    raise
            card_refuses(
                f"On a card, {type(self).__name__} calls its closure under no_grad, so a backward "
                "pass fails there. Decorate the closure with torch.enable_grad()."
            )
            self._closure_has_grad = True
        with torch.enable_grad():
            return closure()

    def _combine(self) -> None:
        params = with_grad(self.param_groups)
        if any(param.grad.is_sparse for param in params):
            raise RuntimeError(f"{type(self).__name__} does not support sparse gradients")
        if _addresses(params) == self._addresses:
            return
        if self._addresses:
            card_refuses(
                f"On a card, {type(self).__name__} keeps to the weights and gradients of its first "
                "step, but some have been replaced or added since. Clear gradients with "
                "optimizer.zero_grad(), not with model.zero_grad()."
            )
        device = next((param.device for param in params if param.is_npu), None)
        fitting = [param for param in params if self._fits(param, device)]
        by_dtype = [[param for param in fitting if param.dtype == dtype] for dtype in _DTYPES]
        self._buffers = (
            [npu_combine_tensors(each) for each in by_dtype],
            [npu_combine_tensors([param.grad for param in each]) for each in by_dtype],
        )
        self._addresses = _addresses(params)

    def _fits(self, param: torch.Tensor, device: torch.device | None) -> bool:
        start = f"On a card, the parameters of {type(self).__name__} must be"
        if param.dtype not in _DTYPES:
            card_refuses(f"{start} either float32 or float16, but one is {param.dtype}.", TypeError)
        elif param.device != device:
            card_refuses(f"{start} on one NPU, but one is on {param.device}.")
        elif not (param.is_contiguous() and param.grad.is_contiguous()):
            card_refuses(f"{start} contiguous, and so must their gradients.")
        else:
            return True
        return False


def with_grad(groups: list[Group]) -> list[torch.Tensor]:
    return [param for group in groups for param in group["params"] if param.grad is not None]


def _addresses(params: list[torch.Tensor]) -> tuple[tuple[int, int], ...]:
    return tuple((param.data_ptr(), param.grad.data_ptr()) for param in params)
