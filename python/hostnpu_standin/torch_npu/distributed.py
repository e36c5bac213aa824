"""What programs ask torch_npu before they choose a backend."""

from torch.distributed import is_available

from hostnpu._distributed import is_hccl_available

__all__ = ["is_available", "is_hccl_available"]
