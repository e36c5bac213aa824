"""Cross entropy that also returns its log-probabilities."""

from typing import Any

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define

OPTIONS = (
    "str reduction='mean', int ignore_index=-100, float label_smoothing=0.,"
    " float lse_square_scale_for_zloss=0."
)


def options_of(call: Call) -> tuple[Any, ...]:
    return call.reduction, call.ignore_index, call.label_smoothing, call.lse_square_scale_for_zloss


def cross_entropy_results(call: Call) -> tuple[torch.Tensor, ...]:
    new, shape = call.input.new_empty, call.input.shape
    return new(shape[:1] if call.reduction == "none" else 1), new(shape), new(0), new(0)


def cross_entropy(call: Call, results: tuple[torch.Tensor, ...]) -> None:
    operands = call.input, call.target, call.weight
    _C.launch("aclnnCrossEntropyLoss", *operands, *options_of(call), call.return_zloss, *results)


def cross_entropy_backward(call: Call, out: torch.Tensor) -> None:
    operands = call.grad_loss, call.log_prob, call.target, call.weight
    zloss = call.grad_zloss, call.lse_for_zloss
    _C.launch("aclnnCrossEntropyLossGrad", *operands, *zloss, *options_of(call), out)


def cross_entropy_gradient(
    call: Call, of_loss: torch.Tensor | None, of_log_prob: torch.Tensor | None, logs: torch.Tensor
) -> dict[str, torch.Tensor]:
    parts = []
    if of_loss is not None:
        operands = of_loss, logs, call.target, call.weight, None, None
        parts.append(torch.ops.npu.npu_cross_entropy_loss_backward(*operands, *options_of(call)))
    if of_log_prob is not None:
        parts.append(torch._log_softmax_backward_data(of_log_prob, logs, 1, logs.dtype))
    return {"input": sum(parts[1:], parts[0])} if parts else {}


define(
    f"npu_cross_entropy_loss(Tensor input, Tensor target, Tensor? weight=None, {OPTIONS},"
    " bool return_zloss=False) -> (Tensor, Tensor, Tensor, Tensor)",
    cross_entropy_results,
    cross_entropy,
    Gradient(cross_entropy_gradient, kept=[1], results=2),
)
define(
    "npu_cross_entropy_loss_backward(Tensor grad_loss, Tensor log_prob, Tensor target,"
    f" Tensor? weight=None, Tensor? grad_zloss=None, Tensor? lse_for_zloss=None, {OPTIONS})"
    " -> Tensor",
    lambda call: call.log_prob.new_empty(call.log_prob.shape),
    cross_entropy_backward,
)
