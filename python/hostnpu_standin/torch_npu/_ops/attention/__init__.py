"""Fused attention: its schemas, its random state and its gradient."""

import struct
from typing import Any

import torch

from ..call import Call
from ..registry import Gradient, define
from . import launches, layout, limits

# A generator's state: the seed, read as signed to fit the schema's int, and the offset.
STATE = struct.Struct("=qq")

# The arguments that the backward operator takes under the same name.
SHARED = (
    *("query", "key", "value", "head_num", "input_layout", "pse", "atten_mask", "keep_prob"),
    *("pre_tockens", "next_tockens", "prefix", "actual_seq_qlen", "actual_seq_kvlen"),
    "sparse_mode",
)


def score_count(call: Call) -> int:
    batch, heads = layout.operands(call)[0].shape[:2]
    areas = ((q.stop - q.start) * (k.stop - k.start) for q, k in layout.sequences(call))
    return batch * heads * sum(areas)


def attention(call: Call) -> tuple[Any, ...]:
    limits.check_window(call)
    generator, seed, offset = None, 0, 0
    if call.keep_prob < 1:
        generator = torch.npu.default_generators[call.query.device.index]
        seed, offset = STATE.unpack(bytes(generator.get_state().tolist()))
    results = launches.forward(call, generator)
    return *results, call.query.new_empty(0), seed, offset, score_count(call)


def attention_shapes(call: Call) -> tuple[Any, ...]:
    new = call.query.new_empty
    maxima, sums = (new(layout.statistic_shape(call), dtype=torch.float32) for _ in "ms")
    seed = offset = 0
    if call.keep_prob < 1:
        # As constants they would be compiled into the backward, which would then drop other scores.
        context = torch.library.get_ctx()
        seed, offset = context.new_dynamic_size(), context.new_dynamic_size()
    return new(layout.output_shape(call)), maxima, sums, new(0), seed, offset, score_count(call)


def attention_backward(call: Call) -> tuple[torch.Tensor, ...]:
    generator = None
    if call.keep_prob < 1:
        generator = torch.Generator(call.query.device)
        state = bytearray(STATE.pack(call.seed, call.offset))
        generator.set_state(torch.frombuffer(state, dtype=torch.uint8))
    return *launches.backward(call, generator), call.query.new_empty(0)


def attention_backward_shapes(call: Call) -> tuple[torch.Tensor, ...]:
    shapes = [tensor.shape for _, tensor in call.tensors("query", "key", "value", "pse")]
    return tuple(call.query.new_empty(shape) for shape in [*shapes, 0, 0][:5])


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
    limits.check_forward,
    attention,
    shapes=attention_shapes,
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
    limits.check_backward,
    attention_backward,
    shapes=attention_backward_shapes,
)
