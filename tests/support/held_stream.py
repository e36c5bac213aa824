"""Keeps a stream busy. Otherwise its work is done by the time that the call returns."""

import contextlib
import ctypes


@contextlib.contextmanager
def held(stream):
    """Nothing queued on `stream` within the block runs before the block ends."""
    libc, acl = ctypes.CDLL(None), ctypes.CDLL("libascendcl.so")
    semaphore = (ctypes.c_int64 * 8)()
    assert libc.sem_init(semaphore, 0, 0) == 0
    assert (
        acl.aclrtLaunchHostFunc(ctypes.c_void_p(stream.npu_stream), libc.sem_wait, semaphore) == 0
    )
    try:
        yield
    finally:
        libc.sem_post(semaphore)
        stream.synchronize()
