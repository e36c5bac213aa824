"""The formula of `torch.optim.Adam`."""

import torch

from ._steps import Group, Params, State, adam_terms, check_betas, check_not_negative, decayed
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedAdam"]


class NpuFusedAdam(NpuFusedOptimizerBase):
    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
    ) -> None:
        check_not_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        check_betas(betas)
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "amsgrad": amsgrad,
            },
        )

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        mean, denominator, size = adam_terms(state, decayed(grad, param, group), group)
        param.addcdiv_(mean, denominator, value=-size)
