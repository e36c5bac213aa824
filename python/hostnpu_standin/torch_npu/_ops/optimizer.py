"""One AdamW step, in place."""

from collections.abc import Sequence
from typing import Any

import torch

from hostnpu import _C

from .call import Call
from .registry import EXPORTS, define

SETTINGS = ("beta1_power", "beta2_power", "lr", "weight_decay", "beta1", "beta2", "epsilon")


def adam_w(call: Call, _results: None) -> None:
    state = [call.var, call.m, call.v]
    settings = (call.arguments[name] for name in SETTINGS)
    flags = bool(call.amsgrad), bool(call.maximize)
    _C.launch("hostnpuApplyAdamWByPowers", *state, *settings, call.grad, call.max_grad_norm, *flags)
    torch.autograd.graph.increment_version([*state, call.max_grad_norm] if call.amsgrad else state)


def npu_apply_adam_w(
    *arguments: Any, out: Sequence[torch.Tensor], **keywords: Any
) -> tuple[torch.Tensor, ...]:
    """Updates and returns `out=(var, m, v)`; `torch.ops` knows no tuple of outputs."""
    var, m, v = out
    torch.ops.npu.npu_apply_adam_w(*arguments, var=var, m=m, v=v, **keywords)
    return var, m, v


define(
    "npu_apply_adam_w(Scalar beta1_power, Scalar beta2_power, Scalar lr, Scalar weight_decay,"
    " Scalar beta1, Scalar beta2, Scalar epsilon, Tensor grad, Tensor(d!)? max_grad_norm,"
    " bool? amsgrad, bool? maximize, *, Tensor(a!) var, Tensor(b!) m, Tensor(c!) v) -> ()",
    lambda call: None,
    adam_w,
)
EXPORTS["npu_apply_adam_w"] = npu_apply_adam_w
