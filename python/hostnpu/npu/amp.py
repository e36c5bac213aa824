"""Mixed precision with torch_npu's signatures. The casting policy is registered in C++."""

import functools
from typing import Any

import torch

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

custom_fwd = functools.partial(torch.amp.custom_fwd, device_type="npu")
custom_bwd = functools.partial(torch.amp.custom_bwd, device_type="npu")


class autocast(torch.autocast):
    def __init__(
        self, enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True
    ) -> None:
        super().__init__("npu", dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


class _WithoutDouble(torch.overrides.TorchFunctionMode):
    """PyTorch inverts the scale through `.double()`, which would be reported to the user."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0] if func is torch.Tensor.double else func(*args, **kwargs or {})


class GradScaler(torch.amp.GradScaler):
    """With `dynamic=False` the scale stays as it is; steps that overflow are still skipped."""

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

    def unscale_(self, optimizer: torch.optim.Optimizer) -> None:
        with _WithoutDouble():
            super().unscale_(optimizer)

    def update(self, new_scale: float | torch.Tensor | None = None) -> None:
        if self._enabled and not self._dynamic and new_scale is None:
            new_scale = self._scale
        super().update(new_scale)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"dynamic": self._dynamic} if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A CUDA scaler's state has no key `dynamic`, and is a KeyError as on a card."""
        dynamic = state_dict["dynamic"] if self._enabled and state_dict else self._dynamic
        super().load_state_dict(state_dict)
        self._dynamic = dynamic
