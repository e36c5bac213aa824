"""Short names for the arguments of a C call."""

import ctypes

from support import acl
from support.acl import DType


def real(*shape):
    return acl.Tensor.empty(shape, DType.FLOAT)


def whole(*shape):
    return acl.Tensor.empty(shape, DType.INT64)


def octets(*shape):
    return acl.Tensor.empty(shape, DType.UINT8)


def number(value):
    return acl.scalar(value, DType.DOUBLE)


def ints(*values):
    return acl.call("aclCreateIntArray", values, len(values))


def flags(*values):
    return acl.call("aclCreateBoolArray", (ctypes.c_bool * len(values))(*values), len(values))


def listed(*tensors):
    handles = (ctypes.c_void_p * len(tensors))(*(tensor._as_parameter_ for tensor in tensors))
    return acl.call("aclCreateTensorList", handles, len(tensors))


def assert_refused(operator, *rows):
    """Each row is the arguments of a first phase, and then a part of the message."""
    for *arguments, message in rows:
        assert message in acl.refusal(operator, *arguments)


def assert_lacked(operator, *rows):
    """The same for what no card is known to refuse, but our kernel does not have."""
    for *arguments, message in rows:
        assert message in acl.refusal(operator, *arguments, status=acl.NOT_IMPLEMENTED)
