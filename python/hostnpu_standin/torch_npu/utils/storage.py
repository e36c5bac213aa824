"""The function that older checkpoints name."""

from hostnpu._checkpoints import rebuild_npu_tensor as _rebuild_npu_tensor

__all__ = ["_rebuild_npu_tensor"]
