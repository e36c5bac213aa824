"""The settings of the vendor's launch queue and watchdog, and its bare runtime calls."""

import ctypes
import operator
import os
import warnings

from hostnpu import _C
from hostnpu.npu._lacking import lacking
from hostnpu.npu._state import use_device
from hostnpu.npu.utils import synchronize

__all__ = [
    "current_blas_handle",
    "get_task_queue_enable",
    "npurt",
    "set_op_timeout_ms",
    "set_task_queue_enable",
]


def set_task_queue_enable(mode: int | str) -> None:
    """We have no launch queue. As on a card, level 2 rules out capturing a graph."""
    level = int(mode) if isinstance(mode, str) else mode
    if level not in (0, 1, 2):
        raise RuntimeError(f"mode is {mode!r}; it accepts 0, 1 or 2{_C.error_line(3)}")
    if _C.is_initialized():
        synchronize()
    _C.task_queue_level(0 if _launches_block() else level)


def get_task_queue_enable() -> int:
    if _C.task_queue_level() >= 0:
        return _C.task_queue_level()
    return 0 if _launches_block() else int(_variable("TASK_QUEUE_ENABLE") or 1)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().strip("\"'")


def _launches_block() -> bool:
    return _variable("ASCEND_LAUNCH_BLOCKING") == "1"


def set_op_timeout_ms(timeout: int) -> None:
    """Only checked, as in the C API: the host's times must not make an operator fail."""
    if not 0 <= operator.index(timeout) < 2**32:
        raise RuntimeError(f"timeout is {timeout}; it must fit a uint32{_C.error_line(3)}")
    use_device(None)


def current_blas_handle() -> None:
    warnings.warn("An NPU has no BLAS handle, so this gives None.", stacklevel=2)


class _Runtime:
    """As `torch.cuda.cudart()`: arguments are addresses, and the result is a status."""

    _PINNING = "it pins memory that the program has allocated. Use pin_memory()"
    npuHostRegister = staticmethod(lacking("npuHostRegister", _PINNING))
    npuHostUnregister = staticmethod(lacking("npuHostUnregister", _PINNING))

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    def npuStreamCreate(self, address_of_handle: int, /) -> int:
        use_device(None)
        return int(self._library.aclrtCreateStream(ctypes.c_void_p(address_of_handle)))

    def npuStreamDestroy(self, handle: int, /) -> int:
        return int(self._library.aclrtDestroyStream(ctypes.c_void_p(handle)))


def npurt() -> _Runtime:
    from hostnpu import _sdk

    use_device(None)
    return _Runtime(_sdk._library())
