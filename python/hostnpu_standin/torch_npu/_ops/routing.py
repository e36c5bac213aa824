"""Mixture of experts in inference: copies of the tokens in their experts' order, and back."""

import torch

from hostnpu import _C

from .call import Call
from .registry import define

Tensors = tuple[torch.Tensor, ...]


def first_results(call: Call) -> Tensors:
    x, experts = call.x, call.expert_idx
    kept = torch.sym_min(sum(x.shape[:1]), max(call.active_num, 0)) * sum(experts.shape[1:2])
    indices = (x.new_empty([experts.numel()], dtype=torch.int32) for _ in range(2))
    return x.new_empty([kept, *x.shape[1:]]), *indices


define(
    "npu_moe_init_routing(Tensor x, Tensor row_idx, Tensor expert_idx, int active_num)"
    " -> (Tensor, Tensor, Tensor)",
    first_results,
    lambda call, results: _C.launch("aclnnMoeInitRouting", *call.arguments.values(), *results),
)


def second_results(call: Call) -> Tensors:
    x, copies = call.x, call.expert_idx.numel()
    kept = torch.sym_min(call.active_num, copies) if call.active_num > 0 else copies
    first, *_, last = [*(call.active_expert_range or [0, call.expert_num]), 0][:2]
    counts = [call.expert_num, 2] if call.expert_tokens_num_type == 2 else [last - first]
    return (
        x.new_empty([kept, *x.shape[1:]], dtype=x.dtype if call.quant_mode == -1 else torch.int8),
        x.new_empty([copies], dtype=torch.int32),
        x.new_empty([max(size, 0) for size in counts], dtype=torch.int64),
        x.new_empty([kept], dtype=torch.float32),
    )


def route(call: Call, results: Tensors) -> None:
    call.check_unused("x_dtype")
    *arguments, _ = call.arguments.values()
    _C.launch("aclnnMoeInitRoutingV3", *arguments, *results)


define(
    "npu_moe_init_routing_v2(Tensor x, Tensor expert_idx, *, Tensor? scale=None,"
    " Tensor? offset=None, int active_num=-1, int expert_capacity=-1, int expert_num=-1,"
    " int drop_pad_mode=0, int expert_tokens_num_type=0, bool expert_tokens_num_flag=False,"
    " int quant_mode=-1, int[2] active_expert_range=[], int row_idx_type=0, int? x_dtype=None)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    second_results,
    route,
)


def token_rows(call: Call) -> torch.Tensor:
    rows, copies = call.expanded_permuted_rows, call.expanded_src_to_dst_row.numel()
    tokens = [copies // max(call.k or 1, 1)] if call.scales is None else call.scales.shape[:1]
    return rows.new_empty([*tokens, *rows.shape[-1:]])


def finalize(call: Call, out: torch.Tensor) -> None:
    rows = call.expanded_permuted_rows, call.expanded_src_to_dst_row
    terms = call.skip1, call.skip2, call.bias, call.scales, call.export_for_source_row
    _C.launch("aclnnMoeFinalizeRoutingV2", *rows, *terms, call.drop_pad_mode or 0, out)


define(
    "npu_moe_finalize_routing(Tensor expanded_permuted_rows, Tensor? skip1, Tensor? skip2,"
    " Tensor? bias, Tensor? scales, Tensor expanded_src_to_dst_row, Tensor? export_for_source_row,"
    " int? drop_pad_mode=0, int? k=1) -> Tensor",
    token_rows,
    finalize,
)
define(
    "npu_moe_compute_expert_tokens(Tensor sorted_expert_for_source_row, int num_expert) -> Tensor",
    lambda call: call.sorted_expert_for_source_row.new_empty([max(call.num_expert, 0)]),
    lambda call, out: _C.launch("aclnnMoeComputeExpertTokens", *call.arguments.values(), out),
)
