"""The allocator's state and history, as PyTorch's memory viewer reads them."""

import os
import pickle
import sys
from pathlib import Path
from typing import Any

from hostnpu import _C
from hostnpu.npu._state import Device, _lazy_init

_ENABLED = (None, "state", "all")
_CONTEXTS = (None, "state", "alloc", "all")
"""In the order of LogSettings::Stacks."""
_STACKS = ("python", "all")


def _devices() -> range:
    return range(_C.device_count() if _C.is_initialized() else 0)


def memory_snapshot(mempool_id: tuple[int, int] | None = None) -> list[dict[str, Any]]:
    """The segments of every device, or of one pool, each with its blocks."""
    segments = [segment for index in _devices() for segment in _C.memory_snapshot(index)]
    return [each for each in segments if mempool_id in (None, (0, 0), each["segment_pool_id"])]


def _record_memory_history(
    enabled: str | None = "all",
    context: str | None = "all",
    stacks: str = "all",
    max_entries: int = sys.maxsize,
    device: Device = None,
) -> None:
    """As `torch.cuda.memory._record_memory_history`. As on a card, it holds for every device."""
    for name, value, accepted in (
        ("enabled", enabled, _ENABLED),
        ("context", context, _CONTEXTS),
        ("stacks", stacks, _STACKS),
    ):
        if value not in accepted:
            raise ValueError(f"{name} is {value!r}; it accepts {', '.join(map(repr, accepted))}")
    if max_entries < 0:
        raise ValueError(f"max_entries is {max_entries}; it must be 0 or more")
    _lazy_init()
    # Native frames would be those of hostnpu, which a card does not have.
    _C.log_allocations(max_entries * (enabled == "all"), _CONTEXTS.index(context) * bool(enabled))


def _snapshot(device: Device = None, augment_with_fx_traces: bool = False) -> dict[str, Any]:
    if augment_with_fx_traces:
        raise NotImplementedError("hostnpu does not implement augment_with_fx_traces")
    return {
        "segments": memory_snapshot(),
        "device_traces": [_C.allocation_events(index) for index in _devices()],
    }


def _dump_snapshot(
    filename: str | os.PathLike[str] = "dump_snapshot.pickle", augment_with_fx_traces: bool = False
) -> None:
    """Writes a file that https://pytorch.org/memory_viz opens."""
    Path(filename).write_bytes(pickle.dumps(_snapshot(None, augment_with_fx_traces)))
