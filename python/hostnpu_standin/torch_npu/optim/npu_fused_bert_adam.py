"""BERT's Adam: no bias correction, and its own clipping and schedule."""

import math
from collections.abc import Callable

import torch
from torch.optim.optimizer import required

from ._steps import (
    Group,
    Params,
    State,
    card_refuses,
    check,
    check_betas,
    check_not_negative,
    clip,
    decayed,
    moments,
)
from .npu_fused_optim_base import NpuFusedOptimizerBase, with_grad

__all__ = ["NpuFusedBertAdam"]

# The share of the learning rate, from the share of all steps that are done and that of the warm-up.
_AFTER_WARMUP: dict[str, Callable[[float, float], float]] = {
    "warmup_constant": lambda progress, warmup: 1.0,
    "warmup_cosine": lambda progress, warmup: (1 + math.cos(math.pi * progress)) / 2,
    "warmup_linear": lambda progress, warmup: max((1 - progress) / (1 - warmup), 0),
    "warmup_poly": lambda progress, warmup: math.sqrt(1 - progress),
}


class NpuFusedBertAdam(NpuFusedOptimizerBase):
    def __init__(
        self,
        params: Params,
        lr: float = required,
        warmup: float = -1,
        t_total: int = -1,
        schedule: str = "warmup_linear",
        b1: float = 0.9,
        b2: float = 0.999,
        e: float = 1e-6,
        weight_decay: float = 0.01,
        max_grad_norm: float = 1.0,
    ) -> None:
        check_not_negative(lr=lr, e=e)
        check_betas((b1, b2))
        check(warmup == -1 or 0 <= warmup < 1, "warmup", warmup, "-1, or from 0 to under 1")
        check(schedule in _AFTER_WARMUP, "schedule", schedule, " or ".join(_AFTER_WARMUP))
        super().__init__(
            params,
            {
                "lr": lr,
                "schedule": schedule,
                "warmup": warmup,
                "t_total": t_total,
                "b1": b1,
                "b2": b2,
                "e": e,
                "weight_decay": weight_decay,
                "max_grad_norm": max_grad_norm,
            },
        )
        self.max_grad_norm = max_grad_norm
        # As on a card, the state's `step` stays as it was, so a resumed run warms up again.
        self._steps_taken = 0

    def _before_step(self) -> None:
        """Clips each group's gradients of each dtype by themselves."""
        self._steps_taken += 1
        for group in self.param_groups if self.max_grad_norm > 0 else ():
            grads = [param.grad for param in with_grad([group])]
            for dtype in dict.fromkeys(grad.dtype for grad in grads):
                clip([grad for grad in grads if grad.dtype == dtype], self.max_grad_norm)

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        step = state.setdefault("step", 0) + self._steps_taken - 1
        mean, square = moments(state, grad, (group["b1"], group["b2"]))
        direction = mean / square.sqrt().add_(group["e"])
        if group["weight_decay"] > 0:
            direction = decayed(direction, param, group)
        param.add_(direction, alpha=-group["lr"] * _share_of_rate(step, group))


def _share_of_rate(step: int, group: Group) -> float:
    if group["t_total"] == -1:
        return 1.0
    progress, warmup = step / group["t_total"], group["warmup"]
    if progress < warmup:
        return progress / warmup
    if group["schedule"] == "warmup_cosine":
        card_refuses(
            "On a card, NpuFusedBertAdam fails with warmup_cosine once the warm-up is over. Use "
            "another schedule.",
            TypeError,
        )
    return _AFTER_WARMUP[group["schedule"]](progress, warmup)
