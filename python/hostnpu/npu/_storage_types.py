"""The legacy storage types, such as `torch.npu.FloatStorage`."""

from typing import NoReturn

import torch
from torch.storage import _LegacyStorage, _LegacyStorageMeta

from hostnpu.npu import _tensor_types


class _Storage(_LegacyStorage):
    @classmethod
    def from_buffer(cls, *args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError("from_buffer is not available for NPU storage")


def _define(name: str, dtype: torch.dtype) -> type:
    # PyTorch reads the device from the last part of the module's name.
    namespace = {"dtype": dtype, "_dtype": dtype, "__module__": "torch_npu.npu"}
    return _LegacyStorageMeta(name, (_Storage,), namespace)


_DTYPES = {
    name.replace("Tensor", "Storage"): getattr(_tensor_types, name).dtype
    for name in _tensor_types.__all__
}
TYPES = {name: _define(name, dtype) for name, dtype in _DTYPES.items()}
torch._storage_classes.update(TYPES.values())
