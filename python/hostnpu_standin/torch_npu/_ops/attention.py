"""Fused attention, on separate batches or, in the layout TND, on sequences laid end to end."""

from itertools import pairwise
from typing import Any

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define

# Each softmax statistic is repeated to fill a 32-byte block.
STATISTIC_REPEATS = 8

# The arguments that the backward operator takes under the same name.
SHARED = (
    *("query", "key", "value", "head_num", "input_layout", "pse", "atten_mask", "keep_prob"),
    *("pre_tockens", "next_tockens", "prefix", "actual_seq_qlen", "actual_seq_kvlen"),
    "sparse_mode",
)


def is_packed(call: Call) -> bool:
    return call.input_layout.upper() == "TND"


def size_of(call: Call, tensor: torch.Tensor, axis: str) -> int:
    """0 if the layout does not fit, which the launch then refuses."""
    return dict(zip(call.input_layout.upper(), tensor.shape, strict=False)).get(axis, 0)


def score_count(call: Call) -> int:
    heads = max(call.head_num, 0)
    if not is_packed(call):
        batch, length = (size_of(call, call.query, axis) for axis in "BS")
        return batch * heads * length * size_of(call, call.key, "S")
    rows, columns = (
        [max(end - start, 0) for start, end in pairwise([0, *(ends or ())])]
        for ends in (call.actual_seq_qlen, call.actual_seq_kvlen)
    )
    return heads * sum(a * b for a, b in zip(rows, columns, strict=False))


def results_of(call: Call, seed: int, offset: int) -> tuple[Any, ...]:
    query, heads = call.query, max(call.head_num, 0)
    width = size_of(call, call.value, "D")
    if key_hidden := size_of(call, call.key, "H"):
        width = size_of(call, call.value, "H") * size_of(call, query, "H") // key_hidden
    rows = [size_of(call, query, "T"), heads]
    if not is_packed(call):
        rows = [size_of(call, query, "B"), heads, size_of(call, query, "S")]
    maxima, sums = (query.new_empty([*rows, STATISTIC_REPEATS], dtype=torch.float32) for _ in "ms")
    out = query.new_empty([*query.shape[:-1], width])
    return out, maxima, sums, query.new_empty(0), seed, offset, score_count(call)


def shared_arguments(call: Call, scale: float, seed: int, offset: int) -> dict[str, Any]:
    """Both directions drop the same scores, as they draw the mask from one seed and offset."""
    call.check_unused("sink")
    call.check_choice("softmax_layout", ("", "TND") if is_packed(call) else ("",))
    kept = None
    if 0 < call.keep_prob < 1:
        scores = score_count(call)
        kept = call.query.new_empty((scores + 127) // 128 * 16, dtype=torch.uint8)
        drop = 1 - call.keep_prob
        _C.launch("aclnnDropoutGenMaskV2", [scores], drop, seed, offset, torch.float32, kept)
    ends = {"queryEnds": call.actual_seq_qlen or [], "keyEnds": call.actual_seq_kvlen or []}
    return {
        **(ends if is_packed(call) else {}),
        **{name: call.arguments[name] for name in ("query", "key", "value", "pse", "prefix")},
        "dropMask": kept,
        "paddingMask": call.padding_mask,
        "attenMask": call.atten_mask,
        "scale": scale,
        "keepProb": call.keep_prob,
        "preTokens": call.pre_tockens,
        "nextTokens": call.next_tockens,
        "headNum": call.head_num,
        "inputLayout": call.input_layout,
        "innerPrecise": call.inner_precise,
        "sparseMode": call.sparse_mode,
    }


def attention_results(call: Call) -> tuple[Any, ...]:
    if call.keep_prob >= 1:
        return results_of(call, 0, 0)
    if not call.is_traced:
        return results_of(call, *_C.next_random_state(call.query.device.index))
    # As constants they would be compiled into the backward, which would then drop other scores.
    context = torch.library.get_ctx()
    return results_of(call, context.new_dynamic_size(), context.new_dynamic_size())


def attention(call: Call, results: tuple[Any, ...]) -> None:
    call.check_unused("dropout_mask", "seed", "offset")
    out, maxima, sums, _, seed, offset, _ = results
    name = "aclnnFlashAttentionVarLenScore" if is_packed(call) else "aclnnFlashAttentionScore"
    shared = shared_arguments(call, call.scale, seed, offset)
    _C.launch(name, **shared, softmaxMax=maxima, softmaxSum=sums, out=out)


def attention_backward_results(call: Call) -> tuple[torch.Tensor, ...]:
    shapes = [tensor.shape for _, tensor in call.tensors("query", "key", "value", "pse")]
    return tuple(call.query.new_empty(shape) for shape in [*shapes, 0, 0][:5])


def attention_backward(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    """Uses the statistics and the output as given, so a caller that splits the keys among devices
    can pass those of the whole sequence."""
    _C.launch(
        f"aclnnFlashAttention{'Unpadding' if is_packed(call) else ''}ScoreGrad",
        **shared_arguments(call, call.scale_value, call.seed, call.offset),
        **dict(zip(("gradQuery", "gradKey", "gradValue", "gradPse"), results, strict=False)),
        gradOutput=call.dy,
        softmaxMax=call.softmax_max,
        softmaxSum=call.softmax_sum,
        attentionOut=call.attention_in,
    )


def attention_gradient(call: Call, dy: torch.Tensor, *kept: Any) -> dict[str, torch.Tensor]:
    results = ("attention_in", "softmax_max", "softmax_sum", "seed", "offset")
    found = torch.ops.npu.npu_fusion_attention_grad(
        dy=dy,
        scale_value=call.scale,
        **{name: call.arguments[name] for name in SHARED},
        **dict(zip(results, kept, strict=True)),
    )
    return dict(zip(("query", "key", "value", "pse"), found, strict=False))


define(
    "npu_fusion_attention(Tensor query, Tensor key, Tensor value, int head_num, str input_layout,"
    " Tensor? pse=None, Tensor? padding_mask=None, Tensor? atten_mask=None, float scale=1.,"
    " float keep_prob=1., int pre_tockens=2147483647, int next_tockens=2147483647,"
    " int inner_precise=0, int[]? prefix=None, int[]? actual_seq_qlen=None,"
    " int[]? actual_seq_kvlen=None, int sparse_mode=0, bool gen_mask_parallel=True,"
    " bool sync=False, str softmax_layout='', Tensor? sink=None, Tensor? dropout_mask=None,"
    " int seed=0, int offset=0) -> (Tensor, Tensor, Tensor, Tensor, SymInt, SymInt, SymInt)",
    attention_results,
    attention,
    gradient=Gradient(attention_gradient, kept=[0, 1, 2, 4, 5]),
)
define(
    "npu_fusion_attention_grad(Tensor query, Tensor key, Tensor value, Tensor dy, int head_num,"
    " str input_layout, *, Tensor? pse=None, Tensor? padding_mask=None, Tensor? atten_mask=None,"
    " Tensor? softmax_max=None, Tensor? softmax_sum=None, Tensor? softmax_in=None,"
    " Tensor? attention_in=None, float scale_value=1., float keep_prob=1.,"
    " int pre_tockens=2147483647, int next_tockens=2147483647, int inner_precise=0,"
    " SymInt seed=0, SymInt offset=0, SymInt numels=0, int[]? prefix=None,"
    " int[]? actual_seq_qlen=None, int[]? actual_seq_kvlen=None, int sparse_mode=0,"
    " bool gen_mask_parallel=True, bool sync=False, str softmax_layout='', Tensor? sink=None)"
    " -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    attention_backward_results,
    attention_backward,
)
