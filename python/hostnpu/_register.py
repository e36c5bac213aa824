"""All that loading the backend changes in PyTorch's Python side."""

import atexit
import contextlib
import enum
import functools
import sys

import torch
import torch._tensor_str
from torch.utils.dlpack import DLDeviceType

from hostnpu import _C, _checkpoints, _compile, _distributed, _watch, dry, npu
from hostnpu._sdk import SdkError


def register() -> None:
    torch.utils.rename_privateuse1_backend("npu")
    torch._register_device_module("npu", npu)
    for name, submodule in list(sys.modules.items()):
        if name.startswith(f"{npu.__name__}."):
            sys.modules[name.replace("hostnpu", "torch", 1)] = submodule
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    _checkpoints.allow_vendor_format()
    _compile.keep_inductor_off_the_device()
    _compile.give_fake_tensors_the_cards_strides()
    torch.compiler.npugraph_mark_step_begin = _compile.npugraph_mark_step_begin
    _distributed.register()
    atexit.register(_C.end_program)
    _watch.start()
    _print_on_the_host()
    _swap_bytes_on_the_host()
    _keep_formats_in_deep_copies()
    _follow_the_deterministic_fill()
    _name_the_dlpack_device()
    # A bad setting is reported when the device is first used, and the variable may be set by then.
    with contextlib.suppress(SdkError):
        dry.start()
    npu._lazy_call(dry.start)


def _swap_bytes_on_the_host() -> None:
    """PyTorch's own code reads the storage's address, whatever its device."""
    swap = torch.UntypedStorage._byteswap

    def swap_npu_too(self: torch.UntypedStorage, element_size: int) -> None:
        on_host = self.cpu() if self.device.type == "npu" else self
        swap(on_host, element_size)
        if on_host is not self:
            self.copy_(on_host)

    torch.UntypedStorage._byteswap = swap_npu_too


def _keep_formats_in_deep_copies() -> None:
    clone = torch.UntypedStorage.clone

    def clone_npu_too(self: torch.UntypedStorage) -> torch.UntypedStorage:
        copy = clone(self)
        if (label := _C.format_of(self)) is not None:
            _C.set_format(copy, label)
        return copy

    torch.UntypedStorage.clone = clone_npu_too


def _follow_the_deterministic_fill() -> None:
    """A card follows `fill_uninitialized_memory` only once it is assigned, so that has to show."""
    assign = torch._C._set_deterministic_fill_uninitialized_memory

    def assign_for_npu_too(mode: bool) -> None:
        assign(mode)
        _C.set_fills_uninitialized(mode)

    torch._C._set_deterministic_fill_uninitialized_memory = assign_for_npu_too


def _print_on_the_host() -> None:
    """PyTorch's formatter computes, partly in float64, which a chip may refuse or report."""
    format_values = torch._tensor_str._tensor_str

    @functools.wraps(format_values)
    def format_on_host(tensor: torch.Tensor, indent: int) -> str:
        return str(format_values(_fetch(tensor) if tensor.is_npu else tensor, indent))

    torch._tensor_str._tensor_str = format_on_host


def _fetch(tensor: torch.Tensor) -> torch.Tensor:
    """As `cpu()`, which would resolve a conjugate or negative view with a launch."""
    if tensor.is_conj():
        return _fetch(tensor.conj()).conj()
    if tensor.is_neg():
        return torch._neg_view(_fetch(torch._neg_view(tensor)))
    # An expanded tensor can be far larger than any memory.
    stored = tuple(slice(None) if stride else slice(1) for stride in tensor.stride())
    return tensor[stored].cpu().expand(tensor.shape)


def _name_the_dlpack_device() -> None:
    """PyTorch exchanges an outside backend's tensors, but forgets it once it is renamed."""
    describe = torch.Tensor.__dlpack_device__

    @functools.wraps(describe)
    def describe_npu_too(self: torch.Tensor) -> tuple[enum.IntEnum, int]:
        if self.device.type == "npu":
            return DLDeviceType.kDLExtDev, self.device.index
        return describe(self)

    torch.Tensor.__dlpack_device__ = describe_npu_too
