"""What triton-ascend adds to Triton: a driver, and operations on parts of a block."""

import operator
import sys
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any

import triton.backends
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.runtime.interpreter import TensorHandle

# Libraries size their grids by these, and the interpreter runs one program after the other.
_CORES = {"num_aicore": 2, "num_vectorcore": 4}


def _npu() -> Any:
    import torch

    return torch.npu


class Driver:
    utils = SimpleNamespace(get_device_properties=lambda device: dict(_CORES))

    @staticmethod
    def is_active() -> bool:
        return True

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("npu", _npu().get_device_name(), 0)

    def get_current_device(self) -> int:
        return int(_npu().current_device())

    def get_active_torch_device(self) -> Any:
        return _npu().current_stream().device

    def get_device_interface(self) -> Any:
        return _npu()

    def get_benchmarker(self) -> Callable[..., Any]:
        """Times here say nothing of a card's, so every configuration ties and the first wins."""
        return lambda kernel, quantiles=None, **_: [0.0] * len(quantiles) if quantiles else 0.0


class NoCompiler:
    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return False


def _integer(value: Any) -> int:
    return int(value.handle.data.item()) if isinstance(value, tl.tensor) else operator.index(value)


def _part(x: tl.tensor, *ranges: Sequence[Any]) -> tuple[slice, ...]:
    slices = []
    for length, *entries in zip(x.handle.data.shape, *ranges, strict=True):
        offset, size, stride = map(_integer, entries)
        last = offset + (size - 1) * stride
        if offset < 0 or size < 1 or stride < 1 or last >= length:
            raise IndexError(f"elements {offset} to {last} are outside an axis of {length}")
        slices.append(slice(offset, last + 1, stride))
    return tuple(slices)


def _block(data: Any, dtype: tl.dtype) -> tl.tensor:
    return tl.tensor(TensorHandle(data, dtype), tl.block_type(dtype, list(data.shape)))


def extract_slice(x: tl.tensor, offsets: Any, sizes: Any, strides: Any) -> tl.tensor:
    return _block(x.handle.data[_part(x, offsets, sizes, strides)].copy(), x.dtype)


def insert_slice(
    x: tl.tensor, part: tl.tensor, offsets: Any, sizes: Any, strides: Any
) -> tl.tensor:
    if part.dtype != x.dtype:
        raise TypeError(f"the part is {part.dtype}, but the block is {x.dtype}")
    data = x.handle.data.copy()
    data[_part(x, offsets, sizes, strides)] = part.handle.data
    return _block(data, x.dtype)


def get_element(x: tl.tensor, indices: Any) -> tl.tensor:
    ones = [1] * len(indices)
    element = x.handle.data[_part(x, indices, ones, ones)].reshape(1)
    return tl.tensor(TensorHandle(element, x.dtype), x.dtype)


def _add_module(parent: ModuleType, name: str) -> ModuleType:
    module = ModuleType(f"{parent.__name__}.{name}")
    module.__path__ = []
    sys.modules[module.__name__] = module
    setattr(parent, name, module)
    return module


def install() -> None:
    for name, backend in list(triton.backends.backends.items()):
        if backend.driver.is_active():  # There may be only one.
            del triton.backends.backends[name]
    triton.backends.backends["ascend"] = triton.backends.Backend(NoCompiler, Driver)
    extension = _add_module(_add_module(tl.extra, "cann"), "extension")
    for function in (extract_slice, insert_slice, get_element):
        setattr(extension, function.__name__, function)
