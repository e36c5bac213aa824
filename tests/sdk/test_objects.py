"""The descriptors and executors of the operator API, used as real clients use them."""

import ctypes
import threading

import numpy as np
import pytest

from support import acl
from support.acl import DType, Format, Tensor, call

pytestmark = pytest.mark.fresh


def number(getter, handle, kind=ctypes.c_int64):
    result = kind()
    call(getter, handle, ctypes.byref(result))
    return result.value


def dims(getter, tensor):
    values, count = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
    call(getter, tensor, ctypes.byref(values), ctypes.byref(count))
    return values[: count.value]


def test_a_tensor_reports_what_it_was_given():
    tensor = call("aclCreateTensor", [2, 3], 2, DType.INT16, [1, 4], 5, Format.NCL, [99], 1, None)
    assert dims("aclGetViewShape", tensor) == [2, 3]
    assert dims("aclGetViewStrides", tensor) == [1, 4]
    assert dims("aclGetStorageShape", tensor) == [99]
    assert number("aclGetViewOffset", tensor) == 5
    assert number("aclGetDataType", tensor, ctypes.c_int) == DType.INT16
    assert number("aclGetFormat", tensor, ctypes.c_int) == Format.NCL
    assert dims("aclGetViewStrides", Tensor(None, 0, [2, 3, 4], DType.FLOAT)) == [12, 4, 1]
    for arguments in ((None, [0], [0]), (tensor, None, [0]), (tensor, [0], None)):
        assert acl.failure("aclGetViewStrides", *arguments).status == acl.NULL_ARGUMENT


def test_arrays():
    for kind, dtype in {"Int": np.int64, "Float": np.float32, "Bool": np.bool_}.items():
        for count in (0, 3):
            array = call(f"aclCreate{kind}Array", np.ones(count, dtype) if count else None, count)
            assert number(f"aclGet{kind}ArraySize", array) == count
            call(f"aclDestroy{kind}Array", array)
            assert "not a live" in acl.failure(f"aclDestroy{kind}Array", array).message


def test_a_list_owns_its_items():
    items = {
        "Tensor": Tensor(None, 0, [1], DType.FLOAT)._as_parameter_,
        "Scalar": acl.scalar(1, DType.FLOAT),
    }
    for kind, item in items.items():
        twice = call(f"aclCreate{kind}List", [item.value] * 2, 2)
        assert number(f"aclGet{kind}ListSize", twice) == 2
        call(f"aclDestroy{kind}List", twice)
        assert "not a live" in acl.failure(f"aclDestroy{kind}", item).message


def test_storage_dims_do_not_bound_a_view():
    memory = Tensor.of(np.float32([1, 2, 3, 4]))
    view = call("aclCreateTensor", [2], 1, DType.FLOAT, [1], 2, Format.ND, [2], 1, memory.data)
    out = Tensor.empty([2], DType.FLOAT)
    acl.run("aclnnInplaceCopy", out, view)
    assert out.read().tolist() == [3, 4]


def test_a_repeatable_executor_runs_again_and_at_other_addresses():
    x, y = Tensor.of(np.float32([1, 2])), Tensor.of(np.float32([10, 20]))
    out = Tensor.empty([2], DType.FLOAT)
    _, executor = acl.plan("aclnnMuls", x, acl.scalar(3, DType.FLOAT), out)
    call("aclSetAclOpExecutorRepeatable", executor)

    def launch(result):
        call("aclnnMuls", None, 0, executor, None)
        call("aclrtSynchronizeStream", None)
        return result.read().tolist()

    assert launch(out) == [3, 6]
    call("aclSetInputTensorAddr", executor, 0, x, y.data)
    assert launch(out) == [30, 60]
    call("aclSetOutputTensorAddr", executor, 0, out, y.data)
    assert launch(y) == [30, 60]
    call("aclSetTensorAddr", executor, 1, out, out.data)
    assert launch(out) == [90, 180]
    assert "below 1" in acl.failure("aclSetInputTensorAddr", executor, 1, x, y.data).message
    call("aclDestroyAclOpExecutor", executor)
    assert acl.failure("aclnnMuls", None, 0, executor, None).status == acl.INVALID_ARGUMENT


def test_queued_work_outlives_its_descriptors_and_buffers():
    x, out = Tensor.of(np.float32([1, 2])), Tensor.empty([2], DType.FLOAT)
    three, release = acl.scalar(3, DType.FLOAT), threading.Event()
    hold = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: release.wait(30))
    call("aclrtLaunchHostFunc", None, hold, None)

    call("aclnnMuls", None, *acl.plan("aclnnMuls", x, three, out), None)
    call("aclDestroyTensor", x)
    call("aclDestroyTensor", out)
    call("aclDestroyScalar", three)
    call("aclrtFree", x.data)
    acl.plan("aclnnInplaceMuls", Tensor.of(np.int8([5])), acl.scalar(7, DType.INT8))
    assert out.is_untouched()

    release.set()
    call("aclrtSynchronizeStream", None)
    assert out.read().tolist() == [3, 6]
