"""What libraries take from the vendor's extension module."""

import torch as _torch

from hostnpu import _C

from . import _distributed_c10d as _distributed_c10d

_NPUTaskGroupHandle = _C.TaskGroupHandle
_weak_ref_tensor = _C.weak_alias
_storage_Use_Count = _torch._C._storage_Use_Count
