"""The caching allocator's statistics and controls. Sizes are bytes of rounded blocks."""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

# By name and at once, because some libraries later point torch.accelerator's functions at ours.
from torch.accelerator import empty_cache as _empty_cache
from torch.accelerator import get_memory_info as _get_memory_info
from torch.accelerator import memory_stats as _memory_stats
from torch.accelerator import reset_accumulated_memory_stats as _reset_accumulated_memory_stats
from torch.accelerator import reset_peak_memory_stats as _reset_peak_memory_stats

from hostnpu import _C
from hostnpu.npu._state import Device, checked_index, use_device

__all__ = [
    "MemPool",
    "NPUPluggableAllocator",
    "empty_cache",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
    "use_mem_pool",
]


def empty_cache() -> None:
    """Waits for every device, and gives back the segments that hold no tensor."""
    _empty_cache()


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


def memory_stats(device: Device = None) -> dict[str, Any]:
    """With the keys of `torch.cuda.memory_stats`. Empty until the device is initialised."""
    if not _C.is_initialized():
        checked_index(device)
        return {}
    return _memory_stats(use_device(device))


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


def memory_snapshot() -> list[dict[str, Any]]:
    """The segments of every device, each with its blocks."""
    devices = range(_C.device_count() if _C.is_initialized() else 0)
    return [segment for index in devices for segment in _C.memory_snapshot(index)]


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


class NPUPluggableAllocator:
    """Would take the place of the caching allocator, which the race checker relies on."""

    def __init__(self, path_to_so_file: str, alloc_fn_name: str, free_fn_name: str) -> None:
        raise NotImplementedError("hostnpu does not implement allocators from other libraries")


class MemPool:
    """Segments that only `use_mem_pool` and graphs allocate from. They stay while it lives."""

    def __init__(self, allocator: object = None) -> None:
        if allocator is not None:
            raise NotImplementedError("hostnpu does not implement a MemPool with an allocator")
        self._number = _C.new_pool()
        _C.retain_pool(self._number)
        weakref.finalize(self, _C.release_pool, self._number)

    @property
    def id(self) -> tuple[int, int]:
        return 0, self._number

    def use_count(self) -> int:
        return _C.pool_users(self._number)

    def snapshot(self) -> list[dict[str, Any]]:
        return [segment for segment in memory_snapshot() if segment["segment_pool_id"] == self.id]


@contextlib.contextmanager
def use_mem_pool(pool: MemPool, device: Device = None) -> Iterator[None]:
    """Within the block, this thread's allocations on the device come from `pool`."""
    _C.begin_using_pool(use_device(device), pool.id[1])
    try:
        yield
    finally:
        _C.end_using_pool()
