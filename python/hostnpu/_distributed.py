"""Makes `hccl` the backend of `torch.distributed` for npu tensors."""

import torch.distributed as dist

from hostnpu import _C


def register() -> None:
    dist.is_hccl_available = is_hccl_available
    if is_hccl_available():
        dist.Backend.register_backend("hccl", _create, extended_api=True, devices=["npu"])


def is_hccl_available() -> bool:
    """Whether `init_process_group("hccl")` can work, for which PyTorch must have Gloo."""
    return bool(dist.is_available() and dist.is_gloo_available())


def _create(
    group: "dist.distributed_c10d._DistributedBackendOptions", _tuning: object
) -> "dist.distributed_c10d.C10DBackend":
    gloo = dist.ProcessGroupGloo(group.store, group.group_rank, group.group_size, group.timeout)
    global_ranks = group.global_ranks_in_group or list(range(group.group_size))
    return _C.hccl_backend(gloo, global_ranks, group.timeout)
