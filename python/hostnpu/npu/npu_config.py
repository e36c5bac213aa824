"""Options that choose how a card computes. They are kept, and change no result here."""

import types

from hostnpu import _C
from hostnpu.npu.utils import synchronize

__all__ = ["config", "conv", "is_jit_compile_false", "matmul", "set_compile_mode"]

conv = types.SimpleNamespace(allow_hf32=True)
matmul = types.SimpleNamespace(allow_hf32=False)

_jit_compile = False


def set_compile_mode(jit_compile: bool = False) -> None:
    global _jit_compile
    if _C.is_initialized():
        synchronize()
    _jit_compile = bool(jit_compile)


def is_jit_compile_false() -> bool:
    return not _jit_compile


class _Config:
    _allow_internal_format = False

    def _set_allow_internal_format(self, allowed: bool) -> None:
        self._allow_internal_format = bool(allowed)

    # Write-only, as in torch_npu: reading it is an AttributeError.
    allow_internal_format = property(fset=_set_allow_internal_format)


config = _Config()
