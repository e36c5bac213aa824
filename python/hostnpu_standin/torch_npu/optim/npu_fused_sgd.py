"""The formula of `torch.optim.SGD`."""

import torch
from torch.optim.optimizer import required

from ._steps import Group, Params, State, check, check_not_negative, decayed
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedSGD"]


class NpuFusedSGD(NpuFusedOptimizerBase):
    def __init__(
        self,
        params: Params,
        lr: float = required,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        check_not_negative(lr=lr, momentum=momentum, weight_decay=weight_decay)
        can_look_ahead = momentum > 0 and dampening == 0
        check(
            can_look_ahead or not nesterov,
            "nesterov",
            nesterov,
            "False without a momentum or with dampening",
        )
        super().__init__(
            params,
            {
                "lr": lr,
                "momentum": momentum,
                "dampening": dampening,
                "weight_decay": weight_decay,
                "nesterov": nesterov,
            },
        )

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        grad = decayed(grad, param, group)
        if momentum := group["momentum"]:
            if (velocity := state.get("momentum_buffer")) is None:
                velocity = state["momentum_buffer"] = grad.clone()
            else:
                velocity.mul_(momentum).add_(grad, alpha=1 - group["dampening"])
            grad = grad.add(velocity, alpha=momentum) if group["nesterov"] else velocity
        param.add_(grad, alpha=-group["lr"])
