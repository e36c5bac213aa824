"""One matmul per group of rows, or per stretch of the inner axis."""

from itertools import pairwise

import torch

from hostnpu import _C

from .call import Call
from .quantized_matmul import columns_of
from .registry import define

# Values of group_type.
ALREADY_SPLIT, ALONG_ROWS, ALONG_INNER = -1, 0, 2

# The optional lists of tensors, in the order of the C operator.
BEFORE_GROUP_LIST = (
    *("bias", "scale", "offset", "antiquant_scale", "antiquant_offset", "per_token_scale"),
)
AFTER_GROUP_LIST = ("activation_input", "activation_quant_scale", "activation_quant_offset")


def group_type(call: Call) -> int:
    if call.group_type is not None:
        return call.group_type
    return ALREADY_SPLIT if call.group_list is None else ALONG_ROWS


def group_sizes(call: Call, count: int) -> list[int]:
    """The results' shapes depend on these, so the host reads them, as it must on a card."""
    listed = call.group_list
    if isinstance(listed, torch.Tensor):
        if call.is_traced:
            return [torch.library.get_ctx().new_dynamic_size() for _ in range(count)]
        listed = listed.flatten().long().tolist()
    sizes = listed if call.group_list_type == 1 else [b - a for a, b in pairwise([0, *listed])]
    return [min(max(size, 0), call.x[0].shape[0]) for size in sizes]


def result_shapes(call: Call) -> list[list[int]]:
    if not call.x or not call.weight or any(each.dim() < 2 for each in [*call.x, *call.weight]):
        return []
    rows = [list(x.shape[:-1]) for x in call.x]
    joined, along = call.split_item in (2, 3), group_type(call)
    if along != ALREADY_SPLIT and len(call.x) == 1 and call.group_list is not None:
        listed = call.group_list
        count = len(listed) if isinstance(listed, list) else listed.numel()
        if along == ALONG_INNER:
            rows *= count
        elif not joined:
            rows = [[size] for size in group_sizes(call, count)]
    widths = [columns_of(weight) for weight in call.weight]
    if not joined:
        return [[*each, widths[min(group, len(widths) - 1)]] for group, each in enumerate(rows)]
    if along == ALONG_INNER:
        return [[len(rows), *call.x[0].shape[:-1], widths[0]]]
    return [[sum(each[0] for each in rows), *rows[0][1:], widths[0]]]


def results(call: Call) -> list[torch.Tensor]:
    usual = str(call.x[0].dtype).removeprefix("torch.") if call.x else ""
    return [
        call.dtype("output_dtype", usual).empty(call.x[0], shape) for shape in result_shapes(call)
    ]


def grouped_matmul(call: Call, out: list[torch.Tensor]) -> None:
    call.check_unused("x_dtype", "weight_dtype", "scale_dtype", "per_token_scale_dtype")
    if not call.x:
        call.refuse("x and weight must each hold at least one tensor")
    if call.x[0].is_floating_point() and out and out[0].dtype != call.x[0].dtype:
        call.lack("an output_dtype other than that of a floating x")
    names = ("x", "weight", *BEFORE_GROUP_LIST, "group_list", *AFTER_GROUP_LIST)
    options = call.split_item or 0, group_type(call), call.group_list_type or 0, call.act_type or 0
    operands = (call.arguments[name] for name in names)
    _C.launch("aclnnGroupedMatmulV5", *operands, *options, call.tuning_config, out)


def grouped_matmul_schema(overload: str, group_list: str) -> str:
    return (
        f"npu_grouped_matmul{overload}(Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None,"
        " Tensor[]? scale=None, Tensor[]? offset=None, Tensor[]? antiquant_scale=None,"
        " Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None,"
        f" {group_list}? group_list=None, Tensor[]? activation_input=None,"
        " Tensor[]? activation_quant_scale=None, Tensor[]? activation_quant_offset=None,"
        " int? split_item=0, int? group_type=None, int? group_list_type=0, int? act_type=0,"
        " int[]? tuning_config=None, int? output_dtype=None, int? x_dtype=None,"
        " int? weight_dtype=None, int? scale_dtype=None, int? per_token_scale_dtype=None)"
        " -> Tensor[]"
    )


for _overload, _group_list in ("", "Tensor"), (".List", "int[]"):
    define(
        grouped_matmul_schema(_overload, _group_list),
        results,
        grouped_matmul,
    )
