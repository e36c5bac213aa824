"""Keeps a stream busy. Otherwise its work is done by the time that the call returns."""

import contextlib
import ctypes


def block(stream):
    """Nothing queued on `stream` from now on runs before the result is called. Keep it alive."""
    libc, acl = ctypes.CDLL(None), ctypes.CDLL("libascendcl.so")
    semaphore = (ctypes.c_int64 * 8)()
    assert libc.sem_init(semaphore, 0, 0) == 0
    assert (
        acl.aclrtLaunchHostFunc(ctypes.c_void_p(stream.npu_stream), libc.sem_wait, semaphore) == 0
    )
    return lambda: libc.sem_post(semaphore)


@contextlib.contextmanager
def blocked(stream):
    """Nothing queued on `stream` within the block runs before the block ends."""
    release = block(stream)
    try:
        yield
    finally:
        release()
        stream.synchronize()
