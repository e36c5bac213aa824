"""The runtime's functions, which return their status."""

import ctypes

from hostnpu import _sdk


def memcpy(destination: int, capacity: int, source: int, count: int, kind: int) -> int:
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    copy = ctypes.CDLL(str(_sdk.prefix() / "lib64/libascendcl.so")).aclrtMemcpy
    return int(copy(pointer(destination), size(capacity), pointer(source), size(count), kind))
