"""Lets a name of `torch.npu` be imported from the module in which torch_npu defines it."""

import sys
from collections.abc import Callable
from typing import Any


def forwarding(module: str, names: str) -> Callable[[str], Any]:
    """The `__getattr__` of `module`. `names` are separated by spaces."""

    def find(name: str) -> Any:
        if name not in names.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(sys.modules["hostnpu.npu"], name)

    return find
