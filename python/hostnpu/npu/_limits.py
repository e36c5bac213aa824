"""How many cores a program may use on a device or a stream. That changes only a card's speed."""

import operator

from hostnpu import _C
from hostnpu.npu._state import use_device
from hostnpu.npu.streams import Stream

__all__ = [
    "get_device_limit",
    "get_stream_limit",
    "reset_stream_limit",
    "set_device_limit",
    "set_stream_limit",
]

Limits = dict[str, int]

_KEYS = {"cube_num": "cube_core_num", "vector_num": "vector_core_num"}

_of_devices: dict[int, Limits] = {}
_of_streams: dict[tuple[int, int], Limits] = {}


def set_device_limit(device: int, cube_num: int = -1, vector_num: int = -1) -> None:
    """-1 leaves a limit as it is. A process may call this once."""
    if _of_devices:
        raise RuntimeError("set_device_limit has already been called; a process may call it once")
    _of_devices[device] = _checked(_index(device), cube_num=cube_num, vector_num=vector_num)


def get_device_limit(device: int) -> Limits:
    return _cores(_index(device)) | _of_devices.get(device, {})


def set_stream_limit(stream: Stream, cube_num: int = -1, vector_num: int = -1) -> None:
    key = _key(stream)
    limits = _checked(stream.device_index, cube_num=cube_num, vector_num=vector_num)
    _of_streams.setdefault(key, {}).update(limits)


def get_stream_limit(stream: Stream) -> Limits:
    """Where the stream has no limit of its own, that of its device."""
    own = _of_streams.get(_key(stream), {})
    return get_device_limit(stream.device_index) | own


def reset_stream_limit(stream: Stream) -> None:
    _of_streams.pop(_key(stream), None)


def _index(device: int) -> int:
    if type(device) is not int:
        raise TypeError(f"device is {device!r}; it must be an int{_C.error_line(2)}")
    return use_device(device, AssertionError)


def _key(stream: Stream) -> tuple[int, int]:
    if not isinstance(stream, Stream):
        raise AssertionError(f"stream is {stream!r}; it must be a Stream{_C.error_line(2)}")
    return stream.device_index, stream.stream_id


def _cores(index: int) -> Limits:
    resources = _C.device_resources(index)
    return {key: resources[key] for key in _KEYS.values()}


def _checked(index: int, **counts: int) -> Limits:
    cores = _cores(index)
    for name, count in counts.items():
        if not -1 <= operator.index(count) <= (most := cores[_KEYS[name]]):
            raise RuntimeError(
                f"{name} is {count}; it must be -1, or from 0 to {most}{_C.error_line(3)}"
            )
    return {_KEYS[name]: count for name, count in counts.items() if count != -1}
