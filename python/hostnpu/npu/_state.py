"""Initialisation, and the reading of `device` arguments."""

import multiprocessing
import operator
from collections.abc import Callable
from typing import TypeAlias

import torch

import hostnpu_standin
from hostnpu import _C

Device: TypeAlias = torch.device | str | int | None

_waiting_calls: list[Callable[[], object]] = []


def _lazy_init() -> None:
    """PyTorch calls this before the first tensor is made on the device."""
    if not _C.is_initialized():
        hostnpu_standin.check_setting()
        _refuse_in_forked_loader_worker()
    _C.initialize()
    while _waiting_calls:
        _waiting_calls.pop(0)()


def _lazy_call(callback: Callable[[], object], **_options: object) -> None:
    """Calls `callback` now if the device is initialised, and otherwise when it is."""
    if _C.is_initialized():
        callback()
    else:
        _waiting_calls.append(callback)


def _refuse_in_forked_loader_worker() -> None:
    # torch_npu initialises the parent when a DataLoader starts workers, so they always fail. We
    # give the same failure without opening the device in programs that never use it.
    if torch.utils.data.get_worker_info() and multiprocessing.get_start_method() == "fork":
        raise RuntimeError(
            "Cannot re-initialize NPU in forked subprocess. Have the DataLoader's workers return "
            "CPU tensors, or give it multiprocessing_context='spawn'."
        )


def parse_index(device: Device) -> int | None:
    """The index in `device`, unchecked. None stands for the current device."""
    if isinstance(device, (str, torch.device)):
        parsed = torch.device(device)
        if parsed.type != "npu":
            raise ValueError(f"Expected a npu device, but got: {parsed}")
        return parsed.index
    return None if device is None else operator.index(device)


def checked_index(device: Device, error: type[Exception] = RuntimeError) -> int:
    """The index of an existing device, or -1 for the current one. Does not initialise."""
    index = parse_index(device)
    if index is None:
        return -1
    count = _C.device_count()
    if not 0 <= index < count:
        raise error(
            f"Invalid device index: npu:{index} does not exist, as the device count is {count} "
            "(see HOSTNPU_DEVICES and ASCEND_RT_VISIBLE_DEVICES)."
        )
    return index


def use_device(device: Device, error: type[Exception] = RuntimeError) -> int:
    """Initialises, and gives the index of an existing device."""
    _lazy_init()
    index = checked_index(device, error)
    return _C.bind_device(-1) if index < 0 else index


def use_device_or_current(device: Device) -> int:
    """The same, but a negative index stands for the current device."""
    index = parse_index(device)
    return use_device(None if index is None or index < 0 else index)
