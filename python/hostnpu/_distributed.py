"""Makes `hccl` the backend of `torch.distributed` for npu tensors."""

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from hostnpu import _C, dry


def register() -> None:
    dist.is_hccl_available = is_hccl_available
    if is_hccl_available():
        dist.Backend.register_backend("hccl", _create, extended_api=True, devices=["npu"])
        torch._C._distributed_c10d.Backend.get_hccl_comm_name = property(_name_getter)


def is_hccl_available() -> bool:
    """Whether `init_process_group("hccl")` can work, for which PyTorch must have Gloo."""
    return bool(dist.is_available() and dist.is_gloo_available())


def _create(
    group: "dist.distributed_c10d._DistributedBackendOptions", _tuning: object
) -> "dist.distributed_c10d.C10DBackend":
    global_ranks = group.global_ranks_in_group or list(range(group.group_size))
    if dry.plays_lone_rank():
        return _C.lone_hccl_backend(group.group_rank, global_ranks, group.timeout)
    gloo = dist.ProcessGroupGloo(group.store, group.group_rank, group.group_size, group.timeout)
    return _C.hccl_backend(gloo, global_ranks, group.timeout)


def _name_getter(backend: Any) -> Callable[..., str]:
    """Python sees our backend as the base class of all, and the others must not have the method."""
    if backend.name() != "hccl":
        raise AttributeError("get_hccl_comm_name")

    def get_hccl_comm_name(rank: int, init_comm: bool = True) -> str:
        device = torch.device("npu")
        for group, name in dist.distributed_c10d._world.pg_names.items():
            if device in group._device_types and group._get_backend(device) is backend:
                return f"group_name_{name}"
        raise RuntimeError("The process group of this backend has been destroyed")

    return get_hccl_comm_name
