"""Streams and events."""

import ctypes
from typing import Any, NoReturn

import torch

from hostnpu import _C
from hostnpu.npu._lacking import lacking
from hostnpu.npu._paths import forwarding
from hostnpu.npu._state import Device, use_device, use_device_or_current
from hostnpu.npu.utils import current_device, set_device

__all__ = [
    "Event",
    "ExternalStream",
    "Stream",
    "StreamContext",
    "SyncLaunchStream",
    "current_stream",
    "default_stream",
    "set_stream",
    "stream",
]

__getattr__ = forwarding(__name__, "ExternalEvent")

SHARING = "it shares device memory or events between processes"
_DEVICE_TYPE = int(torch._C._autograd.DeviceType.PrivateUse1)


class Event(torch.Event):
    """A mark in a stream's work. It belongs to the device on which it is first recorded."""

    _timed: bool

    from_ipc_handle = staticmethod(lacking("from_ipc_handle", SHARING))
    ipc_handle = lacking("ipc_handle", SHARING)
    recorded_time = lacking("recorded_time", "it reads a card's clock")

    def __new__(
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> "Event":
        event = super().__new__(
            cls, "npu", enable_timing=enable_timing, blocking=blocking, interprocess=interprocess
        )
        event._timed = enable_timing
        return event

    @property
    def npu_event(self) -> int:
        """The `aclrtEvent`, or 0 before the first record."""
        return self.event_id

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.npu_event)

    def record(self, stream: torch.Stream | None = None) -> None:
        super().record(current_stream() if stream is None else stream)

    def wait(self, stream: torch.Stream | None = None) -> None:
        super().wait(current_stream() if stream is None else stream)

    def elapsed_time(self, end_event: torch.Event) -> float:
        """Waits for both. In milliseconds of the host's time, which says nothing of a card's."""
        if not isinstance(end_event, Event):
            return super().elapsed_time(end_event)
        # PyTorch's method refuses a subclass of its own Event as the argument.
        if not (self._timed and end_event._timed):
            raise ValueError("Both events must be created with enable_timing=True")
        if not (self.event_id and end_event.event_id):
            raise ValueError("Both events must be recorded before their elapsed time is read")
        return _C.elapsed_time(self.device.index, self.event_id, end_event.event_id)

    def __repr__(self) -> str:
        return f"<torch_npu.npu.Event {hex(self.event_id) if self.event_id else 'uninitialized'}>"


class Stream(torch.Stream):
    """An ordered queue of work on one device. A negative priority is high."""

    set_data_preprocess_stream = lacking(
        "set_data_preprocess_stream", "it steers how a card schedules the stream"
    )

    def __new__(cls, device: Device = None, priority: int = 0, **identity: int) -> "Stream":
        if identity:
            return super().__new__(cls, **identity)
        return super().__new__(cls, torch.device("npu", use_device(device)), priority=priority)

    @property
    def npu_stream(self) -> int:
        """The `aclrtStream`. Reading it makes its device this thread's device for the C API."""
        return _C.stream_handle(self.device_index, self.stream_id)

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.npu_stream)

    @property
    def priority(self) -> int:
        return _C.stream_priority(self.device_index, self.stream_id)

    @classmethod
    def priority_range(cls) -> NoReturn:
        raise RuntimeError(f"NPU does not support Stream.priority_range().{_C.error_line(7)}")

    # PyTorch's two methods take no keywords, and torch_npu's do.
    def wait_event(self, event: torch.Event) -> None:
        super().wait_event(event)

    def wait_stream(self, stream: torch.Stream) -> None:
        super().wait_stream(stream)

    def record_event(self, event: torch.Event | None = None) -> torch.Event:
        event = Event() if event is None else event
        event.record(self)
        return event

    def __repr__(self) -> str:
        return f"<torch_npu.npu.Stream device={self.device} stream_id={self.stream_id}>"


class SyncLaunchStream(Stream):
    """On a card its launches bypass the host's queue. Here all launches do."""

    def __repr__(self) -> str:
        return super().__repr__().replace("Stream", "SyncLaunchStream", 1)


class ExternalStream(Stream):
    """A stream made through the C API. It must outlive the tensors made or used on it."""

    def __new__(cls, stream_ptr: int, device: Device = None) -> Any:
        index = use_device(device)
        return _wrap(index, _C.external_stream_id(index, stream_ptr), cls)


def _wrap(index: int, stream_id: int, kind: type[Stream] = Stream) -> Stream:
    return Stream.__new__(kind, stream_id=stream_id, device_index=index, device_type=_DEVICE_TYPE)


def current_stream(device: Device = None) -> Stream:
    index = use_device_or_current(device)
    return _wrap(index, _C.current_stream_id(index))


def default_stream(device: Device = None) -> Stream:
    return _wrap(use_device_or_current(device), 0)


def set_stream(stream: torch.Stream | None) -> None:
    """Makes `stream` the current one, and its device the current device."""
    if stream is None:
        return
    set_device(stream.device)
    _C.exchange_stream(stream.device_index, stream.stream_id)


class StreamContext:
    """As `set_stream`, within a `with` block. `stream` is an older name of `stream_ctx`."""

    def __init__(
        self, stream_ctx: torch.Stream | None = None, *, stream: torch.Stream | None = None
    ) -> None:
        self.stream = stream if stream_ctx is None else stream_ctx
        self._previous: list[tuple[int, Stream]] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            self._previous.append((current_device(), current_stream(self.stream.device)))
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            device, stream = self._previous.pop()
            set_stream(stream)
            set_device(device)


def stream(stream: torch.Stream | None) -> StreamContext:
    return StreamContext(stream)
