"""The switch of convolutions, in the form of `torch.backends.cudnn`."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType

from hostnpu import _C

__all__ = ["allow_hf32", "version"]

allow_hf32: bool


def version() -> None:
    warnings.warn("torch_npu does not tell the version of aclnn, so this gives None.", stacklevel=2)


@contextlib.contextmanager
def flags(allow_hf32: bool = True) -> Iterator[None]:
    before = _C.conv_hf32()
    _C.conv_hf32(bool(allow_hf32))
    try:
        yield
    finally:
        _C.conv_hf32(before)


class _Module(ModuleType):
    @property
    def allow_hf32(self) -> bool:
        return _C.conv_hf32()

    @allow_hf32.setter
    def allow_hf32(self, allowed: bool) -> None:
        _C.conv_hf32(bool(allowed))


sys.modules[__name__].__class__ = _Module
