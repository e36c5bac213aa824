"""The formula of `torch.optim.AdamW`."""

import torch

from ._steps import Group, Params, State, adam_terms
from .npu_fused_adam import NpuFusedAdam

__all__ = ["NpuFusedAdamW"]


class NpuFusedAdamW(NpuFusedAdam):
    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad)

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        mean, denominator, size = adam_terms(state, grad, group)
        param.mul_(1 - group["lr"] * group["weight_decay"]).addcdiv_(mean, denominator, value=-size)
