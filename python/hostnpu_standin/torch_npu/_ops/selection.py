"""Choosing the best of each row: experts for a token, logits to sample from, keys to attend to."""

import torch

from hostnpu import _C

from .call import Call
from .registry import define

Tensors = tuple[torch.Tensor, ...]


def best(call: Call, dtype: torch.dtype) -> torch.Tensor:
    return call.x.new_empty([*call.x.shape[:-1], max(call.k, 0)], dtype=dtype)


def gating_results(call: Call) -> Tensors:
    scores = call.x.new_empty(call.x.shape, dtype=torch.float32)
    return best(call, call.x.dtype), best(call, torch.int32), scores


def gate(call: Call, results: Tensors) -> None:
    x, k, bias, input_ids, table, *options = call.arguments.values()
    _C.launch("aclnnMoeGatingTopKV2", x, bias, input_ids, table, k, *options, *results)


define(
    "npu_moe_gating_top_k(Tensor x, int k, *, Tensor? bias=None, Tensor? input_ids=None,"
    " Tensor? tid2eid=None, int k_group=1, int group_count=1, int group_select_mode=0,"
    " int renorm=0, int norm_type=0, bool out_flag=False, float routed_scaling_factor=1.0,"
    " float eps=1e-20) -> (Tensor, Tensor, Tensor)",
    gating_results,
    gate,
)
define(
    "npu_moe_gating_top_k_softmax(Tensor x, Tensor? finished=None, int k=1)"
    " -> (Tensor, Tensor, Tensor)",
    lambda call: (best(call, call.x.dtype), best(call, torch.int32), best(call, torch.int32)),
    lambda call, results: _C.launch(
        "aclnnMoeGatingTopKSoftmax", *call.arguments.values(), *results
    ),
)
define(
    "npu_top_k_top_p(Tensor logits, Tensor? p=None, Tensor? k=None) -> Tensor",
    lambda call: call.logits.new_empty(call.logits.shape),
    lambda call, out: _C.launch("aclnnApplyTopKTopP", *call.arguments.values(), out),
)


def key_positions(call: Call) -> torch.Tensor:
    shape = [*call.query.shape[:-2], *call.key.shape[-2:-1], max(call.sparse_count, 0)]
    return call.query.new_empty(shape, dtype=torch.int32)


def index_keys(call: Call, out: torch.Tensor) -> None:
    call.check_unused("query_dtype", "key_dtype")
    _C.launch(
        "aclnnQuantLightningIndexer",
        *(call.query, call.key, call.weights, call.query_dequant_scale, call.key_dequant_scale),
        *(call.actual_seq_lengths_query, call.actual_seq_lengths_key, call.block_table),
        *(call.query_quant_mode, call.key_quant_mode, call.layout_query, call.layout_key),
        *(call.sparse_count, call.sparse_mode, call.pre_tokens, call.next_tokens, out),
    )


define(
    "npu_quant_lightning_indexer(Tensor query, Tensor key, Tensor weights,"
    " Tensor query_dequant_scale, Tensor key_dequant_scale, int query_quant_mode,"
    " int key_quant_mode, *, Tensor? actual_seq_lengths_query=None,"
    " Tensor? actual_seq_lengths_key=None, Tensor? block_table=None, str layout_query='BSND',"
    " str layout_key='BSND', int sparse_count=2048, int sparse_mode=3,"
    " int pre_tokens=9223372036854775807, int next_tokens=9223372036854775807,"
    " int? query_dtype=None, int? key_dtype=None) -> Tensor",
    key_positions,
    index_keys,
)
