"""The arithmetic of attention, from ordinary device operators, in float32."""

import torch

from ..call import Call
from . import layout


def excluded(call: Call, run: int, rows: int, columns: int) -> torch.Tensor | None:
    """Which scores of one run are masked, in a shape that broadcasts over batch and heads."""
    if call.atten_mask is None:
        return None
    if call.sparse_mode in (0, 1, 5):
        return call.atten_mask[..., :rows, :columns].bool()
    everything = call.atten_mask.new_ones((rows, columns), dtype=torch.bool)
    diagonal = 0 if call.sparse_mode == 2 else columns - rows
    if call.sparse_mode == 4:
        before, after = (min(n, rows + columns) for n in (call.pre_tockens, call.next_tockens))
        return everything.tril(diagonal - before - 1) | everything.triu(diagonal + after + 1)
    future = everything.triu(diagonal + 1)
    if call.sparse_mode == 6:
        prefixes = call.prefix[run : run + 1] if layout.layout(call) == "TND" else call.prefix
        future = future.repeat(len(prefixes), 1, 1, 1)
        for mask, prefix in zip(future, prefixes, strict=True):
            mask[..., :prefix] = False
    return future


def scores(
    call: Call, run: int, query: torch.Tensor, key: torch.Tensor, scale: float
) -> torch.Tensor:
    product = query @ key.mT
    if call.pse is not None:
        product += call.pse
    product *= scale
    mask = excluded(call, run, query.shape[2], key.shape[2])
    return product if mask is None else product.masked_fill_(mask, -torch.inf)


def widened(call: Call) -> list[torch.Tensor]:
    """Query, key and value as BNSD in float32, with one key head for each query head."""
    return [
        x.float().unsqueeze(2).expand(-1, -1, call.head_num // x.shape[1], -1, -1).flatten(1, 2)
        for x in layout.operands(call)
    ]


def dropout_factors(call: Call, like: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    kept = like.new_empty(like.shape).bernoulli_(call.keep_prob, generator=generator)
    return kept.div_(call.keep_prob)


def busy_runs(call: Call) -> list[tuple[int, slice, slice]]:
    return [
        (run, rows, columns)
        for run, (rows, columns) in enumerate(layout.sequences(call))
        if rows.stop > rows.start and columns.stop > columns.start
    ]


def forward(call: Call, generator: torch.Generator | None) -> list[torch.Tensor]:
    """The output, and the maximum and the sum of each softmax row."""
    out = call.query.new_zeros(layout.output_shape(call))
    maxima, sums = (out.new_zeros(layout.statistic_shape(call), dtype=torch.float32) for _ in "ms")
    query, key, value = widened(call)
    for run, rows, columns in busy_runs(call):
        weights = scores(call, run, query[:, :, rows], key[:, :, columns], call.scale)
        # The clamps act only on a row with every position masked, whose output is then zero.
        peak = weights.amax(-1, keepdim=True).clamp_min_(torch.finfo(torch.float32).min)
        total = weights.sub_(peak).exp_().sum(-1, keepdim=True)
        weights /= total.clamp_min(1)
        if generator is not None:
            weights *= dropout_factors(call, weights, generator)
        layout.as_bnsd(call, out, call.head_num)[:, :, rows] = weights @ value[:, :, columns]
        layout.statistic_as_bnsd(call, maxima)[:, :, rows] = peak
        layout.statistic_as_bnsd(call, sums)[:, :, rows] = total
    return [out, maxima, sums]


def backward(call: Call, generator: torch.Generator | None) -> list[torch.Tensor]:
    """The gradients of query, key, value and pse; the last is empty without a pse.

    It uses the statistics and the output as given, so a caller that splits the keys among
    devices can pass those of the whole sequence.
    """
    dq, dk, dv = (x.new_zeros(x.shape) for x in (call.query, call.key, call.value))
    dpse = dq.new_zeros(0 if call.pse is None else call.pse.shape)
    query, key, value = widened(call)
    dy, out = (layout.as_bnsd(call, x, call.head_num).float() for x in (call.dy, call.attention_in))
    peak, total = (
        layout.statistic_as_bnsd(call, x)[..., :1] for x in (call.softmax_max, call.softmax_sum)
    )
    expected = (dy * out).sum(-1, keepdim=True)
    heads = layout.key_heads(call)
    for run, rows, columns in busy_runs(call):
        q, k, v, grad = query[:, :, rows], key[:, :, columns], value[:, :, columns], dy[:, :, rows]
        weights = scores(call, run, q, k, call.scale_value).sub_(peak[:, :, rows]).exp_()
        weights /= total[:, :, rows].where(total[:, :, rows] > 0, 1)
        dscores, dropped = grad @ v.mT, weights
        if generator is not None:
            factors = dropout_factors(call, weights, generator)
            dscores, dropped = dscores * factors, weights * factors
        dscores.sub_(expected[:, :, rows]).mul_(weights).mul_(call.scale_value)
        layout.as_bnsd(call, dq, call.head_num)[:, :, rows] = dscores @ k
        for result, per_head in (dk, dscores.mT @ q), (dv, dropped.mT @ grad):
            grouped = per_head.unflatten(1, (heads, call.head_num // heads)).sum(2)
            layout.as_bnsd(call, result, heads)[:, :, columns] = grouped
        if call.pse is not None:
            dpse.copy_(dscores.sum_to_size(dpse.shape))
    return [dq, dk, dv, dpse]
