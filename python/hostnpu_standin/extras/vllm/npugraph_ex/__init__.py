"""The vendor's compiler. Here a graph is traced, and then runs operator by operator."""

from collections.abc import Callable
from typing import Any

from . import npu_fx_compiler
from .configs.compiler_config import CompilerConfig

__all__ = ["CompilerConfig", "get_npu_backend", "register_replacement"]


def get_npu_backend(*, compiler_config: CompilerConfig | None = None) -> Callable[..., Any]:
    return npu_fx_compiler._NpuFxCompiler()


def register_replacement(**pattern: Any) -> None:
    """A replacement only fuses operators for speed, so none is applied."""
