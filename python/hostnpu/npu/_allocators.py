"""Memory that does not come from the shared cache in the usual way."""

import contextlib
import ctypes
import weakref
from collections.abc import Iterator
from typing import Any

import torch

from hostnpu import _C
from hostnpu.npu._snapshots import memory_snapshot
from hostnpu.npu._state import Device, use_device
from hostnpu.npu.streams import Stream

_raw_blocks: dict[int, torch.UntypedStorage] = {}


def caching_allocator_alloc(size: int, device: Device = None, stream: Stream | None = None) -> int:
    """The address of a block from the cache. It stays until `caching_allocator_delete`."""
    if stream is not None and not isinstance(stream, Stream):
        raise TypeError(f"stream is {stream!r}; it must be a torch.npu.Stream")
    with torch.npu.stream(stream):
        block = torch.UntypedStorage(size, device=torch.device("npu", use_device(device)))
    _raw_blocks[block.data_ptr()] = block
    return block.data_ptr()


def caching_allocator_delete(mem_ptr: int) -> None:
    if _raw_blocks.pop(mem_ptr, None) is None and mem_ptr:
        raise RuntimeError(
            f"invalid device pointer: {mem_ptr:#x} is no live block of caching_allocator_alloc"
        )


class NPUPluggableAllocator:
    """Two functions of a shared library, with these types:

    void* alloc(ssize_t size, int device, aclrtStream stream);
    void free(void* address, ssize_t size, int device, aclrtStream stream);
    """

    def __init__(self, path_to_so_file: str, alloc_fn_name: str, free_fn_name: str) -> None:
        library = ctypes.CDLL(path_to_so_file)
        self._addresses = [
            ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0
            for name in (alloc_fn_name, free_fn_name)
        ]

    def allocator(self) -> "NPUPluggableAllocator":
        """What `MemPool` takes."""
        return self


def change_current_allocator(allocator: NPUPluggableAllocator) -> None:
    """Makes it serve every allocation, without a cache. Only before the device is first used."""
    _C.replace_allocator(*allocator._addresses)


def get_allocator_backend() -> str:
    return "pluggable" if _C.is_allocator_replaced() else "native"


class MemPool:
    """Segments that only `use_mem_pool` and graphs allocate from. They stay while it lives."""

    def __init__(
        self,
        allocator: NPUPluggableAllocator | None = None,
        use_on_oom: bool = False,
        no_split: bool = False,
    ) -> None:
        if use_on_oom or no_split:
            raise NotImplementedError("hostnpu does not implement use_on_oom and no_split")
        if allocator is not None and not isinstance(allocator, NPUPluggableAllocator):
            raise TypeError(f"allocator is {allocator!r}; it must be an NPUPluggableAllocator's")
        self._number = _C.new_pool()
        if allocator is not None:
            _C.plug_into_pool(self._number, *allocator._addresses)
        _C.retain_pool(self._number)
        weakref.finalize(self, _C.release_pool, self._number)

    @property
    def id(self) -> tuple[int, int]:
        return 0, self._number

    def use_count(self) -> int:
        return _C.pool_users(self._number)

    def snapshot(self) -> list[dict[str, Any]]:
        return memory_snapshot(self.id)


@contextlib.contextmanager
def use_mem_pool(pool: MemPool, device: Device = None) -> Iterator[None]:
    """Within the block, this thread's allocations on the device come from `pool`."""
    _C.begin_using_pool(use_device(device), pool.id[1])
    try:
        yield
    finally:
        _C.end_using_pool()
