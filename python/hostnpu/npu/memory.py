"""The caching allocator's statistics and controls. Sizes are bytes of rounded blocks."""

import functools
from typing import Any

# By name and at once, because some libraries later point torch.accelerator's functions at ours.
from torch.accelerator import empty_cache as _empty_cache
from torch.accelerator import get_memory_info as _get_memory_info
from torch.accelerator import memory_stats as _memory_stats
from torch.accelerator import reset_accumulated_memory_stats as _reset_accumulated_memory_stats
from torch.accelerator import reset_peak_memory_stats as _reset_peak_memory_stats

from hostnpu import _C
from hostnpu.npu._allocators import (
    MemPool,
    NPUPluggableAllocator,
    caching_allocator_alloc,
    caching_allocator_delete,
    change_current_allocator,
    get_allocator_backend,
    use_mem_pool,
)
from hostnpu.npu._snapshots import _dump_snapshot as _dump_snapshot
from hostnpu.npu._snapshots import _record_memory_history as _record_memory_history
from hostnpu.npu._snapshots import _snapshot as _snapshot
from hostnpu.npu._snapshots import memory_snapshot
from hostnpu.npu._state import Device, _lazy_init, checked_index, use_device

__all__ = [
    "MemPool",
    "NPUPluggableAllocator",
    "caching_allocator_alloc",
    "caching_allocator_delete",
    "change_current_allocator",
    "empty_cache",
    "empty_virt_addr_cache",
    "get_allocator_backend",
    "get_per_process_memory_fraction",
    "host_empty_cache",
    "host_memory_stats",
    "host_memory_stats_as_nested_dict",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "reset_accumulated_host_memory_stats",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_host_memory_stats",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
    "use_mem_pool",
]


def empty_cache() -> None:
    """Waits for every device, and gives back the segments that hold no tensor."""
    _empty_cache()


def empty_virt_addr_cache() -> None:
    """As `empty_cache`, for expandable segments. A card keeps their pages for the next use."""
    if not _C.is_initialized():
        return
    if not _C.has_expandable_segments():
        raise RuntimeError(
            "empty_virt_addr_cache needs expandable_segments:True in PYTORCH_NPU_ALLOC_CONF"
        )
    _empty_cache()


def _set_allocator_settings(settings: str) -> None:
    """Takes what PYTORCH_NPU_ALLOC_CONF takes. It holds for the allocations that follow."""
    _lazy_init()
    _C.set_allocator_settings(settings)


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The device's free and total bytes. Cached blocks do not count as free."""
    return _get_memory_info(use_device(device, AssertionError))


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Limits what the allocator may reserve to a share of the device's capacity."""
    if not isinstance(fraction, float):
        raise TypeError(
            f"Invalid type: fraction is {fraction!r}; it must be a float{_C.error_line(2)}"
        )
    if not 0 <= fraction <= 1:
        raise ValueError(f"fraction is {fraction}; it must be from 0 to 1")
    index = use_device(device)
    _C.set_memory_limit(index, int(fraction * mem_get_info(index)[1]) if fraction < 1 else None)


def get_per_process_memory_fraction(device: Device = None) -> float:
    index = use_device(device)
    limit = _C.memory_limit(index)
    return 1.0 if limit is None else limit / mem_get_info(index)[1]


def memory_stats(device: Device = None) -> dict[str, Any]:
    """With the keys of `torch.cuda.memory_stats`. Empty until the device is initialised."""
    if not _C.is_initialized():
        checked_index(device)
        return {}
    return _memory_stats(use_device(device))


def memory_stats_as_nested_dict(device: Device = None) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in memory_stats(device).items():
        *path, last = key.split(".")
        functools.reduce(lambda level, name: level.setdefault(name, {}), path, nested)[last] = value
    return nested


def memory_allocated(device: Device = None) -> int:
    return int(memory_stats(device).get("allocated_bytes.all.current", 0))


def max_memory_allocated(device: Device = None) -> int:
    return int(memory_stats(device).get("allocated_bytes.all.peak", 0))


def memory_reserved(device: Device = None) -> int:
    return int(memory_stats(device).get("reserved_bytes.all.current", 0))


def max_memory_reserved(device: Device = None) -> int:
    return int(memory_stats(device).get("reserved_bytes.all.peak", 0))


def reset_peak_memory_stats(device: Device = None) -> None:
    _reset_peak_memory_stats(use_device(device))


def reset_accumulated_memory_stats(device: Device = None) -> None:
    _reset_accumulated_memory_stats(use_device(device))


# Older names. As with CUDA, each of the resets clears every peak.
memory_cached = memory_reserved
max_memory_cached = max_memory_reserved
reset_max_memory_allocated = reset_peak_memory_stats
reset_max_memory_cached = reset_peak_memory_stats


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table. `abbreviated` leaves out the rows of the two pools."""
    index = use_device(device)
    stats = memory_stats(index)
    columns = ("current", "peak", "allocated", "freed")
    lines = [f"{f'npu:{index}':<32}" + "".join(f"{column:>18}" for column in columns)]
    for row in (key.removesuffix(".current") for key in stats if key.endswith(".current")):
        if not (abbreviated and row.endswith("_pool")):
            figures = "".join(f"{stats[f'{row}.{column}']:>18,}" for column in columns)
            lines.append(f"{row:<32}{figures}")
    return "\n".join(lines)


def host_empty_cache() -> None:
    """Gives back the pinned memory that no tensor uses."""
    if _C.is_initialized():
        _C.empty_host_cache()


def host_memory_stats_as_nested_dict() -> dict[str, Any]:
    """Of pinned memory. Empty until the device is initialised."""
    return _C.host_memory_stats() if _C.is_initialized() else {}


def host_memory_stats() -> dict[str, Any]:
    """The same with flat keys, such as "allocated_bytes.peak"."""
    flat = {}
    for name, stat in host_memory_stats_as_nested_dict().items():
        is_group = isinstance(stat, dict)
        flat.update({f"{name}.{part}": stat[part] for part in stat} if is_group else {name: stat})
    return dict(sorted(flat.items()))


def reset_accumulated_host_memory_stats() -> None:
    _C.reset_host_totals()


def reset_peak_host_memory_stats() -> None:
    _C.reset_host_peaks()
