"""Casts and sign bits. The extension defines these operators; this adds Cast's derivative."""

from typing import Any

import torch

from .registry import EXPORTS

for _name in ("npu_dtype_cast", "npu_sign_bits_pack", "npu_sign_bits_unpack"):
    EXPORTS[_name] = getattr(torch.ops.npu, _name)


def _keep_dtype(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.dtype = inputs[0].dtype


def _cast_back(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
    return torch.ops.npu.npu_dtype_cast(grad, ctx.dtype), None, None


_library = torch.library.Library("npu", "FRAGMENT")
torch.library.register_autograd(
    "npu::npu_dtype_cast", _cast_back, setup_context=_keep_dtype, lib=_library
)
