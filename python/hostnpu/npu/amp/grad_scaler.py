"""Loss scaling, which on some chips has to read the overflow flag."""

import inspect
from typing import Any

import torch

from hostnpu import _C
from hostnpu.npu import utils


class _WithoutDouble(torch.overrides.TorchFunctionMode):
    """PyTorch inverts the scale through `.double()`, which would be reported to the user."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0] if func is torch.Tensor.double else func(*args, **kwargs or {})


class GradScaler(torch.amp.GradScaler):
    """After an overflow, it skips every step until `update`, unless `dynamic` is false."""

    get_npu_overflow_flag = staticmethod(utils.get_npu_overflow_flag)
    clear_npu_overflow_flag = staticmethod(utils.clear_npu_overflow_flag)

    def __init__(
        self,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        dynamic: bool = True,
        enabled: bool = True,
    ) -> None:
        super().__init__("npu", init_scale, growth_factor, backoff_factor, growth_interval, enabled)
        self._dynamic = dynamic
        self._has_overflow = False
        self._has_scaled = False

    def scale(self, outputs: Any) -> Any:
        if self._reads_flag() and not self._has_scaled:
            self.clear_npu_overflow_flag()
        self._has_scaled = True
        return super().scale(outputs)

    def _reads_flag(self) -> bool:
        return bool(self._enabled and self._dynamic and not utils.is_support_inf_nan())

    def unscale_(self, optimizer: torch.optim.Optimizer) -> None:
        with _WithoutDouble():
            super().unscale_(optimizer)
        if not self._enabled or not self._dynamic:
            return
        found = self._per_optimizer_states[id(optimizer)]["found_inf_per_device"].values()
        self._has_overflow |= any(each.item() for each in found)
        if self._reads_flag():
            # Saturated gradients are finite, so other ranks cannot see it in their sum.
            flag = torch.tensor(float(self._has_overflow or self.get_npu_overflow_flag())).npu()
            if torch.distributed.is_initialized():
                torch.distributed.all_reduce(flag)
            self._has_overflow = bool(flag)
        for each in found if self._has_overflow else ():
            each.fill_(1)

    def _unscale_grads_(
        self, optimizer: Any, inv_scale: torch.Tensor, found_inf: torch.Tensor, allow_fp16: bool
    ) -> Any:
        allow_fp16 = allow_fp16 or hasattr(optimizer, "is_fused_optimizer")
        return super()._unscale_grads_(optimizer, inv_scale, found_inf, allow_fp16)

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        scales_itself = self._enabled and getattr(optimizer, "_step_supports_amp_scaling", False)
        if not scales_itself or "grad_scaler" in inspect.signature(optimizer.step).parameters:
            return super().step(optimizer, *args, **kwargs)
        if not _C.tolerate(
            "torch.npu.amp.GradScaler passes grad_scaler= to the step of a fused optimiser, which "
            "is a TypeError on a card. Leave out fused=True."
        ):
            return optimizer.step(*args, **kwargs, grad_scaler=self)
        optimizer._step_supports_amp_scaling = False
        try:
            return super().step(optimizer, *args, **kwargs)
        finally:
            optimizer._step_supports_amp_scaling = True

    def _maybe_opt_step(self, optimizer: Any, _state: Any, *args: Any, **kwargs: Any) -> Any:
        return None if self._has_overflow else optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | torch.Tensor | None = None) -> None:
        if self._enabled and not self._dynamic and new_scale is None:
            new_scale = self._scale
        super().update(new_scale)
        self._has_overflow = self._has_scaled = False

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"dynamic": self._dynamic} if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A CUDA scaler's state has no key `dynamic`, and is a KeyError as on a card."""
        dynamic = state_dict["dynamic"] if self._enabled and state_dict else self._dynamic
        super().load_state_dict(state_dict)
        self._dynamic = dynamic
