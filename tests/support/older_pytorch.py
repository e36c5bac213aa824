"""What the suite needs to run on PyTorch releases before the newest. See csrc/torch/compat.h."""

import pytest
import torch
import torch.distributed as dist

ROUNDS_DOUBLES_TWICE = torch.tensor(1 + 2**-11 + 2**-40, dtype=torch.float64).half().item() == 1

needs_device_profiles = pytest.mark.skipif(
    torch.__version__ < "2.12", reason="its profiler takes no events from an outside backend"
)


def add_new_distributed_names():
    from torch.distributed import _functional_collectives as functional

    def gather_single(tensor, output, dst):
        dist.gather(tensor, None if output is None else list(output), dst)

    if not hasattr(dist, "all_gather_single"):
        dist.all_gather_single = dist.all_gather_into_tensor
        dist.reduce_scatter_single = dist.reduce_scatter_tensor
        functional.all_gather_single = functional.all_gather_tensor
        functional.reduce_scatter_single = functional.reduce_scatter_tensor
    if not hasattr(dist, "gather_single"):
        dist.gather_single = gather_single
    if not hasattr(dist, "set_timeout"):
        dist.set_timeout = dist.distributed_c10d._set_pg_timeout


def to_8_bits(values, dtype):
    """Older releases make NaN of E4M3FN's overflow, where the newest saturates."""
    return (values.clamp(-448, 448) if dtype == torch.float8_e4m3fn else values).to(dtype)
