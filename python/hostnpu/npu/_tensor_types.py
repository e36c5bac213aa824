"""The legacy tensor types, such as `torch.npu.FloatTensor`."""

from typing import Any

import torch

from hostnpu.npu._state import Device, use_device

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
]


class _TensorType(type):
    """Calling the class makes a plain tensor, and `isinstance` looks at dtype and device."""

    dtype: torch.dtype
    layout = torch.strided
    is_cuda = False
    is_npu = True
    is_sparse = False

    def __call__(cls, *args: Any, device: Device = None, **kwargs: Any) -> torch.Tensor:
        like = torch.empty(0, dtype=cls.dtype, device=torch.device("npu", use_device(device)))
        return like.new(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch.Tensor) and instance.type() == cls.__name__


def _define(name: str, dtype: torch.dtype) -> _TensorType:
    # Tensor.type(cls) finds the device in the class's own name, so that has to be the full one.
    namespace = {"dtype": dtype, "__module__": "torch.npu", "__qualname__": name}
    return _TensorType(f"torch.npu.{name}", (), namespace)


BFloat16Tensor = _define("BFloat16Tensor", torch.bfloat16)
BoolTensor = _define("BoolTensor", torch.bool)
ByteTensor = _define("ByteTensor", torch.uint8)
CharTensor = _define("CharTensor", torch.int8)
DoubleTensor = _define("DoubleTensor", torch.float64)
FloatTensor = _define("FloatTensor", torch.float32)
HalfTensor = _define("HalfTensor", torch.float16)
IntTensor = _define("IntTensor", torch.int32)
LongTensor = _define("LongTensor", torch.int64)
ShortTensor = _define("ShortTensor", torch.int16)
