"""The loads and stores of a kernel: checked, translated to host addresses, and noted.

A pointer that comes from an argument carries that argument's number in its top bits, so that an
access is held to the right tensor. One that a kernel has loaded must stay within one allocation.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle, _get_np_dtype, _ir

from hostnpu._autoload import observer

from .arithmetic import narrow, widen

TAG_SHIFT = 48
_ADDRESS_MASK = (1 << TAG_SHIFT) - 1
_MOST_RUNS = 1024  # Past so many separate stretches, the race checker gets their whole span.
_MOST_PENDING = 1 << 20

# The address, whether it is written, and then rows of bytes: their number, distance and length.
Rows = tuple[int, bool, int, int, int]


class Region(NamedTuple):
    """The storage of an argument."""

    name: str
    start: int
    size: int
    on_host: bool


class _Stretches:
    """A set of bytes."""

    def __init__(self) -> None:
        self._starts: list[np.ndarray] = []
        self._ends: list[np.ndarray] = []
        self._pending = 0

    def add(self, addresses: np.ndarray, size: int) -> None:
        self._starts.append(addresses)
        self._ends.append(addresses + np.uint64(size))
        self._pending += addresses.size
        if self._pending > _MOST_PENDING:
            self._merge()

    def _merge(self) -> tuple[np.ndarray, np.ndarray]:
        starts, ends = (np.sort(np.concatenate(each)) for each in (self._starts, self._ends))
        gaps = starts[1:] > ends[:-1]
        starts, ends = starts[np.append(True, gaps)], ends[np.append(gaps, True)]
        self._starts, self._ends, self._pending = [starts], [ends], 0
        return starts, ends

    def rows(self, writes: bool, in_one_tensor: bool) -> Iterator[Rows]:
        starts, ends = ((each & np.uint64(_ADDRESS_MASK)).tolist() for each in self._merge())
        lengths = [end - start for start, end in zip(starts, ends, strict=True)]
        pitches = set(np.diff(starts).tolist())
        if in_one_tensor and len(pitches) == 1 and len(set(lengths)) == 1:
            yield starts[0], writes, len(starts), pitches.pop(), lengths[0]
        elif in_one_tensor and len(starts) > _MOST_RUNS:
            yield starts[0], writes, 1, ends[-1] - starts[0], ends[-1] - starts[0]
        else:
            yield from ((start, writes, 1, n, n) for start, n in zip(starts, lengths, strict=True))


class Accesses:
    """Those of one run of a kernel."""

    current: "Accesses | None" = None

    def __init__(self, regions: list[Region]) -> None:
        self._regions = regions
        self._host_address = observer().host_address
        self._shifts: dict[int, int] = {}
        self._touched: dict[tuple[int, bool], _Stretches] = {}

    def rows(self) -> list[Rows]:
        return [
            row
            for (tag, writes), part in self._touched.items()
            for row in part.rows(writes, in_one_tensor=tag != 0)
        ]

    def translate(self, pointers: TensorHandle, mask: Any, writes: bool) -> TensorHandle:
        size = _get_np_dtype(pointers.get_element_ty()).itemsize
        addresses = pointers.data
        active = (
            addresses.ravel()
            if mask is None
            else addresses[np.broadcast_to(mask.data, addresses.shape)]
        )
        if active.size == 0:
            return pointers
        low, high = int(active.min()), int(active.max())
        if (shift := self._shift(low, high + size, writes)) is not None:
            self._note(active, low, size, writes)
            return TensorHandle(addresses + np.uint64(shift % 2**64), pointers.dtype)
        # They lead to several tensors, so each goes its own way.
        hosts = np.zeros_like(addresses)
        for address in np.unique(active).tolist():
            if (shift := self._shift(address, address + size, writes)) is None:
                raise IndexError(
                    f"a {_verb(writes)} at {address:#x} is outside the device's memory"
                )
            self._note(np.array([address], np.uint64), address, size, writes)
            hosts[addresses == address] = address + shift
        return TensorHandle(hosts, pointers.dtype)

    def _note(self, addresses: np.ndarray, low: int, size: int, writes: bool) -> None:
        tag = low >> TAG_SHIFT
        if tag == 0 or not self._regions[tag - 1].on_host:
            self._touched.setdefault((tag, writes), _Stretches()).add(addresses, size)

    def _shift(self, low: int, end: int, writes: bool) -> int | None:
        """What makes host addresses of this range, if it is that of one tensor."""
        tag = low >> TAG_SHIFT
        if tag != (end - 1) >> TAG_SHIFT or tag > len(self._regions):
            return None
        if tag == 0:
            host = self._host_address(low, end - low)
            return None if host is None else int(host - low)
        name, start, size, on_host = self._regions[tag - 1]
        first, last = (low & _ADDRESS_MASK) - start, (end & _ADDRESS_MASK) - start
        if first < 0 or last > size:
            raise IndexError(
                f"a {_verb(writes)} through {name} reaches bytes {first} to {last} of its storage, "
                f"which has {size}"
            )
        if tag not in self._shifts:
            host = start if on_host else self._host_address(start, size)
            if host is None:
                raise IndexError(f"the memory of {name} has been freed")
            self._shifts[tag] = host - start - (tag << TAG_SHIFT)
        return self._shifts[tag]


def _verb(writes: bool) -> str:
    return "store" if writes else "load"


def _translating(method: Callable[..., Any], pointer: int, mask: int | None, writes: bool) -> Any:
    """`pointer` and `mask` are positions among the arguments."""

    @functools.wraps(method)
    def access(self: Any, *arguments: Any, **options: Any) -> Any:
        given = list(arguments)
        if accesses := Accesses.current:
            flags = None if mask is None else given[mask]
            given[pointer] = accesses.translate(given[pointer], flags, writes)
        return method(self, *given, **options)

    return access


def _adding_bfloat16(update: Callable[..., Any]) -> Any:
    @functools.wraps(update)
    def add(self: Any, kind: Any, pointers: Any, values: Any, mask: Any, *order: Any) -> Any:
        if kind != _ir.ATOMIC_OP.FADD or values.dtype.scalar != tl.bfloat16:
            return update(self, kind, pointers, values, mask, *order)
        old = np.zeros(values.data.shape, np.uint16)
        for place in zip(*np.nonzero(mask.data), strict=True):
            cell = ctypes.c_uint16.from_address(int(pointers.data[place]))
            old[place] = cell.value
            cell.value = narrow(widen(old[place][None]) + widen(values.data[place][None])).item()
        return TensorHandle(old, tl.bfloat16)

    return add


def _to_integer(self: Any, pointers: TensorHandle, target: tl.dtype) -> Any:
    plain = TensorHandle(pointers.data & np.uint64(_ADDRESS_MASK), pointers.dtype)
    return self.create_bitcast(plain, target)


def install() -> None:
    builder = InterpreterBuilder
    builder.create_ptr_to_int = _to_integer
    builder.create_masked_load = _translating(builder.create_masked_load, 0, 1, writes=False)
    builder.create_masked_store = _translating(builder.create_masked_store, 0, 2, writes=True)
    builder.create_atomic_cas = _translating(builder.create_atomic_cas, 0, None, writes=True)
    builder.create_atomic_rmw = _translating(
        _adding_bfloat16(builder.create_atomic_rmw), 1, 3, writes=True
    )
