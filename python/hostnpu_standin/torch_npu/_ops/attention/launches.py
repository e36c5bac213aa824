"""Runs attention on FlashAttentionScore, with one launch for each sequence of a packed batch."""

from collections.abc import Iterator
from typing import Any

import torch

from ..call import Call
from . import layout


def mask_and_mode(call: Call, run: int, rows: int, columns: int) -> tuple[torch.Tensor | None, int]:
    """The operator has no prefix modes, so those become a mask that is taken as given."""
    if call.atten_mask is None or call.sparse_mode in (2, 3, 4):
        return call.atten_mask, call.sparse_mode
    if call.sparse_mode != 6:
        return call.atten_mask[..., :rows, :columns], 1
    prefixes = call.prefix[run : run + 1] if layout.layout(call) == "TND" else call.prefix
    future = call.atten_mask.new_ones((len(prefixes), 1, rows, columns)).triu_(columns - rows + 1)
    for mask, prefix in zip(future, prefixes, strict=True):
        mask[..., :prefix] = False
    return future, 1


def problems(
    call: Call, scale: float, generator: torch.Generator | None
) -> Iterator[tuple[slice, slice, tuple[Any, ...]]]:
    """The query and key positions of each run, and the arguments that both directions share."""
    query, key, value = layout.operands(call)
    options = call.pre_tockens, call.next_tockens, scale, call.keep_prob, generator
    for run, (rows, columns) in enumerate(layout.sequences(call)):
        q, k, v = query[:, :, rows], key[:, :, columns], value[:, :, columns]
        masking = mask_and_mode(call, run, q.shape[2], k.shape[2])
        yield rows, columns, (q, k, v, call.pse, *masking, *options)


def forward(call: Call, generator: torch.Generator | None) -> list[torch.Tensor]:
    """The output, and the maximum and the sum of each softmax row."""
    out = call.query.new_empty(layout.output_shape(call))
    statistics = [out.new_empty(layout.statistic_shape(call), dtype=torch.float32) for _ in "ms"]
    by_query = [layout.statistic_as_bnsd(call, x) for x in statistics]
    by_query.append(layout.as_bnsd(call, out, call.head_num))
    for rows, _, problem in problems(call, call.scale, generator):
        torch.ops.hostnpu.attention(*problem, *(x[:, :, rows] for x in by_query))
    return [out, *statistics]


def backward(call: Call, generator: torch.Generator | None) -> list[torch.Tensor]:
    """The gradients of query, key, value and pse; the last is empty without a pse.

    It uses the statistics and the output as given, so a caller that splits the keys among
    devices can pass those of the whole sequence.
    """
    dq, dk, dv = (x.new_empty(x.shape) for x in (call.query, call.key, call.value))
    dscores = None
    if call.pse is not None:
        dscores = dq.new_empty(layout.score_shape(call), dtype=torch.float32)
    by_query = [layout.statistic_as_bnsd(call, x) for x in (call.softmax_max, call.softmax_sum)]
    by_query += [layout.as_bnsd(call, x, call.head_num) for x in (call.attention_in, call.dy, dq)]
    by_key = [layout.as_bnsd(call, x, layout.key_heads(call)) for x in (dk, dv)]
    for rows, columns, problem in problems(call, call.scale_value, generator):
        parts = [x[:, :, rows] for x in by_query] + [x[:, :, columns] for x in by_key]
        torch.ops.hostnpu.attention_grad(*problem, *parts, dscores)
    dpse = dq.new_empty(0) if dscores is None else dscores.sum_to_size(call.pse.shape).to(dq.dtype)
    return [dq, dk, dv, dpse]
