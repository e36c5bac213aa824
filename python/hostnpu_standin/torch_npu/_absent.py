"""Operators that libraries name, and that hostnpu does not implement.

Each exists, as on a card, so that a program can test for it or patch it. A call raises.
"""

from hostnpu.npu._lacking import all_lacking

_BY_REASON = {
    "it has a collective inside": """
        npu_all_gather_base_mm npu_mm_all_reduce_base npu_mm_reduce_scatter_base
        npu_moe_distribute_combine npu_moe_distribute_combine_v2 npu_moe_distribute_dispatch
        npu_moe_distribute_dispatch_v2""",
    "it serves only tiled caches and compressed weights": """
        _npu_flash_attention_unpad_v2 _npu_flash_attention_v3 _npu_paged_attention_splitfuse
        _npu_paged_attention_splitfuse_v2 npu_matmul_compress_dequant
        npu_quant_grouped_matmul_dequant""",
    "it computes in microscaling formats": """
        npu_add_rms_norm_dynamic_mx_quant npu_rms_norm_dynamic_mx_quant
        npu_transpose_quant_batchmatmul""",
    "it belongs to sparse or linear attention": """
        npu_kv_quant_sparse_flash_attention npu_lightning_indexer npu_recurrent_gated_delta_rule
        npu_sparse_flash_attention""",
    "it is the fused form of steps that work one by one": """
        _npu_group_topk npu_dequant_swiglu_quant npu_grouped_matmul_swiglu_quant npu_mla_prolog_v2
        npu_mla_prolog_v3""",
    "it serves 4-bit activations": "npu_kronecker_quant",
}

REASONS = {name: reason for reason, names in _BY_REASON.items() for name in names.split()}
FUNCTIONS = all_lacking(_BY_REASON)
