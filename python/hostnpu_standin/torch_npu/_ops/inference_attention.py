"""Attention for inference: sequences of different lengths, and paged caches."""

from collections.abc import Callable
from typing import Any

import torch

from hostnpu import _C

from .call import Call
from .registry import define, no_results

Results = tuple[torch.Tensor, torch.Tensor]

WINDOW = "int pre_tokens=2147483647, int next_tokens=2147483647"

# By the keyword of the first version, that of the second where it differs.
SECOND_NAMES = {
    "actual_seq_lengths": "actual_seq_qlen",
    "actual_seq_lengths_kv": "actual_seq_kvlen",
    "num_heads": "num_query_heads",
    "scale": "softmax_scale",
    "softmax_lse_flag": "return_softmax_lse",
}

FIRST_LACKED = (
    *("dequant_scale1", "quant_scale1", "dequant_scale2", "quant_scale2", "quant_offset2"),
    *("antiquant_scale", "antiquant_offset", "key_antiquant_scale", "key_antiquant_offset"),
    *("value_antiquant_scale", "value_antiquant_offset"),
)
FIRST_PREFIX = ("query_padding_size", "kv_padding_size", "key_shared_prefix", "value_shared_prefix")
SECOND_LACKED = (
    *("dequant_scale_query", "dequant_scale_key", "dequant_offset_key", "dequant_scale_value"),
    *("dequant_offset_value", "dequant_scale_key_rope", "quant_scale_out", "quant_offset_out"),
    *("quant_scale_p", "learnable_sink"),
)
SECOND_DTYPES = (
    *("query", "key", "value", "query_rope", "key_rope", "key_shared_prefix"),
    *("value_shared_prefix", "dequant_scale_query", "dequant_scale_key", "dequant_scale_value"),
    *("dequant_scale_key_rope", "out"),
)


def tensors(*names: str) -> str:
    return ", ".join(f"Tensor? {name}=None" for name in names)


FIRST_KEYWORDS = (
    f"{tensors('pse_shift', 'atten_mask')}, SymInt[]? actual_seq_lengths=None,"
    " SymInt[]? actual_seq_lengths_kv=None,"
    f" {tensors(*FIRST_LACKED, 'block_table', *FIRST_PREFIX)},"
    " SymInt[]? actual_shared_prefix_len=None,"
    f" {tensors('query_rope', 'key_rope', 'key_rope_antiquant_scale')}, int num_heads=1,"
    f" float scale=1.0, {WINDOW}, str input_layout='BSH', int num_key_value_heads=0,"
    " int sparse_mode=0, int inner_precise=0, int block_size=0, int antiquant_mode=0,"
    " int key_antiquant_mode=0, int value_antiquant_mode=0, bool softmax_lse_flag=False"
)
SECOND_KEYWORDS = (
    f"{tensors('query_rope', 'key_rope', 'pse_shift', 'atten_mask')},"
    " SymInt[]? actual_seq_qlen=None, SymInt[]? actual_seq_kvlen=None,"
    f" {tensors('block_table', *SECOND_LACKED)}, int num_query_heads=1,"
    f" int num_key_value_heads=0, float softmax_scale=1.0, {WINDOW}, str input_layout='BSH',"
    " int sparse_mode=0, int block_size=0, int query_quant_mode=0, int key_quant_mode=0,"
    " int value_quant_mode=0, int inner_precise=0, bool return_softmax_lse=False, "
    + ", ".join(f"int? {name}_dtype=None" for name in SECOND_DTYPES)
)


def from_first(call: Call) -> Call:
    lacked = "actual_shared_prefix_len", "key_rope_antiquant_scale"
    call.check_unused(*FIRST_LACKED, *FIRST_PREFIX, *lacked)
    return call


def from_second(call: Call) -> Call:
    call.check_unused(*SECOND_LACKED, *(f"{name}_dtype" for name in SECOND_DTYPES))
    call.add_arguments({first: call.arguments[second] for first, second in SECOND_NAMES.items()})
    return call


def attention_out(call: Call) -> torch.Tensor:
    query, value = call.query, call.value
    given, _, wanted = call.input_layout.partition("_")
    sizes = dict(zip(given, query.shape, strict=False))
    if len(given) != query.dim() or value.dim() < 3:
        return query.new_empty(query.shape)
    joins_heads = value.dim() == 3 and (
        given == "BSH" or call.arguments.get("block_table") is not None
    )
    size = (
        value.shape[-1] // max(call.num_key_value_heads or call.num_heads, 1)
        if joins_heads
        else value.shape[-1]
    )
    heads = sizes.get("N", max(call.num_heads, 1))
    sizes |= {"N": heads, "D": size, "H": heads * size}
    return query.new_empty([sizes.get(letter, 1) for letter in wanted or given])


def out_and_lse(call: Call) -> Results:
    sizes = dict(zip(call.input_layout, call.query.shape, strict=False))
    sizes["N"] = max(call.num_heads, 1)
    axes = "TN" if "T" in sizes else "BNS"
    shape = [*(sizes.get(letter, 1) for letter in axes), 1] if call.softmax_lse_flag else [0]
    return attention_out(call), call.query.new_empty(shape, dtype=torch.float32)


def attend(call: Call, results: Results) -> None:
    _C.launch(
        "aclnnFusedInferAttentionScoreV3",
        *(call.query, [call.key], [call.value], call.pse_shift, call.atten_mask),
        *(call.actual_seq_lengths, call.actual_seq_lengths_kv),
        blockTable=call.block_table,
        queryRope=call.query_rope,
        keyRope=call.key_rope,
        **common_options(call, call.scale),
        innerPrecise=call.inner_precise,
        blockSize=call.block_size,
        softmaxLseFlag=call.softmax_lse_flag,
        **dict.fromkeys(("antiquantMode", "keyAntiquantMode", "valueAntiquantMode"), 0),
        attentionOut=results[0],
        # In a graph, callers share one placeholder among layers and streams.
        softmaxLse=results[1] if call.softmax_lse_flag else None,
    )


def common_options(call: Call, scale: float) -> dict[str, Any]:
    return {
        "numHeads": call.num_heads,
        "scale": scale,
        "preTokens": call.pre_tokens,
        "nextTokens": call.next_tokens,
        "inputLayout": call.input_layout,
        "numKeyValueHeads": call.num_key_value_heads,
        "sparseMode": call.sparse_mode,
    }


def given_results(call: Call) -> Results:
    if len(call.out) != 2:
        call.refuse(f"out has {len(call.out)} tensors, but must be [attention_out, softmax_lse]")
    return call.out[0], call.out[1]


def token_workspace(call: Call) -> torch.Tensor:
    """Our attention needs none. Callers keep it and pass it back, so it is not empty."""
    return call.query.new_empty([512], dtype=torch.uint8)


def no_launch(call: Call, results: object) -> None:
    """For a result whose values mean nothing."""


def define_fused(name: str, keywords: str, translated: Callable[[Call], Call]) -> None:
    arguments = f"Tensor query, Tensor key, Tensor value, *, {keywords}"
    define(
        f"{name}({arguments}) -> (Tensor, Tensor)",
        lambda call: out_and_lse(translated(call)),
        attend,
    )
    define(
        f"{name}.out({arguments}, Tensor? workspace=None, Tensor(a!)[] out) -> (Tensor, Tensor)",
        lambda call: given_results(translated(call)),
        attend,
    )
    define(f"_{name}_get_max_workspace({arguments}) -> Tensor", token_workspace, no_launch)


define_fused("npu_fused_infer_attention_score", FIRST_KEYWORDS, from_first)
define_fused("npu_fused_infer_attention_score_v2", SECOND_KEYWORDS, from_second)

PROMPT_LACKED = ("deq_scale1", "quant_scale1", "deq_scale2", "quant_scale2", "quant_offset2")


def attend_to_prompt(call: Call, out: torch.Tensor) -> None:
    _C.launch(
        "aclnnPromptFlashAttentionV3",
        *(call.query, call.key, call.value, call.pse_shift, call.atten_mask),
        *(call.actual_seq_lengths, call.actual_seq_lengths_kv),
        *(call.arguments[name] for name in PROMPT_LACKED),
        **common_options(call, call.scale_value),
        innerPrecise=1,
        attentionOut=out,
    )


define(
    "npu_prompt_flash_attention(Tensor query, Tensor key, Tensor value, *,"
    f" {tensors('padding_mask', 'atten_mask', 'pse_shift')}, int[]? actual_seq_lengths=None,"
    f" {tensors(*PROMPT_LACKED)}, int num_heads=1, float scale_value=1.0,"
    " int pre_tokens=2147483647, int next_tokens=0, str input_layout='BSH',"
    " int num_key_value_heads=0, int[]? actual_seq_lengths_kv=None, int sparse_mode=0) -> Tensor",
    attention_out,
    attend_to_prompt,
)


def joined_results(call: Call) -> Results:
    if not call.lse or not call.local_out:
        call.refuse("lse and local_out must each hold at least one tensor")
    first, total = call.local_out[0], call.lse[0]
    return first.new_empty(first.shape), total.new_empty(total.shape)


define(
    "npu_attention_update(Tensor[] lse, Tensor[] local_out, int update_type) -> (Tensor, Tensor)",
    joined_results,
    lambda c, results: _C.launch(
        "aclnnAttentionUpdate", c.lse, c.local_out, c.update_type, *results
    ),
)

PAGED = (
    "Tensor query, Tensor key_cache, Tensor value_cache, int num_kv_heads, int num_heads,"
    " float scale_value, Tensor block_table, Tensor context_lens, Tensor(a!) out"
)


def attend_to_pages(call: Call, _: None) -> None:
    caches = call.key_cache, call.value_cache, call.block_table
    lengths = call.context_lens.flatten().tolist()
    heads = call.num_heads, call.num_kv_heads
    _C.launch(
        "hostnpuPagedAttention", call.query, *caches, lengths, *heads, call.scale_value, call.out
    )


def attend_unpadded(call: Call, _: None) -> None:
    operands = call.query, call.key, call.value, call.arguments.get("mask")
    lengths = call.seq_len.flatten().tolist()
    heads = call.num_heads, call.num_kv_heads
    _C.launch("hostnpuUnpaddedAttention", *operands, lengths, *heads, call.scale_value, call.out)


define(
    f"atb::_npu_paged_attention({PAGED}, *, Tensor? workspace=None) -> ()",
    no_results,
    attend_to_pages,
    on_host=["context_lens"],
)
define(
    f"atb::_npu_paged_attention_get_workspace({PAGED}) -> Tensor",
    token_workspace,
    no_launch,
    on_host=["context_lens"],
)
for _name, _mask in ("_npu_flash_attention_unpad", ""), ("_npu_flash_attention", " Tensor mask,"):
    define(
        f"atb::{_name}(Tensor query, Tensor key, Tensor value,{_mask} Tensor seq_len,"
        " float scale_value, int num_heads, int num_kv_heads, Tensor(a!) out) -> ()",
        no_results,
        attend_unpadded,
        on_host=["seq_len"],
    )


def latent_results(call: Call) -> torch.Tensor | Results:
    query, given = call.q_nope, call.arguments
    out = given["output"] if "output" in given else query.new_empty(query.shape)
    if "return_lse" not in given:
        return out
    return out, given["lse"] if "lse" in given else query.new_empty([*query.shape[:-1], 1])


def attend_to_latents(call: Call, results: torch.Tensor | Results) -> None:
    call.check_unused("mask", "qseqlen", "qk_descale", "pv_descale")
    plain = {
        "mask_type": "undefined",
        "calc_type": "calc_type_undefined",
        "cache_mode": "krope_ctkv",
    }
    for name, usual in plain.items():
        if call.arguments[name] not in (None, usual, "calc_type_ring"):
            call.lack(f"any {name} but {usual!r}")
    _C.launch(
        "hostnpuLatentAttention",
        *(call.q_nope, call.q_rope, call.ctkv, call.k_rope, call.block_tables, call.context_lens),
        *(call.q_headnum, call.kv_headnum, call.qk_scale),
        *(results if isinstance(results, tuple) else [results]),
    )


for _overload, _flag, _outputs, _returns in (
    ("", "", "", "Tensor"),
    (".out", "", ", Tensor(a!) output", "Tensor(a!)"),
    (".lse", " bool return_lse,", ", Tensor? workspace=None", "(Tensor, Tensor)"),
    (
        ".lse_out",
        " bool return_lse,",
        ", Tensor? workspace=None, Tensor(a!) output, Tensor(b!) lse",
        "(Tensor(a!), Tensor(b!))",
    ),
):
    define(
        f"atb::npu_multi_head_latent_attention{_overload}(Tensor q_nope, Tensor q_rope,"
        " Tensor ctkv, Tensor k_rope, Tensor block_tables, SymInt[] context_lens, int q_headnum,"
        f" float qk_scale, int kv_headnum,{_flag} *, Tensor? mask=None, SymInt[]? qseqlen=None,"
        f" {tensors('qk_descale', 'pv_descale')}, str? mask_type=None, str? calc_type=None,"
        f" str? cache_mode=None{_outputs}) -> {_returns}",
        latent_results,
        attend_to_latents,
    )
