"""Symmetric int8 quantisation with a scale per token."""

import torch

from .call import HALVES, Call
from .registry import define


def check_dynamic_quant(call: Call) -> None:
    call.check_unused("group_index", "dst_type_max")
    if call.dst_type not in (None, torch.int8) or call.quant_mode != "pertoken":
        call.lack("any dst_type but int8, or any quant_mode but 'pertoken'")
    call.check_dtype(HALVES, "input")
    call.check_dtype([call.input.dtype], "smooth_scales")
    call.check_rank(range(2, 9), "input")
    call.check_shape("smooth_scales", call.input.shape[-1:])


def dynamic_quant(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    x = call.input.float()
    if call.smooth_scales is not None:
        x = x * call.smooth_scales.float()
    scale = x.abs().amax(-1, keepdim=True) / 127
    return (x / scale.where(scale != 0, 1)).round().to(torch.int8), scale.squeeze(-1)


define(
    "npu_dynamic_quant(Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None,"
    " ScalarType? dst_type=None, str quant_mode='pertoken', float dst_type_max=0.)"
    " -> (Tensor, Tensor)",
    check_dynamic_quant,
    dynamic_quant,
)
