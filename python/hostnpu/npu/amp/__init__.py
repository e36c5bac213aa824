"""Mixed precision with torch_npu's signatures. The casting policy is registered in C++."""

from hostnpu.npu.amp import common as common
from hostnpu.npu.amp.autocast_mode import autocast, custom_bwd, custom_fwd
from hostnpu.npu.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]
