"""What the suite needs to run on PyTorch releases before the newest. See csrc/torch/compat.h."""

import pytest
import torch

ROUNDS_DOUBLES_TWICE = torch.tensor(1 + 2**-11 + 2**-40, dtype=torch.float64).half().item() == 1

needs_device_profiles = pytest.mark.skipif(
    torch.__version__ < "2.12", reason="its profiler takes no events from an outside backend"
)


def to_8_bits(values, dtype):
    """Older releases make NaN of E4M3FN's overflow, where the newest saturates."""
    return (values.clamp(-448, 448) if dtype == torch.float8_e4m3fn else values).to(dtype)
