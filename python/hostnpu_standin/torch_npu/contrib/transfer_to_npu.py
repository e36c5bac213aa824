"""Importing this makes a script written for CUDA use the NPU, for the rest of the process."""

import functools
import inspect
import re
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed.device_mesh
import torch.distributed.fsdp
import torch.utils._device
import torch.utils._triton

from .. import profiler
from .._C._distributed_c10d import ProcessGroupHCCL

__all__: list[str] = []

_Arguments = tuple[list[Any], dict[str, Any]]

_DEVICE_KEYWORDS = ("device", "device_type", "map_location", "device_id", "device_ids")
_TORCH_FUNCTIONS = """
    arange as_tensor asarray bartlett_window blackman_window empty empty_like empty_strided eye
    from_file full full_like get_autocast_dtype get_device_module hamming_window hann_window
    kaiser_window linspace load logspace normal ones ones_like rand rand_like randint randint_like
    randn randn_like randperm range scalar_tensor set_autocast_dtype set_default_device
    sparse_compressed_tensor sparse_coo_tensor sparse_csr_tensor tensor tril_indices triu_indices
    zeros zeros_like
"""
_MEMORY_HISTORY = ("_dump_snapshot", "_record_memory_history", "_snapshot")
_TENSOR_METHODS = "new_empty new_empty_strided new_full new_ones new_tensor new_zeros pin_memory"


def _renamed(value: Any) -> Any:
    if isinstance(value, torch.device) and value.type == "cuda":
        return torch.device("npu", value.index)
    if isinstance(value, str) and re.fullmatch(r"cuda(:\d+)?", value):
        return value.replace("cuda", "npu")
    return value


def _as_device(value: Any) -> Any:
    """For a place where a number, too, means a device."""
    if type(value) is int:
        return torch.device("npu", value)
    if type(value) in (list, tuple):
        return [_as_device(item) for item in value]
    if type(value) is dict:
        return {source: _renamed(target) for source, target in value.items()}
    return _renamed(value)


def _devices(positional: list[Any], keywords: dict[str, Any]) -> _Arguments:
    named = {name: _as_device(keywords[name]) for name in _DEVICE_KEYWORDS if name in keywords}
    return list(map(_renamed, positional)), keywords | named


def _destination(positional: list[Any], keywords: dict[str, Any]) -> _Arguments:
    """For the methods named `to`, whose first argument after self may be a number."""
    return _devices([positional[0], *map(_as_device, positional[1:2]), *positional[2:]], keywords)


def _backends(positional: list[Any], keywords: dict[str, Any]) -> _Arguments:
    def renamed(value: Any) -> Any:
        if isinstance(value, str) and re.search(r"(^|:)nccl(,|$)", value.lower()):
            return value.lower().replace("nccl", "hccl").replace("cuda:", "npu:")
        return value

    named = {"backend": renamed(keywords["backend"])} if "backend" in keywords else {}
    return _devices(list(map(renamed, positional)), keywords | named)


def _autocast_device(positional: list[Any], keywords: dict[str, Any]) -> _Arguments:
    """For the functions in which no device type means CUDA."""
    is_named = "device_type" in keywords or any(isinstance(each, str) for each in positional)
    return _devices(positional if is_named else ["npu", *positional], keywords)


def _profiled(positional: list[Any], keywords: dict[str, Any]) -> _Arguments:
    kinds = torch.profiler.ProfilerActivity
    if activities := keywords.get("activities"):
        renamed = [kinds.PrivateUse1 if each == kinds.CUDA else each for each in activities]
        keywords = keywords | {"activities": renamed}
    return positional, keywords


def _rewrite_calls(owner: Any, names: str, rewrite: Callable[..., _Arguments] = _devices) -> None:
    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*positional: Any, **keywords: Any) -> Any:
            arguments, keywords = rewrite(list(positional), keywords)
            return function(*arguments, **keywords)

        return wrapper

    for name in names.split():
        wrapper = wrap(getattr(owner, name))
        # Dynamo cannot trace a function that gets a half-built object.
        setattr(owner, name, torch._disable_dynamo(wrapper) if name == "__init__" else wrapper)


def _rewrite_construction(name: str) -> None:
    """For a native class of `torch`, which cannot be patched but has to remain a class."""
    original = getattr(torch, name)

    class Rewriting(type(original)):  # type: ignore[misc]
        def __call__(cls, *positional: Any, **keywords: Any) -> Any:
            arguments, keywords = _devices(list(positional), keywords)
            make = original if cls is replacement else super().__call__
            return make(*arguments, **keywords)

        def __instancecheck__(cls, instance: object) -> bool:
            return issubclass(type(instance), original if cls is replacement else cls)

    replacement = Rewriting(name, (original,), {"__module__": "torch"})
    setattr(torch, name, replacement)


def _replace_cuda_names() -> None:
    cuda, npu = torch.cuda, torch.npu
    for target, source in (cuda, npu), (cuda.amp, npu.amp), (cuda.random, npu.random):
        for name in source.__all__:
            if hasattr(target, name):
                setattr(target, name, getattr(source, name))
    _rewrite_device_arguments(cuda)
    for name in filter(functools.partial(hasattr, npu.memory), _MEMORY_HISTORY):
        setattr(cuda.memory, name, getattr(npu.memory, name))
        _rewrite_calls(cuda.memory, name)
    _rewrite_calls(cuda.random, "get_rng_state set_rng_state")
    npu._lazy_call(lambda: setattr(cuda, "default_generators", npu.default_generators))
    cuda.CUDAGraph = npu.NPUGraph
    cuda.DoubleTensor = npu.FloatTensor
    torch.Tensor.cuda = torch.Tensor.npu
    torch.Tensor.is_cuda = torch.Tensor.is_npu
    torch.nn.Module.cuda = torch.nn.Module.npu
    _rewrite_calls(torch.Tensor, "cuda")
    _rewrite_calls(torch.nn.Module, "cuda")


def _rewrite_device_arguments(cuda: Any) -> None:
    for name in torch.npu.__all__:
        if inspect.isfunction(getattr(cuda, name, None)):
            _rewrite_calls(cuda, name)
    _rewrite_calls(cuda.device, "__init__")


def _replace_autocast_names() -> None:
    _rewrite_calls(torch, "is_autocast_enabled set_autocast_enabled", _autocast_device)
    _rewrite_calls(torch.amp, "custom_fwd custom_bwd")
    torch.get_autocast_gpu_dtype = torch.npu.get_autocast_dtype
    torch.set_autocast_gpu_dtype = torch.npu.set_autocast_dtype


def _replace_profiler() -> None:
    # PyTorch's class too, which a script may have imported by now.
    for kind in torch.profiler.profile, profiler.profile:
        _rewrite_calls(kind, "__init__", _profiled)
        _rewrite_calls(kind, "export_memory_timeline")
    for name in "profile", "schedule", "tensorboard_trace_handler":
        setattr(torch.profiler, name, getattr(profiler, name))


def _transfer() -> None:
    # The default device knows the factories by identity, and caches them on first use.
    torch.utils._device._device_constructors()

    _replace_cuda_names()
    _replace_autocast_names()
    _replace_profiler()
    _rewrite_calls(torch, _TORCH_FUNCTIONS)
    _rewrite_calls(torch.fft, "fftfreq rfftfreq")
    _rewrite_calls(torch.Tensor, _TENSOR_METHODS)
    _rewrite_calls(torch.Tensor, "to", _destination)
    # A lazy module's parameters know the methods that they allow by identity too.
    torch.nn.parameter.UninitializedTensorMixin._allowed_methods.append(torch.Tensor.to)
    _rewrite_calls(torch.nn.Module, "to", _destination)
    _rewrite_calls(torch.nn.Module, "to_empty")
    _rewrite_calls(torch.distributed, "init_process_group new_group", _backends)
    _rewrite_calls(torch.distributed.device_mesh, "init_device_mesh")
    torch.distributed.is_nccl_available = torch.distributed.is_hccl_available
    torch.distributed.ProcessGroupNCCL = ProcessGroupHCCL
    _rewrite_construction("Generator")
    _rewrite_construction("Event")
    for takes_a_device in (
        torch.utils._device.DeviceContext,  # Behind `with torch.device(...)`.
        torch.autocast,
        torch.amp.GradScaler,
        torch.nn.parallel.DistributedDataParallel,
        torch.distributed.fsdp.FullyShardedDataParallel,
        torch.distributed.device_mesh.DeviceMesh,
    ):
        _rewrite_calls(takes_a_device, "__init__")
    torch.jit.script = lambda obj, *arguments, **keywords: obj
    # With the package in view, Dynamo would compare the device's capability, which is None.
    for name in "has_triton", "has_triton_package":
        setattr(torch.utils._triton, name, lambda *arguments, **keywords: False)

    warnings.filterwarnings("once")
    warnings.warn(
        "transfer_to_npu: torch.cuda, .cuda() and the device 'cuda' now mean the NPU, and the "
        "backend 'nccl' means 'hccl'.",
        ImportWarning,
        stacklevel=1,
    )
    warnings.warn("transfer_to_npu: torch.jit.script now does nothing.", RuntimeWarning, 1)


_transfer()
