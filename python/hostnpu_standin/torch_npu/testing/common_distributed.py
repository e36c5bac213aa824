"""For tests that need several devices."""

import functools
from typing import Any

import torch
import torch.distributed as dist

from .common_utils import Test, _Skip


class _NeedsDevices(_Skip):
    def __init__(self, count: int) -> None:
        self.count = count

    def _reason(self) -> str | None:
        if torch.npu.device_count() >= self.count:
            return None
        return f"The test needs {self.count} devices, and there are {torch.npu.device_count()}."


def skipIfUnsupportMultiNPU(npu_number_needed: int) -> _Skip:
    return _NeedsDevices(npu_number_needed)


def init_pg(
    backend: str = "hccl", world_size: int = 1, rank: int = 0, file_name: str = "file://"
) -> None:
    if backend not in ("hccl", "gloo"):
        raise RuntimeError(f"backend is {backend!r}; it accepts hccl or gloo")
    if backend == "hccl":
        if reason := _NeedsDevices(world_size)._reason():
            raise RuntimeError(reason)
        torch.npu.set_device(rank)
    dist.init_process_group(backend, f"file://{file_name}", world_size=world_size, rank=rank)


def with_comms(func: Test) -> Test:
    """For a method of a class with `world_size`, `rank`, `file_name` and `destroy_pg`."""

    @functools.wraps(func)
    def in_group(self: Any, *args: Any, **kwargs: Any) -> None:
        backend = "hccl" if torch.npu.device_count() >= self.world_size else "gloo"
        init_pg(backend, self.world_size, self.rank, self.file_name)
        torch.npu.manual_seed(0)
        func(self, *args, **kwargs)
        self.destroy_pg()

    return in_group
