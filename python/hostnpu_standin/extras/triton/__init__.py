"""Triton kernels on npu tensors, through upstream Triton's interpreter."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec

from hostnpu_standin import run_after_import

NEEDS = {"triton": "Install it with: pip install triton"}


def start() -> None:
    if "triton" in sys.modules and os.environ.get("TRITON_INTERPRET") != "1":
        raise ValueError("Triton has been imported already. Set HOSTNPU_EXTRAS=triton instead.")
    os.environ["TRITON_INTERPRET"] = "1"
    if "triton" in sys.modules:
        _adapt()


def find_spec(name: str, installed: Callable[[], ModuleSpec | None]) -> ModuleSpec | None:
    spec = installed() if name == "triton" else None
    return run_after_import(spec, _adapt) if spec else None


def _adapt() -> None:
    from . import arithmetic, backend, launch, memory

    for part in (arithmetic, backend, launch, memory):
        part.install()
