"""The fused operators of `torch.ops.npu`. Importing a module registers it."""

from . import (  # noqa: F401
    activation,
    attention,
    caches,
    encodings,
    formats,
    grouped_matmul,
    inference_attention,
    loss,
    moe,
    norm,
    optimizer,
    quantize,
    quantized_matmul,
    rotary,
    routing,
    selection,
    simple,
)
from .registry import EXPORTS

__all__ = ["EXPORTS"]
