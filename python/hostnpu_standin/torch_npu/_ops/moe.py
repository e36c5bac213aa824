"""Mixture of experts: sorting tokens by expert, and the way back."""

import torch
from torch.nn import functional

from .call import FLOATS, Call
from .registry import define_composite

INDICES = (torch.int32, torch.int64)


def check_permute(call: Call) -> None:
    call.check_dtype(FLOATS, "tokens")
    call.check_dtype(INDICES, "indices")
    call.check_rank([2], "tokens")
    call.check_rank([1, 2], "indices")
    call.check_shape("indices", [call.tokens.shape[0], *call.indices.shape[1:]])
    call.check_choice("padded_mode", [False])


def check_unpermute(call: Call) -> None:
    call.check_dtype(FLOATS, "permuted_tokens", "probs")
    call.check_dtype(INDICES, "sorted_indices")
    call.check_rank([2], "permuted_tokens", "probs")
    call.check_rank([1], "sorted_indices")
    if call.probs is not None:
        call.check_shape("sorted_indices", [call.probs.numel()])
    call.check_choice("padded_mode", [False])
    call.check_unused("restore_shape")


def permute(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    experts_per_token = call.indices.shape[1] if call.indices.dim() == 2 else 1
    order = call.indices.flatten().argsort(stable=True)
    sources = order[: call.num_out_tokens or None] // experts_per_token
    # Widened, so that the gradient sums a token's copies in float32.
    permuted = call.tokens.float().index_select(0, sources).to(call.tokens.dtype)
    return permuted, order.argsort().int()


def unpermute(call: Call) -> torch.Tensor:
    dropped = max(call.sorted_indices.shape[0] - call.permuted_tokens.shape[0], 0)
    tokens = functional.pad(call.permuted_tokens, (0, 0, 0, dropped))
    rows = tokens.index_select(0, call.sorted_indices)
    if call.probs is None:
        return rows
    weighted = rows.float().unflatten(0, call.probs.shape) * call.probs.float().unsqueeze(-1)
    return weighted.sum(1).to(rows.dtype)


define_composite(
    "npu_moe_token_permute(Tensor tokens, Tensor indices, int? num_out_tokens=None,"
    " bool padded_mode=False) -> (Tensor, Tensor)",
    check_permute,
    permute,
)
define_composite(
    "npu_moe_token_unpermute(Tensor permuted_tokens, Tensor sorted_indices, Tensor? probs=None,"
    " bool padded_mode=False, int[]? restore_shape=None) -> Tensor",
    check_unpermute,
    unpermute,
)
