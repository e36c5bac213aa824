"""AdamP (Heo et al., 2021): Adam, without the part of a step that only rescales a weight."""

import math

import torch

from ._steps import Group, Params, State, adam_terms, average
from .npu_fused_optim_base import NpuFusedOptimizerBase

__all__ = ["NpuFusedAdamP"]


class NpuFusedAdamP(NpuFusedOptimizerBase):
    _closure_has_grad = True

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        delta: float = 0.1,
        wd_ratio: float = 0.1,
        nesterov: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "delta": delta,
                "wd_ratio": wd_ratio,
                "nesterov": nesterov,
            },
        )

    def _update(self, param: torch.Tensor, grad: torch.Tensor, state: State, group: Group) -> None:
        mean, denominator, size = adam_terms(state, grad, group)
        if group["nesterov"]:
            mean = average(mean.clone(), grad, group["betas"][0])
        direction, decay = mean / denominator, group["weight_decay"]
        if (radial := _scale_free_rows(param, grad, group)) is not None:
            rows = direction.reshape(radial.shape)
            direction = (rows - radial * (radial * rows).sum(1, keepdim=True)).view(param.shape)
            decay *= group["wd_ratio"]
        if group["weight_decay"] > 0:
            param.mul_(1 - group["lr"] * decay)
        param.add_(direction, alpha=-size)


def _scale_free_rows(param: torch.Tensor, grad: torch.Tensor, group: Group) -> torch.Tensor | None:
    """The weight as unit rows, by channel or as one, if the gradient is nearly normal to them."""
    for count in (len(param), 1) if param.dim() > 1 else ():
        weights, slopes = (
            rows / (rows.norm(dim=1, keepdim=True) + group["eps"])
            for rows in (param.reshape(count, -1), grad.reshape(count, -1))
        )
        if (weights * slopes).sum(1).abs().max() < group["delta"] / math.sqrt(weights.shape[1]):
            return weights
    return None
