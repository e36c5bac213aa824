"""LAMB (You et al., 2020), without bias correction and with weight norms cut off at 10."""

import math

import torch

from ._steps import (
    Group,
    Params,
    State,
    card_refuses,
    check_betas,
    check_not_negative,
    count_step,
    decayed,
    moments,
)
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedLamb"]


class NpuFusedLamb(NpuFusedOptimizerBase):
    _closure_has_grad = True

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 0,
        adam: bool = False,
        use_global_grad_norm: bool = False,
    ) -> None:
        check_not_negative(lr=lr, eps=eps)
        check_betas(betas)
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        )
        self.adam = adam
        self.use_global_grad_norm = use_global_grad_norm

    def _before_step(self) -> None:
        self._divisor = 1.0
        if self.use_global_grad_norm:
            card_refuses(
                "On a card, NpuFusedLamb fails with use_global_grad_norm=True. Call "
                "clip_grad_norm_fused_(1) before each step instead.",
                AttributeError,
            )
            self._divisor = max(1.0, self.clip_grad_norm_fused_(math.inf).item())

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        count_step(state)
        mean, square = moments(state, grad / self._divisor, group["betas"])
        direction = decayed(mean / square.sqrt().add_(group["eps"]), param, group)
        if not self.adam:
            weight, length = param.norm().clamp(max=10), direction.norm()
            if weight != 0 and length != 0:
                direction *= weight / length
        param.add_(direction, alpha=-group["lr"])
