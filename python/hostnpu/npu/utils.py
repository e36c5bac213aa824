"""Devices: counting, choosing and describing them."""

import dataclasses
import math
import os
import re
import uuid
import warnings
from typing import Any

import torch

from hostnpu import _C
from hostnpu.npu._paths import forwarding
from hostnpu.npu._state import (
    Device,
    _lazy_init,
    checked_index,
    parse_index,
    use_device,
    use_device_or_current,
)
from hostnpu.npu._toolkit import _is_gte_cann_version
from hostnpu.npu._toolkit import get_cann_version as get_cann_version

__all__ = [
    "can_device_access_peer",
    "clear_npu_overflow_flag",
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_npu_overflow_flag",
    "get_soc_version",
    "init",
    "ipc_collect",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "set_device",
    "synchronize",
]


def init() -> None:
    _lazy_init()


def is_initialized() -> bool:
    return _C.is_initialized()


def device_count() -> int:
    """Follows the environment until the device is initialised."""
    return _C.device_count()


def is_available() -> bool:
    try:
        return device_count() > 0
    except RuntimeError:
        # A bad setting. The first use reports it, whereas False would send the program to the CPU
        # in silence, and an error here would break libraries that ask on import.
        return True


def current_device() -> int:
    return use_device(None)


def set_device(device: Device) -> None:
    """Chooses this thread's device, for PyTorch and the C API. A negative index does nothing."""
    index = parse_index(device)
    if index is None or index >= 0:
        _C.set_device(use_device(index))


def _get_device_index(device: Any, optional: bool = False, allow_cpu: bool = False) -> int:
    if allow_cpu and isinstance(device, str | torch.device) and torch.device(device).type == "cpu":
        return -1
    index = device.idx if hasattr(device, "idx") else parse_index(device)
    if index is None and not optional:
        raise ValueError(f"Expected a device with an index, or an integer, but got: {device}")
    return current_device() if index is None else index


def _exchange_device(index: int) -> int:
    if index < 0:
        return -1
    previous = current_device()
    set_device(index)
    return previous


class device:
    """Makes a device the current one within a `with` block. A negative index does nothing."""

    def __init__(self, device: Device) -> None:
        index = parse_index(device)
        self.idx = current_device() if index is None else index
        self.prev_idx = -1

    def __enter__(self) -> None:
        self.prev_idx = _exchange_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        _exchange_device(self.prev_idx)


class device_of(device):
    """As `device`, for that of a tensor or storage. Does nothing if it is not on an NPU."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "npu" else -1)


def synchronize(device: Device = None) -> None:
    """Waits for every stream of the device."""
    _C.synchronize(use_device_or_current(device))


def ipc_collect() -> None:
    """Only initialises: device memory is never shared between processes, so none is held."""
    _lazy_init()


def can_device_access_peer(device_id: Device, peer_device_id: Device) -> bool:
    indices = []
    for role, given in ("device", device_id), ("peer device", peer_device_id):
        try:
            indices.append(use_device(given, AssertionError))
        except AssertionError as error:
            raise AssertionError(f"Invalid {role} id. {error}{_C.error_line(3)}") from None
    return indices[0] != indices[1]


def is_support_inf_nan() -> bool:
    """False in saturation mode, in which only a flag tells of an overflow."""
    _lazy_init()
    return not _C.saturates()


def is_force_overflow_check() -> bool:
    return os.environ.get("FORCE_OVERFLOW_CHECK") == "1" and _is_gte_cann_version("9.1.0")


def get_npu_overflow_flag() -> bool:
    if is_support_inf_nan():
        raise RuntimeError(
            f"{get_device_name()} has no overflow flag outside saturation mode. Use "
            f"torch.npu.utils.npu_check_overflow.{_C.error_line(7)}"
        )
    torch.accelerator.current_stream().synchronize()
    return _C.overflow_flag()


def clear_npu_overflow_flag() -> None:
    if is_support_inf_nan():
        warnings.warn("Outside saturation mode there is no overflow flag to clear.", stacklevel=2)
        return
    torch.accelerator.current_stream().synchronize()
    _C.clear_overflow_flag()


def npu_check_overflow(grad: torch.Tensor | float) -> bool:
    """In saturation mode this reads the flag and clears it, and ignores `grad`."""
    if not is_support_inf_nan():
        has_overflowed = get_npu_overflow_flag()
        clear_npu_overflow_flag()
        return has_overflowed
    if not isinstance(grad, torch.Tensor | float):
        raise RuntimeError(f"grad is {grad!r}; it must be a tensor or a float{_C.error_line(2)}")
    return not math.isfinite(grad if isinstance(grad, float) else grad.float().sum().item())


def get_device_name(device_name: Device = None) -> str:
    checked_index(device_name, AssertionError)
    return str(_C.info()["soc"])


def get_soc_version() -> int:
    _lazy_init()
    return int(_C.info()["soc_version"])


def is_bf16_supported(including_emulation: bool = False) -> bool:
    _lazy_init()
    return bool(_C.info()["claims_bfloat16"])


def get_amp_supported_dtype() -> list[torch.dtype]:
    # Does not initialise: making a torch.autocast object asks, even a disabled one.
    has_bf16 = _C.info()["claims_bfloat16"]
    return [torch.float16, torch.float32, *([torch.bfloat16] if has_bf16 else [])]


@dataclasses.dataclass(frozen=True)
class _NPUDeviceProperties:
    name: str
    total_memory: int
    cube_core_num: int
    vector_core_num: int
    L2_cache_size: int
    uuid: uuid.UUID
    multi_processor_count: int
    # CUDA's, which an NPU does not have.
    major: None = None
    minor: None = None
    is_multi_gpu_board: None = None
    is_integrated: None = None
    max_threads_per_multi_processor: None = None
    warp_size: None = None
    regs_per_multiprocessor: None = None
    gcnArchName: None = None


def get_device_properties(device_name: Device = None) -> _NPUDeviceProperties:
    index = use_device(device_name, AssertionError)
    name = get_device_name(index)
    resources = _C.device_resources(index)
    return _NPUDeviceProperties(
        name=name,
        total_memory=resources["total_memory"],
        cube_core_num=resources["cube_core_num"],
        vector_core_num=resources["vector_core_num"],
        L2_cache_size=resources["L2_cache_size"],
        uuid=uuid.uuid5(uuid.NAMESPACE_OID, f"hostnpu {name} {index}"),
        multi_processor_count=resources["vector_core_num"] or resources["cube_core_num"],
    )


def get_device_capability(device: Device = None) -> tuple[int, int] | None:
    """None, unless TORCH_NPU_DEVICE_CAPABILITY gives a value for code written for CUDA."""
    text = os.environ.get("TORCH_NPU_DEVICE_CAPABILITY", "").strip()
    if not text:
        warnings.warn(
            "An NPU has no compute capability, so get_device_capability() returns None. "
            "TORCH_NPU_DEVICE_CAPABILITY=major.minor sets one.",
            stacklevel=2,
        )
        return None
    if not (match := re.fullmatch(r"(\d+)\.(\d+)", text)):
        message = f'TORCH_NPU_DEVICE_CAPABILITY is "{text}"; it accepts major.minor, as 8.0'
        warnings.warn(message, stacklevel=2)
        return None
    return int(match[1]), int(match[2])


# torch_npu defines these here, so programs import them from here.
_ELSEWHERE = """
    StreamContext check_uce_in_memory current_blas_handle current_stream default_stream
    finalize_dump get_sync_debug_mode get_task_queue_enable init_dump obfuscation_calculate
    obfuscation_finalize obfuscation_initialize set_dump set_op_timeout_ms set_stream
    set_sync_debug_mode set_task_queue_enable stream stress_detect
"""
__getattr__ = forwarding(__name__, _ELSEWHERE)
