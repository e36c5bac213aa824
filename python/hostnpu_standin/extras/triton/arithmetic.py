"""Where the interpreter computes otherwise than a card.

It holds bfloat16 as bits and computes on those as integers, it labels a comparison with the dtype
of its operands, and it takes only blocks whose lengths are powers of two.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle


def widen(bits: np.ndarray) -> np.ndarray:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def narrow(values: np.ndarray) -> np.ndarray:
    """To the nearest bfloat16, and a tie to the even one."""
    bits = values.astype(np.float32).view(np.uint32)
    rounded = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)


def _converted(value: Any, old: tl.dtype, new: tl.dtype, convert: Callable[..., Any]) -> Any:
    if isinstance(value, TensorHandle) and value.dtype.scalar == old:
        return TensorHandle(convert(value.data), new)
    if isinstance(value, tl.tensor) and value.dtype == old:
        handle = TensorHandle(convert(value.handle.data), new)
        return tl.tensor(handle, tl.block_type(new, value.shape) if value.type.is_block() else new)
    if type(value) in (list, tuple):
        return type(value)(_converted(item, old, new, convert) for item in value)
    return value


def _widened(value: Any) -> Any:
    return _converted(value, tl.bfloat16, tl.float32, widen)


def _in_float32(method: Callable[..., Any], like: int) -> Callable[..., Any]:
    """The result is bfloat16 again if the argument at the position `like` is."""

    @functools.wraps(method)
    def widening(self: Any, *arguments: Any, **options: Any) -> Any:
        result = method(self, *map(_widened, arguments), **options)
        if isinstance(result, TensorHandle) and result.data.dtype == np.bool_:
            return TensorHandle(result.data, tl.int1)
        if arguments[like].dtype.scalar != tl.bfloat16:
            return result
        return _converted(result, tl.float32, tl.bfloat16, narrow)

    return widening


def _casting(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def cast(self: Any, source: TensorHandle, target: tl.dtype, *rounding: Any) -> Any:
        source = _widened(source)
        if target.scalar != tl.bfloat16 or interpreter._ir.ROUNDING_MODE.RTZ in rounding:
            is_done = source.dtype.scalar == target.scalar
            return source if is_done else method(self, source, target, *rounding)
        if source.dtype.scalar.is_fp8():
            source = method(self, source, tl.float16, *rounding)
        return TensorHandle(narrow(source.data), tl.bfloat16)

    return cast


def _allow_any_block_length() -> None:
    triton._utils.is_power_of_two = lambda length: True
    arange = interpreter.TritonSemantic.arange

    @functools.wraps(arange)
    def any_arange(self: Any, start: int, end: int, **options: Any) -> tl.tensor:
        if not (isinstance(start, int) and isinstance(end, int) and 0 <= start < end < 2**31):
            return arange(self, start, end, **options)
        handle = TensorHandle(np.arange(start, end, dtype=np.int32), tl.int32)
        return tl.tensor(handle, tl.block_type(tl.int32, [end - start]))

    interpreter.TritonSemantic.arange = any_arange


def install() -> None:
    for owner, methods in (
        (
            InterpreterBuilder,
            {"unary_op": 0, "binary_op": 0, "ternary_op": 2, "create_fma": 2, "create_dot": 2},
        ),
        (interpreter.ReduceOps, {"sum": 0, "min_max": 0}),
        (interpreter.ScanOps, {"cumsum": 0, "cumprod": 0}),
    ):
        for name, like in methods.items():
            setattr(owner, name, _in_float32(getattr(owner, name), like))
    for name in ("cast_impl", "create_fp_to_fp"):
        setattr(InterpreterBuilder, name, _casting(getattr(InterpreterBuilder, name)))
    _allow_any_block_length()
