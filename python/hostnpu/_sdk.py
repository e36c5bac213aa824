"""The C SDK inside the package, called without PyTorch."""

import ctypes
import functools
import os
from pathlib import Path

PREFIX = Path(__file__).resolve().with_name("sdk")

# By aclDataType number, in the order in which tables list them.
DTYPE_NAMES = {
    12: "BOOL",
    2: "INT8",
    4: "UINT8",
    6: "INT16",
    3: "INT32",
    9: "INT64",
    1: "FLOAT16",
    0: "FLOAT",
    11: "DOUBLE",
    16: "COMPLEX64",
    17: "COMPLEX128",
    7: "UINT16",
    8: "UINT32",
    10: "UINT64",
    27: "BF16",
    33: "COMPLEX32",
    34: "HIFLOAT8",
    35: "FLOAT8_E5M2",
    36: "FLOAT8_E4M3FN",
    40: "FLOAT4_E2M1",
    41: "FLOAT4_E1M2",
    29: "INT4",
}


class SdkError(RuntimeError):
    """The SDK is missing, or one of its functions failed."""


def prefix() -> Path:
    if not (PREFIX / "lib64/libopapi.so").exists():
        raise SdkError(f"{PREFIX} has no libraries. Install hostnpu again, or run `make build`.")
    return PREFIX


def library_path() -> str:
    """LD_LIBRARY_PATH, with our libraries first."""
    return os.pathsep.join(
        filter(None, (str(prefix() / "lib64"), os.environ.get("LD_LIBRARY_PATH")))
    )


def call(function: str, *arguments: object) -> None:
    if getattr(_library(), function)(*arguments) != 0:
        message = _library().aclGetRecentErrMsg().decode(errors="replace")
        raise SdkError(message.strip().removeprefix(f"{function}: "))


def dtypes_in(mask: int) -> tuple[str, ...]:
    return tuple(name for number, name in DTYPE_NAMES.items() if mask >> number & 1)


@functools.cache
def _library() -> ctypes.CDLL:
    """libopapi's handle also reaches the runtime and the object API."""
    library = ctypes.CDLL(str(prefix() / "lib64/libopapi.so"))
    library.aclGetRecentErrMsg.restype = ctypes.c_char_p
    return library
