"""The formula of `torch.optim.Adadelta`."""

import torch

from ._steps import (
    Group,
    Params,
    State,
    average_square,
    check,
    check_not_negative,
    count_step,
    decayed,
    slot,
)
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedAdadelta"]


class NpuFusedAdadelta(NpuFusedOptimizerBase):
    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
    ) -> None:
        check_not_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        check(0 <= rho <= 1, "rho", rho, "from 0 to 1")
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay})

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        count_step(state)
        grad, rho, eps = decayed(grad, param, group), group["rho"], group["eps"]
        squares = average_square(slot(state, "square_avg", param), grad, rho)
        changes = slot(state, "acc_delta", param)
        change = (changes + eps).sqrt() / (squares + eps).sqrt() * grad
        average_square(changes, change, rho)
        param.add_(change, alpha=-group["lr"])
