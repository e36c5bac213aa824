"""The formula of `torch.optim.RMSprop`."""

import torch

from ._steps import Group, Params, State, check_not_negative, decayed, descend, variance
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedRMSprop"]


class NpuFusedRMSprop(NpuFusedOptimizerBase):
    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        numbers = {"lr": lr, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        check_not_negative(**numbers, momentum=momentum)
        super().__init__(params, numbers | {"momentum": momentum, "centered": centered})

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        grad = decayed(grad, param, group)
        deviation = variance(state, grad, group, start=0).sqrt().add_(group["eps"])
        descend(param, grad / deviation, state, group["momentum"], group["lr"])
