"""A kernel's launch is one task of the current stream, so it can be traced and captured."""

import functools
import inspect
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter
from triton.runtime.jit import TensorWrapper

from hostnpu._autoload import observer

from .memory import TAG_SHIFT, Accesses, Region, Rows

# The interpreter keeps its state in globals.
_interpreting = threading.RLock()


def _tensors_in(value: Any) -> list[Any]:
    if isinstance(value, tuple):
        return [tensor for item in value for tensor in _tensors_in(item)]
    if isinstance(value, TensorWrapper):
        return [value.base]
    return [value] if hasattr(value, "untyped_storage") else []


class _Launch:
    """It holds addresses and no tensors, so that a graph keeps no more alive than on a card."""

    def __init__(self, run: Callable[..., None], arguments: dict[str, Any]) -> None:
        self._run = run
        self._regions: list[Region] = []
        self._arguments = {name: self._bound(name, value) for name, value in arguments.items()}
        self.error: Exception | None = None

    def _bound(self, name: str, value: Any) -> Any:
        if isinstance(value, tuple) and _tensors_in(value):
            return interpreter._tuple_create(value, [self._bound(name, item) for item in value])
        if not _tensors_in(value):
            return value
        (tensor,) = _tensors_in(value)
        on_host = tensor.device.type != "npu"
        if on_host and not tensor.is_pinned():
            raise ValueError(
                f"Pointer argument {name} cannot be accessed from Triton (cpu tensor?)"
            )
        storage = tensor.untyped_storage()
        self._regions.append(Region(name, storage.data_ptr(), storage.nbytes(), on_host))
        kind = interpreter._implicit_cvt(value).type
        address = np.array([value.data_ptr() | len(self._regions) << TAG_SHIFT], np.uint64)
        return tl.tensor(interpreter.TensorHandle(address, kind), kind)

    def __call__(self) -> list[Rows]:
        with _interpreting, np.errstate(all="ignore"):
            outer, Accesses.current = Accesses.current, (accesses := Accesses(self._regions))
            try:
                self._run(**self._arguments)
            except Exception as error:
                self.error = error
                raise
            finally:
                Accesses.current = outer
        return accesses.rows()


def _on_the_stream(interpret: Callable[..., None]) -> Callable[..., None]:
    def launch(executor: Any, *positional: Any, **named: Any) -> None:
        tensors = _tensors_in((*positional, *named.values()))
        on_device = [tensor for tensor in tensors if tensor.device.type == "npu"]
        known = {name: value for name, value in named.items() if name in executor.arg_names}
        arguments = inspect.getcallargs(executor.fn, *positional, **known)
        for hook in executor.pre_run_hooks:
            hook(*positional, **known)
        grid = executor.grid(arguments) if callable(executor.grid) else executor.grid
        fixed = interpreter.GridExecutor(executor.fn, executor.arg_names, tuple(map(int, grid)))
        task = _Launch(functools.partial(interpret, fixed), arguments)
        stream = sys.modules["torch"].npu.current_stream().npu_stream
        try:
            observer().submit_function(executor.fn.__name__, on_device, task, stream)
        except RuntimeError as error:
            raise error from task.error

    def untraced(*positional: Any, **named: Any) -> None:
        dynamo = sys.modules.get("torch._dynamo")
        (dynamo.disable(launch) if dynamo else launch)(*positional, **named)

    return untraced


def install() -> None:
    interpreter.GridExecutor.__call__ = _on_the_stream(interpreter.GridExecutor.__call__)
