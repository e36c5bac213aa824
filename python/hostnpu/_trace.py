"""What ran on the devices, and how much memory it took."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from hostnpu._autoload import allocator, observer

if TYPE_CHECKING:
    import torch


class Launch(NamedTuple):
    """One operator run on a device. Views, allocations and plain transfers are not launches."""

    name: str
    """`"aclnnMul"`, or `"aten::lgamma"` on the host route."""
    route: Literal["aclnn", "host"]
    dtypes: tuple[torch.dtype | int | None, ...]
    """Of each tensor operand. A type that PyTorch lacks is torch_npu's int for it."""
    shapes: tuple[tuple[int, ...], ...]
    device: int
    stream: int
    """The `stream_id` of the stream, which is 0 for a device's default one."""
    start_ns: int
    """On the clock of `time.monotonic_ns`. Times are the simulator's, not a card's."""
    duration_ns: int


class Trace:
    """The launches of every thread, from when it is made until `stop`."""

    def __init__(self) -> None:
        self._source = observer().Trace()
        self._launches: list[Launch] = []

    @property
    def launches(self) -> list[Launch]:
        """Oldest first. May be read while the trace is still running."""
        observer()
        self._launches.extend(map(Launch._make, self._source.drain()))
        return self._launches

    @property
    def dropped(self) -> int:
        """How many launches are missing: a million at most can wait for a read of `launches`."""
        return int(self._source.dropped())

    def drain(self) -> list[Launch]:
        """Returns `launches` and forgets them, so that a long trace takes bounded memory."""
        launches, self._launches = self.launches, []
        return launches

    def stop(self) -> None:
        observer()
        self._source.stop()


@contextmanager
def trace() -> Iterator[Trace]:
    """Collects launches: `with hostnpu.trace() as t: ...`, then read `t.launches`."""
    collected = Trace()
    try:
        yield collected
    finally:
        collected.stop()


class MemorySample(NamedTuple):
    time_ns: int
    """On the clock of `time.monotonic_ns`."""
    allocated: int
    reserved: int


def record_memory_history(max_samples: int = 4096) -> None:
    """Starts a new record of each device's memory use. 0 ends it. Does not initialise a device.

    A record that fills up halves its resolution and keeps the peaks, so it covers the whole run.
    """
    if max_samples < 0:
        raise ValueError(f"max_samples is {max_samples}; it must not be negative")
    allocator().record_memory_history(max_samples)


def memory_history(device: int = 0) -> list[MemorySample]:
    """The bytes that PyTorch held on `device` since `record_memory_history`, oldest first."""
    return [MemorySample._make(sample) for sample in allocator().memory_history(device)]
