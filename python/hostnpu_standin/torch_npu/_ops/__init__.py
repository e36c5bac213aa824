"""The fused operators of `torch.ops.npu`. Importing a module registers it."""

from . import (  # noqa: F401
    activation,
    attention,
    encodings,
    formats,
    grouped_matmul,
    loss,
    moe,
    norm,
    optimizer,
    quantize,
    rotary,
)
from .registry import EXPORTS

__all__ = ["EXPORTS"]
