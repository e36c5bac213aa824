"""Misuse from C gives a status and a message, writes nothing, and leaves the device usable."""

import ctypes
import threading

import numpy as np
import pytest

from support import acl
from support.acl import DType, Tensor, failure

pytestmark = pytest.mark.fresh

KERNEL_FAULT, INVALID_HANDLE, NO_CONTEXT = 507035, 107000, 107002


def floats(*values):
    return Tensor.of(np.float32(values))


def assert_usable():
    assert acl.cast(np.float32([2.5]), DType.INT32) == 2


def fault_of(operator, *arguments):
    """As on a card, a bad address is found when the task runs."""
    with pytest.raises(acl.Failed) as caught:
        acl.run(operator, *arguments)
    assert caught.value.status == KERNEL_FAULT
    assert operator in caught.value.message
    assert_usable()
    return caught.value.message


def test_handles_that_are_destroyed_foreign_or_made_up():
    out, dead, two = Tensor.empty([1], DType.FLOAT), floats(1), acl.scalar(2, DType.FLOAT)
    acl.call("aclDestroyTensor", dead)
    alive = floats(1)  # In the place of the destroyed one.
    for handle in (dead, two, out.data, ctypes.c_void_p(1), ctypes.c_void_p(-1)):
        assert "not a live aclTensor" in acl.refusal("aclnnMul", alive, handle, out)
        assert "not a live aclTensor" in failure("aclGetDataType", handle, [0]).message
        assert "not a live aclTensor" in failure("aclDestroyTensor", handle).message
    acl.call("aclDestroyScalar", two)
    assert "not a live aclScalar" in acl.refusal("aclnnInplaceFillScalar", out, two)
    assert "not a live aclScalar" in failure("aclDestroyScalar", two).message
    acl.call("aclDestroyTensor", None)
    assert out.is_untouched()
    assert_usable()


def test_a_destroyed_stream():
    out, stream = Tensor.empty([1], DType.FLOAT), ctypes.c_void_p()
    acl.call("aclrtCreateStream", ctypes.byref(stream))
    acl.call("aclrtDestroyStream", stream)
    _, executor = acl.plan("aclnnInplaceCopy", out, floats(7))
    assert failure("aclnnInplaceCopy", None, 0, executor, stream).status == INVALID_HANDLE
    assert out.is_untouched()
    acl.call("aclnnInplaceCopy", None, 0, executor, None)
    acl.call("aclrtSynchronizeStream", None)
    assert out.read() == 7


def test_host_null_or_freed_memory_as_a_tensors():
    out, host, pinned = Tensor.empty([4], DType.FLOAT), np.ones(4, np.float32), ctypes.c_void_p()
    acl.call("aclrtMallocHost", ctypes.byref(pinned), 16)
    source, freed = floats(1, 2, 3, 4), acl.allocate(1 << 24)
    acl.call("aclrtFree", freed)
    for address in (host, pinned, None, freed):
        wrong = Tensor(address, 16, [4], DType.FLOAT)
        assert "src" in fault_of("aclnnInplaceCopy", out, wrong)
        assert "selfRef" in fault_of("aclnnInplaceCopy", wrong, source)
    assert out.is_untouched() and (host == 1).all()


def test_a_view_that_runs_past_its_allocation():
    memory, one = Tensor.empty([1024], DType.FLOAT), acl.scalar(1, DType.FLOAT)
    views = [([1100], None, 0), ([1024], None, 64), ([2], [1 << 40], 0), ([1], None, 1 << 50)]
    for shape, strides, offset in views:
        assert "selfRef" in fault_of(
            "aclnnInplaceFillScalar", memory.view(shape, strides, offset), one
        )
    assert memory.is_untouched()
    acl.run("aclnnInplaceFillScalar", memory.view([1], None, 1023), one)
    assert memory.read()[-1] == 1


def test_misaligned_data():
    memory = Tensor.empty([4], DType.FLOAT)
    odd = Tensor(ctypes.c_void_p(memory.data.value + 1), 4, [1], DType.FLOAT)
    assert "multiple of 4" in acl.refusal("aclnnInplaceCopy", odd, floats(1))


def test_sizes_that_overflow_or_are_negative():
    memory = Tensor.empty([4], DType.FLOAT)
    wrong = [
        ("overflow", [2**32, 2**32], None, 0),
        ("overflow", [2**32, 2**32], [0, 0], 0),
        ("overflow", [0, 2**62, 4], None, 0),
        ("overflow", [3], [2**63 - 1], 0),
        ("overflow", [1], None, 2**63 - 1),
        ("negative", [-1], None, 0),
        ("negative", [2], [-1], 1),
        ("negative", [2], None, -1),
    ]
    for text, *layout in wrong:
        with pytest.raises(acl.Failed, match=text):
            memory.view(*layout)
    create = ("aclCreateTensor", [1], 2**64 - 1, DType.FLOAT, None, 0, 2, None, 0, None)
    assert "at most" in failure(*create).message
    assert "at most" in failure("aclCreateIntArray", [1], 2**61).message
    assert "null" in failure("aclCreateIntArray", None, 1).message
    assert "null" in failure("aclCreateScalar", None, DType.FLOAT).message
    assert "must be an aclDataType" in failure("aclCreateScalar", [0], 99).message


def test_strides_that_no_element_uses_may_be_anything():
    memory, huge = floats(1, 2), 2**63 - 1
    assert acl.cast(memory.view([1, 2], [huge, 1]), DType.INT32).tolist() == [[1, 2]]


def test_a_workspace_that_is_too_small():
    out = Tensor.empty([1, 4096], DType.FLOAT)
    strided = Tensor.of(np.zeros(1024, np.uint8)).view([512], [2])
    size, executor = acl.plan("aclnnSignBitsUnpack", strided, 1, DType.FLOAT, out)
    acl.call("aclSetAclOpExecutorRepeatable", executor)
    workspace = acl.allocate(size)

    short = failure("aclnnSignBitsUnpack", workspace, size - 1, executor, None)
    assert short.status == acl.INVALID_ARGUMENT and f"at least {size}" in short.message
    assert failure("aclnnSignBitsUnpack", None, size, executor, None).status == acl.NULL_ARGUMENT
    for overstated in (acl.allocate(size // 2), np.zeros(size, np.uint8)):
        acl.call("aclnnSignBitsUnpack", overstated, size, executor, None)
        assert "workspace" in failure("aclrtSynchronizeStream", None).message
    assert out.is_untouched()

    acl.call("aclnnSignBitsUnpack", workspace, size, executor, None)
    acl.call("aclrtSynchronizeStream", None)
    assert (out.read() == -1).all()


def test_an_executor_run_twice_or_by_another_operator():
    x = floats(3)
    _, executor = acl.plan("aclnnInplaceMul", x, x)
    other = failure("aclnnMul", None, 0, executor, None)
    assert (
        other.status == acl.INVALID_ARGUMENT and "aclnnInplaceMulGetWorkspaceSize" in other.message
    )
    acl.call("aclnnInplaceMul", None, 0, executor, None)
    acl.plan("aclnnInplaceMul", x, x)  # In the place of the used one.
    again = failure("aclnnInplaceMul", None, 0, executor, None)
    assert again.status == acl.INVALID_ARGUMENT and "used up" in again.message
    assert failure("aclDestroyAclOpExecutor", executor).status == acl.INVALID_ARGUMENT
    assert failure("aclnnInplaceMul", None, 0, None, None).status == acl.NULL_ARGUMENT
    assert failure("aclSetAclOpExecutorRepeatable", None).status == 561103
    acl.call("aclrtSynchronizeStream", None)
    assert x.read() == 9


def test_a_double_free():
    address = acl.allocate(64)
    acl.call("aclrtFree", address)
    second = failure("aclrtFree", address)
    assert second.status == INVALID_HANDLE and "aclrtFree" in second.message
    assert_usable()


def test_calls_before_a_device_is_set():
    assert failure("aclrtMalloc", [0], 64, 0).status == NO_CONTEXT
    empty = Tensor(None, 0, [0], DType.FLOAT)
    _, executor = acl.plan("aclnnInplaceCopy", empty, empty)
    early = failure("aclnnInplaceCopy", None, 0, executor, None)
    assert early.status == NO_CONTEXT and "aclrtSetDevice" in early.message

    out, statuses = Tensor.empty([1], DType.FLOAT), []
    _, executor = acl.plan("aclnnInplaceCopy", out, floats(1))
    thread = threading.Thread(
        target=lambda: statuses.append(failure("aclnnInplaceCopy", None, 0, executor, None).status)
    )
    thread.start()
    thread.join()
    assert statuses == [NO_CONTEXT] and out.is_untouched()
