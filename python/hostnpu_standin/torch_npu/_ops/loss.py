"""Cross entropy that also returns its log-probabilities."""

import torch
from torch.nn import functional

from .call import FLOATS, Call, Code
from .registry import define_composite


def check_cross_entropy(call: Call) -> None:
    call.check_dtype(FLOATS, "input", "weight")
    call.check_dtype([torch.int32, torch.int64], "target")
    call.check_rank([2], "input")
    call.check_shape("target", call.input.shape[:1])
    call.check_shape("weight", call.input.shape[1:])
    call.check_choice("reduction", ("mean", "sum", "none"))
    if not 0 <= call.label_smoothing <= 1:
        call.refuse(f"label_smoothing is {call.label_smoothing}; accepted: [0, 1]", Code.VALUE)
    call.check_unused("lse_square_scale_for_zloss", "return_zloss")


def cross_entropy(call: Call) -> tuple[torch.Tensor, ...]:
    log_prob = call.input.float().log_softmax(1)
    weight = None if call.weight is None else call.weight.float()
    operands = log_prob, call.target.long(), weight
    options = {"reduction": call.reduction, "ignore_index": call.ignore_index}
    if call.label_smoothing:
        # Log-probabilities are their own log-softmax.
        loss = functional.cross_entropy(*operands, label_smoothing=call.label_smoothing, **options)
    else:
        loss = functional.nll_loss(*operands, **options)
    dtype, new = call.input.dtype, call.input.new_empty
    return loss.reshape(-1).to(dtype), log_prob.to(dtype), new(0), new(0)


define_composite(
    "npu_cross_entropy_loss(Tensor input, Tensor target, Tensor? weight=None, str reduction='mean',"
    " int ignore_index=-100, float label_smoothing=0., float lse_square_scale_for_zloss=0.,"
    " bool return_zloss=False) -> (Tensor, Tensor, Tensor, Tensor)",
    check_cross_entropy,
    cross_entropy,
)
