"""One matrix product per group of rows, or per stretch of the inner axis."""

from itertools import accumulate, pairwise

import torch

from .call import FLOATS, Call, Code
from .registry import define

# Values of group_type.
ALREADY_SPLIT, ALONG_ROWS, ALONG_INNER = -1, 0, 2


def group_type(call: Call) -> int:
    if call.group_type is not None:
        return call.group_type
    return ALREADY_SPLIT if call.group_list is None else ALONG_ROWS


def is_cut_by_list(call: Call) -> bool:
    return group_type(call) != ALREADY_SPLIT and len(call.x) == 1


def check_grouped_matmul(call: Call) -> None:
    call.check_unused(
        *("scale", "offset", "antiquant_scale", "antiquant_offset", "per_token_scale"),
        *("activation_input", "activation_quant_scale", "activation_quant_offset", "act_type"),
        *("x_dtype", "weight_dtype", "scale_dtype", "per_token_scale_dtype"),
    )
    if not call.x or not call.weight:
        call.refuse("x and weight must each hold at least one tensor")
    call.check_dtype(FLOATS, "x", "bias")
    call.check_dtype([call.x[0].dtype], "x", "weight")
    if call.output_dtype not in (None, call.x[0].dtype):
        call.lack("an output_dtype other than that of x")
    call.check_choice("group_type", (None, ALREADY_SPLIT, ALONG_ROWS, ALONG_INNER))
    call.check_choice("group_list_type", (None, 0, 1))
    call.check_choice("split_item", (None, 0, 1, 2, 3))
    call.check_dtype([torch.int64], "group_list")
    call.check_rank([1], "group_list")
    call.check_rank(range(2, 7) if group_type(call) == ALREADY_SPLIT else [2], "x")
    stacked = group_type(call) == ALONG_ROWS and len(call.weight) == 1
    call.check_rank([2, 3] if stacked else [2], "weight")
    call.check_rank([1, 2] if len(call.bias or ()) == 1 else [1], "bias")
    if is_cut_by_list(call) and (call.group_list is None or len(call.group_list) == 0):
        call.refuse(f"group_type {group_type(call)} with a single x needs group_list")


def group_ranges(call: Call) -> list[slice]:
    listed = call.group_list if isinstance(call.group_list, list) else call.group_list.tolist()
    ends = list(accumulate(listed)) if call.group_list_type == 1 else listed
    length = call.x[0].shape[0 if group_type(call) == ALONG_ROWS else 1]
    if any(start > end for start, end in pairwise([0, *ends, length])):
        kind = "sizes" if call.group_list_type == 1 else "cumulative ends"
        call.refuse(f"group_list is {listed}; it must hold {kind} within {length}", Code.VALUE)
    return [slice(*bounds) for bounds in pairwise([0, *ends])]


def per_group(tensors: list[torch.Tensor], rank: int) -> list[torch.Tensor]:
    return list(tensors[0]) if tensors[0].dim() > rank else tensors


def group_operands(call: Call, ranges: list[slice]) -> list[tuple[torch.Tensor, ...]]:
    """Each group's x and weight, and its bias if there is one."""
    lists = {"x": call.x, "weight": per_group(call.weight, 2)}
    if call.bias:
        lists["bias"] = per_group(call.bias, 1)
    if ranges and group_type(call) == ALONG_ROWS:
        lists["x"] = [call.x[0][rows] for rows in ranges]
    elif ranges:
        lists["x"] = [call.x[0][:, inner] for inner in ranges]
        if len(call.weight) == 1:
            call.check_shape("weight", [call.x[0].shape[1], call.weight[0].shape[1]])
            lists["weight"] = [call.weight[0][inner] for inner in ranges]
    counts = {name: len(tensors) for name, tensors in lists.items()}
    if len(set(counts.values())) > 1:
        call.refuse(f"the numbers of groups differ: {counts}")
    groups = list(zip(*lists.values(), strict=True))
    for index, (x, weight, *bias) in enumerate(groups):
        if x.shape[-1] != weight.shape[0] or any(b.shape != weight.shape[1:] for b in bias):
            shapes = {name: list(tensors[index].shape) for name, tensors in lists.items()}
            call.refuse(f"the shapes of group {index} do not fit x @ weight + bias: {shapes}")
    return groups


def multiply_groups(call: Call, ranges: list[slice]) -> list[torch.Tensor]:
    products = [
        (x.float() @ weight.float() + bias[0]).to(x.dtype) if bias else x @ weight
        for x, weight, *bias in group_operands(call, ranges)
    ]
    if call.split_item not in (2, 3):
        return products
    if group_type(call) == ALONG_INNER:
        return [torch.stack(products)]
    if ranges:
        unassigned = call.x[0].shape[0] - ranges[-1].stop
        products.append(products[0].new_zeros(unassigned, products[0].shape[1]))
    return [torch.cat(products)]


def grouped_matmul(call: Call) -> list[torch.Tensor]:
    return multiply_groups(call, group_ranges(call) if is_cut_by_list(call) else [])


def grouped_matmul_shapes(call: Call) -> list[torch.Tensor]:
    """For a group_list whose values are not known while tracing."""
    if not is_cut_by_list(call):
        return multiply_groups(call, [])
    if group_type(call) == ALONG_ROWS and call.split_item not in (2, 3):
        new_size = torch.library.get_ctx().new_dynamic_size
        return [w.new_empty(new_size(), w.shape[1]) for w in per_group(call.weight, 2)]
    return multiply_groups(call, [slice(0, 0)] * len(call.group_list))


def grouped_matmul_schema(overload: str, group_list: str) -> str:
    return (
        f"npu_grouped_matmul{overload}(Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None,"
        " Tensor[]? scale=None, Tensor[]? offset=None, Tensor[]? antiquant_scale=None,"
        " Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None,"
        f" {group_list}? group_list=None, Tensor[]? activation_input=None,"
        " Tensor[]? activation_quant_scale=None, Tensor[]? activation_quant_offset=None,"
        " int? split_item=0, int? group_type=None, int? group_list_type=0, int? act_type=0,"
        " int[]? tuning_config=None, ScalarType? output_dtype=None, int? x_dtype=None,"
        " int? weight_dtype=None, int? scale_dtype=None, int? per_token_scale_dtype=None)"
        " -> Tensor[]"
    )


define(
    grouped_matmul_schema("", "Tensor"),
    check_grouped_matmul,
    grouped_matmul,
    shapes=grouped_matmul_shapes,
)
define(grouped_matmul_schema(".List", "int[]"), check_grouped_matmul, grouped_matmul)
