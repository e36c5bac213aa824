"""Helpers that files and scripts refer to by name."""

from hostnpu.npu.utils import get_cann_version

from . import collect_env as collect_env
from . import storage as storage
from .combine_tensors import get_part_combined_tensor, is_combined_tensor_valid, npu_combine_tensors
from .flops_count import FlopsCounter

__all__ = [
    "FlopsCounter",
    "get_cann_version",
    "get_part_combined_tensor",
    "is_combined_tensor_valid",
    "npu_combine_tensors",
]
