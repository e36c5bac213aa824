"""The vendor's optimisers. mmengine registers every optimiser class that it finds here."""

from collections.abc import Iterable
from typing import Any

import torch

__all__ = ["NpuFusedAdamW"]


class NpuFusedAdamW(torch.optim.AdamW):
    """PyTorch's fused AdamW, under the vendor's name and defaults."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, fused=True)
        # The fused operator ignores a scale, so a GradScaler has to unscale first.
        self._step_supports_amp_scaling = False
