"""RMSprop as TensorFlow has it: the mean square starts at 1, and eps is under the root."""

import torch

from ._steps import Group, Params, State, check_not_negative, decayed, descend, variance
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedRMSpropTF"]


class NpuFusedRMSpropTF(NpuFusedOptimizerBase):
    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.9,
        eps: float = 1e-10,
        weight_decay: float = 0,
        momentum: float = 0.0,
        centered: bool = False,
        decoupled_decay: bool = False,
        lr_in_momentum: bool = True,
    ) -> None:
        numbers = {"lr": lr, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        check_not_negative(**numbers, momentum=momentum)
        choices = {
            "centered": centered,
            "decoupled_decay": decoupled_decay,
            "lr_in_momentum": lr_in_momentum,
        }
        super().__init__(params, numbers | {"momentum": momentum} | choices)

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        if group["decoupled_decay"]:
            param.mul_(1 - group["weight_decay"])  # Without the learning rate, unlike AdamW.
        else:
            grad = decayed(grad, param, group)
        direction = grad / (variance(state, grad, group, start=1) + group["eps"]).sqrt_()
        if group["lr_in_momentum"]:
            descend(param, direction.mul_(group["lr"]), state, group["momentum"], 1)
        else:
            descend(param, direction, state, group["momentum"], group["lr"])
