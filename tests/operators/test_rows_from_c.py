"""What follows from an operator's row, as a C client sees it."""

import ctypes

import numpy as np
import pytest

from support import acl
from support.acl import DType

from .c_arguments import listed, number, real, whole

pytestmark = pytest.mark.fresh

X = [np.float32([[1, 4], [9, 16]]), np.float32([0.25])]
Y = [np.float32([[2, 3], [5, 7]]), np.float32([-4])]


def on_device(arrays):
    return [acl.Tensor.of(array) for array in arrays]


def numbers(*values):
    handles = (ctypes.c_void_p * len(values))(*map(number, values))
    return acl.call("aclCreateScalarList", handles, len(values))


UNARY = {"Sin": np.sin, "Cos": np.cos, "Tanh": np.tanh, "Log": np.log, "Sqrt": np.sqrt}
UNARY |= {"Reciprocal": np.reciprocal}

# The operands after the first list ("y" is a second one), and each position's result.
FOREACH = {
    **{name: ((), lambda x, y, i, f=f: f(x)) for name, f in UNARY.items()},
    "Neg": ((), lambda x, y, i: -x),
    "Abs": ((), lambda x, y, i: abs(x)),
    "MulList": (("y",), lambda x, y, i: x * y),
    "DivList": (("y",), lambda x, y, i: x / y),
    "AddListV2": (("y", 3), lambda x, y, i: x + 3 * y),
    "SubListV2": (("y", 3), lambda x, y, i: x - 3 * y),
    "LerpScalar": (("y", 0.25), lambda x, y, i: x + 0.25 * (y - x)),
    "AddcmulScalarV2": (("y", "y", 3), lambda x, y, i: x + 3 * y * y),
    "AddcdivScalarV2": (("y", "y", 3), lambda x, y, i: x + 3),
}
for _name, _f in {"Mul": np.multiply, "Div": np.divide, "Add": np.add, "Sub": np.subtract}.items():
    FOREACH[f"{_name}ScalarV2"] = ((3,), lambda x, y, i, f=_f: f(x, 3))
    FOREACH[f"{_name}ScalarList"] = (((3, 5),), lambda x, y, i, f=_f: f(x, (3, 5)[i]))


def test_foreach_forms():
    def argument(value):
        if value == "y":
            return listed(*on_device(Y))
        return numbers(*value) if isinstance(value, tuple) else number(value)

    for name, (rest, formula) in FOREACH.items():
        tensors = on_device(X)
        both = listed(*tensors)
        acl.run(f"aclnnForeach{name}", both, *map(argument, rest), both)
        for i, tensor in enumerate(tensors):
            np.testing.assert_allclose(tensor.read(), formula(X[i], Y[i], i), 1e-6, err_msg=name)


def test_foreach_lists_must_be_equally_long():
    two, one = listed(real(2), real(2)), listed(real(2))
    assert "out has 1 entries, but must have the 2 of self" in acl.refusal(
        "aclnnForeachNeg", two, one
    )


def test_in_place_and_scalar_forms():
    x, y = X[0], Y[0]
    forms = {
        **{f"Inplace{name}": ((), f(x)) for name, f in UNARY.items()},
        "InplaceRsqrt": ((), x**-0.5),
        "InplaceRelu": ((), x),
        "InplaceSub": ((acl.Tensor.of(y), number(2)), x - 2 * y),
        "InplaceSubs": ((number(3), number(2)), x - 6),
        "InplaceDiv": ((acl.Tensor.of(y),), x / y),
        "InplaceDivs": ((number(4),), x / 4),
    }
    for name, (rest, expected) in forms.items():
        tensor = acl.Tensor.of(x)
        acl.run(f"aclnn{name}", tensor, *rest)
        np.testing.assert_allclose(tensor.read(), expected, 1e-6, err_msg=name)
    for name, expected in ("And", [0, 4]), ("Or", [7, 14]):
        out, six = whole(2), acl.scalar(6, DType.INT64)
        acl.run(f"aclnnBitwise{name}Scalar", acl.Tensor.of(np.int64([1, 12])), six, out)
        assert out.read().tolist() == expected


def view_shape(tensor):
    dims, rank = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
    acl.call("aclGetViewShape", tensor, ctypes.byref(dims), ctypes.byref(rank))
    return dims[: rank.value]


@pytest.mark.parametrize("values", [[[0, 2, 0], [np.nan, -0.0, 1]], [[0, 0]], 5, [[], []]])
def test_a_launch_sets_the_size_of_its_output(values):
    array = np.float32(values)
    out = whole(array.size, array.ndim)
    size, executor = acl.plan("aclnnNonzero", acl.Tensor.of(array), out)
    assert view_shape(out) == [array.size, array.ndim]
    acl.call("aclnnNonzero", acl.allocate(size), size, executor, None)
    acl.call("aclrtSynchronizeStream", None)
    expected = np.argwhere(array)
    assert view_shape(out) == list(expected.shape)
    assert out.read()[: len(expected)].tolist() == expected.tolist()
    acl.run("aclnnInplaceCopy", whole(*expected.shape), out)


def test_a_gap_has_a_status_of_its_own():
    wide = acl.Tensor.empty([2], DType.DOUBLE)
    deep = real(*[1] * 9)
    assert "hostnpu" in acl.refusal("aclnnSin", deep, deep, status=acl.NOT_IMPLEMENTED)
    refusal = acl.refusal("aclnnLogAddExp", wide, wide, wide)
    assert "DT_DOUBLE" in refusal and "API tables" in refusal and "hostnpu's" not in refusal


def test_a_launch_by_name():
    x, out = acl.Tensor.of(X[0]), real(2, 2)
    packed = (ctypes.c_void_p * 2)(x._as_parameter_, out._as_parameter_)
    size, executor = ctypes.c_uint64(), ctypes.c_void_p()
    results = ctypes.byref(size), ctypes.byref(executor)
    first_phase = "hostnpuGetWorkspaceSizeByName"
    acl.call(first_phase, b"aclnnSqrt", packed, 2, *results)
    acl.call("hostnpuLaunchExecutor", None, 0, executor, None)
    acl.call("aclrtSynchronizeStream", None)
    assert out.read().tolist() == [[1, 2], [3, 4]]
    assert "takes 2" in acl.failure(first_phase, b"aclnnSqrt", packed, 1, *results).message
    assert (
        acl.failure(first_phase, b"aclnnSqrtt", packed, 2, *results).status == acl.NOT_IMPLEMENTED
    )
    assert "used up" in acl.failure("hostnpuLaunchExecutor", None, 0, executor, None).message
