"""A client of the C API, on NumPy arrays. Its constants are its own, not read from the headers.

    x = acl.Tensor.of(np.float32([1.5]))
    out = acl.Tensor.empty([1], DType.INT32)
    acl.run("aclnnCast", x, DType.INT32, out)
    assert "must have shape" in acl.refusal("aclnnMul", x, x, acl.Tensor.empty([2], DType.FLOAT))

It frees nothing, so use it in a test marked `fresh`.
"""

import ctypes
import enum
import functools
import math

import ml_dtypes
import numpy as np
import pytest

from hostnpu._sdk import PREFIX

NULL_ARGUMENT, INVALID_ARGUMENT, NOT_IMPLEMENTED = 161001, 161002, 961001
UNTOUCHED = 0xA5  # What every byte of a new tensor holds.


class DType(enum.IntEnum):
    FLOAT = 0
    FLOAT16 = 1
    INT8 = 2
    INT32 = 3
    UINT8 = 4
    INT16 = 6
    UINT16 = 7
    UINT32 = 8
    INT64 = 9
    UINT64 = 10
    DOUBLE = 11
    BOOL = 12
    STRING = 13
    COMPLEX64 = 16
    COMPLEX128 = 17
    BF16 = 27
    INT4 = 29
    UINT1 = 30
    COMPLEX32 = 33
    HIFLOAT8 = 34
    FLOAT8_E5M2 = 35
    FLOAT8_E4M3FN = 36
    FLOAT8_E8M0 = 37
    FLOAT6_E3M2 = 38
    FLOAT6_E2M3 = 39
    FLOAT4_E2M1 = 40
    FLOAT4_E1M2 = 41


class Format(enum.IntEnum):
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    FRACTAL_NZ = 29
    NCDHW = 30
    NCL = 47


NIBBLES = (DType.INT4, DType.FLOAT4_E2M1, DType.FLOAT4_E1M2)

# The types that are missing here are read and written as bytes.
NUMPY = {
    DType.FLOAT: np.float32,
    DType.FLOAT16: np.float16,
    DType.INT8: np.int8,
    DType.INT32: np.int32,
    DType.UINT8: np.uint8,
    DType.INT16: np.int16,
    DType.UINT16: np.uint16,
    DType.UINT32: np.uint32,
    DType.INT64: np.int64,
    DType.UINT64: np.uint64,
    DType.DOUBLE: np.float64,
    DType.BOOL: np.bool_,
    DType.COMPLEX64: np.complex64,
    DType.COMPLEX128: np.complex128,
    DType.BF16: ml_dtypes.bfloat16,
    DType.COMPLEX32: np.dtype([("real", np.float16), ("imag", np.float16)]),
}


class Failed(Exception):
    """A function gave a status other than 0, or no object."""

    def __init__(self, status, message):
        super().__init__(status, message)
        self.status, self.message = status, message


@functools.cache
def _function(name):
    library = "acl_dvpp_op" if name.startswith("acldvpp") else "opapi"
    function = getattr(ctypes.CDLL(str(PREFIX / f"lib64/lib{library}.so")), name)
    if name.startswith("aclCreate"):
        function.restype = ctypes.c_void_p
    if name == "aclGetRecentErrMsg":
        function.restype = ctypes.c_char_p
    return function


def _to_c(argument):
    if isinstance(argument, int):
        return ctypes.c_int64(argument)
    if isinstance(argument, float):
        return ctypes.c_double(argument)
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data_as(ctypes.c_void_p)
    if isinstance(argument, list | tuple):
        return (ctypes.c_int64 * len(argument))(*argument)
    return argument


def call(name, *arguments):
    """Raises `Failed`. An aclCreate function returns its handle."""
    result = _function(name)(*map(_to_c, arguments))
    creates = name.startswith("aclCreate")
    if result is None if creates else result != 0:
        raise Failed(result, _function("aclGetRecentErrMsg")().decode())
    return ctypes.c_void_p(result) if creates else None


def failure(name, *arguments):
    with pytest.raises(Failed) as caught:
        call(name, *arguments)
    return caught.value


@functools.cache
def use_device():
    call("aclrtSetDevice", 0)


def allocate(size):
    use_device()
    address = ctypes.c_void_p()
    call("aclrtMalloc", ctypes.byref(address), max(size, 1), 0)
    call("aclrtMemset", address, size, UNTOUCHED, size)
    return address


class Tensor:
    """A descriptor of `size` bytes at `data`."""

    def __init__(self, data, size, shape, dtype, strides=None, offset=0, format=Format.ND):
        self.data, self.size, self.shape, self.dtype = data, size, tuple(shape), dtype
        self._as_parameter_ = call(
            "aclCreateTensor", self.shape, len(shape), dtype, strides, offset, format, None, 0, data
        )

    @classmethod
    def empty(cls, shape, dtype, format=Format.ND):
        size = math.prod(shape) * np.dtype(NUMPY.get(dtype, np.uint8)).itemsize
        size = (size + 1) // 2 if dtype in NIBBLES else size
        return cls(allocate(size), size, shape, dtype, format=format)

    @classmethod
    def of(cls, array, dtype=None, format=Format.ND):
        """`dtype` names what an array of codes holds. Two 4-bit codes share each of its bytes."""
        array = np.array(array, order="C")
        if dtype is None:
            dtype = next(key for key, value in NUMPY.items() if array.dtype == value)
        shape = (*array.shape[:-1], 2 * array.shape[-1]) if dtype in NIBBLES else array.shape
        tensor = cls.empty(shape, dtype, format)
        call("aclrtMemcpy", tensor.data, tensor.size, array, array.nbytes, 1)
        return tensor

    def view(self, shape, strides=None, offset=0, format=Format.ND):
        return Tensor(self.data, self.size, shape, self.dtype, strides, offset, format)

    def bytes(self):
        """All of the memory, whatever the view."""
        result = np.empty(self.size, np.uint8)
        call("aclrtMemcpy", result, self.size, self.data, self.size, 2)
        return result

    def read(self):
        """Of a tensor that is not a view. A 4-bit type gives one code for each element."""
        codes = self.bytes()
        if self.dtype in NIBBLES:
            codes = np.stack([codes & 0xF, codes >> 4], -1).ravel()[: math.prod(self.shape)]
        return codes.view(NUMPY.get(self.dtype, np.uint8)).reshape(self.shape)

    def is_untouched(self):
        return bool((self.bytes() == UNTOUCHED).all())


def scalar(value, dtype):
    return call("aclCreateScalar", np.array(value, NUMPY.get(dtype, np.uint8)), dtype)


def plan(operator, *arguments):
    """The first phase: gives the size of the workspace, and the executor."""
    size, executor = ctypes.c_uint64(), ctypes.c_void_p()
    call(f"{operator}GetWorkspaceSize", *arguments, ctypes.byref(size), ctypes.byref(executor))
    return size.value, executor


def run(operator, *arguments):
    size, executor = plan(operator, *arguments)
    call(operator, allocate(size) if size else None, size, executor, None)
    call("aclrtSynchronizeStream", None)


def refusal(operator, *arguments, status=INVALID_ARGUMENT):
    """The message with which the first phase refuses."""
    with pytest.raises(Failed) as caught:
        plan(operator, *arguments)
    assert caught.value.status == status, caught.value.message
    assert operator in caught.value.message
    return caught.value.message


def cast(tensor, dtype):
    tensor = tensor if isinstance(tensor, Tensor) else Tensor.of(tensor)
    out = Tensor.empty(tensor.shape, dtype)
    run("aclnnCast", tensor, dtype, out)
    return out.read()


class _Finding(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("message", ctypes.c_char_p))


def take_findings():
    """The kind and message of each finding since the last call."""
    kinds, found = ("chip", "race", "fallback", "precision", "untested", "slow"), []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(_Finding), ctypes.c_void_p)
    def keep(finding, _context):
        found.append((kinds[finding.contents.kind], finding.contents.message.decode()))

    call("hostnpuVisitFindings", keep, None, None)
    call("hostnpuClearFindings")
    return found
