"""Options that choose how a card computes. Most change a result only with the card's numerics."""

import enum
import os
from typing import Any

from hostnpu import _C
from hostnpu.npu._paths import forwarding
from hostnpu.npu.utils import synchronize

__all__ = [
    "CubeMathType",
    "are_compatible_impl_enabled",
    "config",
    "conv",
    "get_mm_bmm_format_nd",
    "is_jit_compile_false",
    "matmul",
    "set_compile_mode",
    "set_mm_bmm_format_nd",
    "set_option",
    "use_compatible_impl",
]

# The options whose values torch_npu checks. It passes any other on to the card's compiler.
_CHOICES = {
    "ACL_PRECISION_MODE": ("allow_fp32_to_fp16", "must_keep_origin_dtype"),
    "ACL_OP_SELECT_IMPL_MODE": ("high_performance", "high_precision"),
    "ACL_AICORE_NUM": tuple(map(str, range(1, 33))),
    "ACL_OP_DEBUG_LEVEL": tuple("01234"),
    "ACL_OP_COMPILER_CACHE_MODE": ("disable", "enable", "force"),
}
# Each switch that an option sets, and the value that turns it on.
_SWITCHES = {
    "ACL_PRECISION_MODE": (_C.allows_float16, "allow_fp32_to_fp16"),
    "ALLOW_CONV_HF32": (_C.conv_hf32, "enable"),
    "ALLOW_INTERNAL_FORMAT": (_C.allows_tiled_formats, "enable"),
    "ALLOW_MATMUL_HF32": (_C.matmul_hf32, "enable"),
    "TORCH_NPU_USE_COMPATIBLE_IMPL": (_C.compatible, "1"),
}

_ELSEWHERE = """
    finalize_dump get_device_limit get_stream_limit init_dump reset_stream_limit set_aoe
    set_device_limit set_dump set_stream_limit
"""
__getattr__ = forwarding(__name__, _ELSEWHERE)

_jit_compile = False
_matmuls_in_nd = True


class CubeMathType(enum.IntEnum):
    KEEP_DTYPE = 0
    ALLOW_FP32_DOWN_PRECISION = 1
    USE_FP16 = 2
    USE_HF32 = 3
    FORCE_GRP_ACC_FOR_FP32 = 4
    USE_FP32_ADD = 4


def set_option(option: dict[str, Any]) -> None:
    if not isinstance(option, dict):
        raise TypeError(f"option is {option!r}; it must be a dict{_C.error_line(1)}")
    texts = {name: str(value) for name, value in option.items()}
    for name, text in texts.items():
        if text not in _CHOICES.get(name, [text]):
            accepted = ", ".join(_CHOICES[name])
            raise ValueError(f"{name} is {text!r}; it accepts {accepted}{_C.error_line(1)}")
    for name in texts.keys() & _SWITCHES.keys():
        switch, on = _SWITCHES[name]
        switch(texts[name] == on)
    if "jitCompile" in texts:
        set_compile_mode(texts["jitCompile"] == "enable")
    if texts.get("MM_BMM_ND_ENABLE") in ("enable", "disable"):
        set_mm_bmm_format_nd(texts["MM_BMM_ND_ENABLE"] == "enable")


def set_compile_mode(jit_compile: bool = False) -> None:
    global _jit_compile
    if _C.is_initialized():
        synchronize()
    _jit_compile = bool(jit_compile)


def is_jit_compile_false() -> bool:
    return not _jit_compile


def set_mm_bmm_format_nd(is_nd: bool = True) -> None:
    """Only stored: it chooses a layout, and the bytes here are always plain."""
    global _matmuls_in_nd
    _matmuls_in_nd = bool(is_nd)


def get_mm_bmm_format_nd() -> bool:
    return _matmuls_in_nd


def use_compatible_impl(is_enable: bool) -> None:
    """Has `gelu` follow `approximate`, and max pooling give indices, as PyTorch does."""
    _C.compatible(bool(is_enable))


def are_compatible_impl_enabled() -> bool:
    return _C.compatible()


def _hf32_switch(switch: Any) -> property:
    def assign(_owner: object, allowed: bool) -> None:
        if not isinstance(allowed, bool):
            raise TypeError(f"allow_hf32 is {allowed!r}; it must be a bool{_C.error_line(2)}")
        switch(allowed)

    return property(lambda _owner: switch(), assign)


class _Convolutions:
    allow_hf32 = _hf32_switch(_C.conv_hf32)


class _Matmuls:
    allow_hf32 = _hf32_switch(_C.matmul_hf32)

    @property
    def cube_math_type(self) -> CubeMathType | None:
        return None if _C.cube_math_type() < 0 else CubeMathType(_C.cube_math_type())

    @cube_math_type.setter
    def cube_math_type(self, value: CubeMathType) -> None:
        if not isinstance(value, CubeMathType):
            raise TypeError(f"cube_math_type is {value!r}; it must be a torch.npu.CubeMathType")
        _C.cube_math_type(value)


class _Config:
    def _set_allow_internal_format(self, allowed: bool) -> None:
        _C.allows_tiled_formats(bool(allowed))

    # Write-only, as in torch_npu: reading it is an AttributeError.
    allow_internal_format = property(fset=_set_allow_internal_format)


config = _Config()
conv = _Convolutions()
matmul = _Matmuls()
use_compatible_impl(os.environ.get("TORCH_NPU_USE_COMPATIBLE_IMPL", "").strip() == "1")
