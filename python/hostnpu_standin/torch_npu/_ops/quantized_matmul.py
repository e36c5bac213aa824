"""Products with int8 and int4 operands."""

import torch

from hostnpu import _C

from .call import Call
from .registry import define


def columns_of(weight: torch.Tensor) -> int:
    """An int32 weight carries 8 values in each element, along its contiguous axis."""
    if weight.dim() < 2:
        return 0
    is_transposed = weight.stride(-1) != 1 and weight.stride(-2) == 1
    return (8 if weight.dtype == torch.int32 and not is_transposed else 1) * weight.shape[-1]


def product(call: Call) -> torch.Tensor:
    x1, x2 = call.x1, call.x2
    rank = max(x1.dim(), x2.dim())
    batches = ([1] * (rank - x.dim()) + list(x.shape[:-2]) for x in (x1, x2))
    batch = [b if a == 1 else a for a, b in zip(*batches, strict=False)]
    return call.dtype("output_dtype", "int8").empty(x1, [*batch, *x1.shape[-2:-1], columns_of(x2)])


def quant_matmul(call: Call, out: torch.Tensor) -> None:
    call.check_unused("x1_dtype", "x2_dtype", "pertoken_scale_dtype", "scale_dtype")
    if any(call.group_sizes or ()):
        call.lack("the argument group_sizes")
    scales = call.pertoken_scale, call.scale, call.y_scale
    offsets = None, call.offset, None
    _C.launch(
        "aclnnQuantMatmulV5", call.x1, call.x2, *scales, *offsets, call.bias, False, False, 0, out
    )


define(
    "npu_quant_matmul(Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None,"
    " Tensor? pertoken_scale=None, Tensor? bias=None, int? output_dtype=None, int? x1_dtype=None,"
    " int? x2_dtype=None, int? pertoken_scale_dtype=None, int? scale_dtype=None,"
    " int[]? group_sizes=None, Tensor? y_scale=None) -> Tensor",
    product,
    quant_matmul,
)


def weight_quant_matmul(call: Call, out: torch.Tensor) -> None:
    call.check_unused("weight_dtype")
    *arguments, _ = call.arguments.values()
    _C.launch("aclnnWeightQuantBatchMatmulV3", *arguments, out)


define(
    "npu_weight_quant_batchmatmul(Tensor x, Tensor weight, Tensor antiquant_scale,"
    " Tensor? antiquant_offset=None, Tensor? quant_scale=None, Tensor? quant_offset=None,"
    " Tensor? bias=None, int antiquant_group_size=0, int inner_precise=0, int? weight_dtype=None)"
    " -> Tensor",
    lambda call: call.x.new_empty([*call.x.shape[:-1], columns_of(call.weight)]),
    weight_quant_matmul,
)


def packed_parameters(call: Call) -> torch.Tensor:
    longest = max((tensor for _, tensor in call.tensors()), key=torch.numel)
    return longest.new_empty(longest.shape, dtype=torch.int64)


def pack_parameters(call: Call, out: torch.Tensor) -> None:
    call.check_unused("round_mode")
    _C.launch("aclnnTransQuantParamV2", call.scale, call.offset, out)


define(
    "npu_trans_quant_param(Tensor scale, Tensor? offset=None, int? round_mode=0) -> Tensor",
    packed_parameters,
    pack_parameters,
)


def gated_results(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    x, width = call.x, columns_of(call.weight[0]) // 2 if call.weight else 0
    return x.new_empty([*x.shape[:-1], width]), x.new_empty(x.shape[:-1], dtype=torch.float32)


def gated_matmul(call: Call, results: tuple[torch.Tensor, torch.Tensor]) -> None:
    call.check_unused("x_dtype", "weight_dtype", "weight_scale_dtype", "x_scale_dtype")
    if call.quant_dtype not in (None, 0, 1):
        call.lack("any quant_dtype but int8")
    _C.launch(
        "aclnnGroupedMatmulSwigluQuantV2",
        *(call.x, call.weight, call.weight_scale, call.weight_assist_matrix, call.bias),
        *(call.x_scale, call.smooth_scale, call.group_list),
        *(call.dequant_mode or 0, 0, call.quant_mode or 0, call.group_list_type or 0),
        *(call.tuning_config, *results),
    )


define(
    "npu_grouped_matmul_swiglu_quant_v2(Tensor x, Tensor[] weight, Tensor[] weight_scale,"
    " Tensor x_scale, Tensor group_list, *, Tensor? smooth_scale=None,"
    " Tensor[]? weight_assist_matrix=None, Tensor? bias=None, int? dequant_mode=0,"
    " int? dequant_dtype=6, int? quant_mode=0, int? quant_dtype=1, int? group_list_type=0,"
    " int[]? tuning_config=None, int? x_dtype=None, int? weight_dtype=None,"
    " int? weight_scale_dtype=None, int? x_scale_dtype=None) -> (Tensor, Tensor)",
    gated_results,
    gated_matmul,
)
