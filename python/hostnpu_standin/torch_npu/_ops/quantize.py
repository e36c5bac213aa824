"""Symmetric int8 quantisation with a scale per token."""

import torch

from hostnpu import _C

from .call import Call
from .registry import define


def y_and_scale(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    x = call.input
    return x.new_empty(x.shape, dtype=torch.int8), x.new_empty(x.shape[:-1], dtype=torch.float32)


def dynamic_quant(call: Call, results: tuple[torch.Tensor, torch.Tensor]) -> None:
    call.check_unused("group_index", "dst_type_max")
    if call.dst_type not in (None, torch.int8) or call.quant_mode != "pertoken":
        call.lack("any dst_type but int8, or any quant_mode but 'pertoken'")
    _C.launch("aclnnDynamicQuant", call.input, call.smooth_scales, *results)


define(
    "npu_dynamic_quant(Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None,"
    " ScalarType? dst_type=None, str quant_mode='pertoken', float dst_type_max=0.)"
    " -> (Tensor, Tensor)",
    y_and_scale,
    dynamic_quant,
)
