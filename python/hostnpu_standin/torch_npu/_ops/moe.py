"""Mixture of experts: sorting tokens by expert, and the way back."""

import math

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define


def permute_results(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    copies, limit = call.indices.numel(), call.num_out_tokens or 0
    kept = torch.sym_min(limit, copies) if limit > 0 else torch.sym_max(copies + limit, 0)
    permuted = call.tokens.new_empty([kept, *call.tokens.shape[1:]])
    return permuted, call.tokens.new_empty(copies, dtype=torch.int32)


def permute(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    options = call.num_out_tokens or 0, call.padded_mode
    _C.launch("aclnnMoeTokenPermute", call.tokens, call.indices, *options, *results)


def permute_backward(call: Call, out: torch.Tensor) -> None:
    operands = call.grad_permuted_tokens, call.sorted_indices, math.prod(call.indices.shape[1:])
    _C.launch("aclnnMoeTokenPermuteGrad", *operands, call.padded_mode, out)


def permute_gradient(call: Call, grad: torch.Tensor, rows: torch.Tensor) -> dict[str, torch.Tensor]:
    return {
        "tokens": torch.ops.npu.npu_moe_token_permute_grad(call.tokens, grad, call.indices, rows)
    }


def unpermute_result(call: Call) -> torch.Tensor:
    tokens = (call.sorted_indices if call.probs is None else call.probs).shape[:1]
    return call.permuted_tokens.new_empty([*tokens, *call.permuted_tokens.shape[1:]])


def unpermute(call: Call, out: torch.Tensor) -> None:
    operands = call.permuted_tokens, call.sorted_indices, call.probs
    _C.launch("aclnnMoeTokenUnpermute", *operands, call.padded_mode, call.restore_shape, out)


def unpermute_backward_results(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    rows, probs = call.permuted_tokens, call.probs
    of_probs = rows.new_empty(0) if probs is None else probs.new_empty(probs.shape)
    return rows.new_empty(rows.shape), of_probs


def unpermute_backward(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    operands = call.permuted_tokens, call.grad_unpermuted_tokens, call.sorted_indices, call.probs
    options = call.padded_mode, call.restore_shape
    _C.launch("aclnnMoeTokenUnpermuteGrad", *operands, *options, *results)


def unpermute_gradient(call: Call, grad: torch.Tensor) -> dict[str, torch.Tensor]:
    found = torch.ops.npu.npu_moe_token_unpermute_grad(
        call.permuted_tokens, grad, call.sorted_indices, call.probs
    )
    return dict(zip(("permuted_tokens", "probs"), found, strict=True))


define(
    "npu_moe_token_permute(Tensor tokens, Tensor indices, int? num_out_tokens=None,"
    " bool padded_mode=False) -> (Tensor, Tensor)",
    permute_results,
    permute,
    Gradient(permute_gradient, kept=[1]),
)
define(
    "npu_moe_token_permute_grad(Tensor tokens, Tensor grad_permuted_tokens, Tensor indices,"
    " Tensor sorted_indices, bool padded_mode=False) -> Tensor",
    lambda call: call.tokens.new_empty(call.tokens.shape),
    permute_backward,
)
define(
    "npu_moe_token_unpermute(Tensor permuted_tokens, Tensor sorted_indices, Tensor? probs=None,"
    " bool padded_mode=False, int[]? restore_shape=None) -> Tensor",
    unpermute_result,
    unpermute,
    Gradient(unpermute_gradient),
)
define(
    "npu_moe_token_unpermute_grad(Tensor permuted_tokens, Tensor grad_unpermuted_tokens,"
    " Tensor sorted_indices, Tensor? probs=None, bool padded_mode=False, int[]? restore_shape=None)"
    " -> (Tensor, Tensor)",
    unpermute_backward_results,
    unpermute_backward,
)
