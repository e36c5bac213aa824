"""One AdamW step, in place."""

from collections.abc import Sequence
from typing import Any

import torch

from .call import FLOATS, Call
from .registry import EXPORTS, define_composite


def check_adam_w(call: Call) -> None:
    call.check_dtype(FLOATS, "var", "m", "v", "grad", "max_grad_norm")
    for name in ("m", "v", "grad", "max_grad_norm"):
        call.check_shape(name, call.var.shape)
    if call.amsgrad and call.max_grad_norm is None:
        call.refuse("amsgrad needs max_grad_norm, the running maximum of v")


@torch.no_grad()
def adam_w(call: Call) -> None:
    grad = -call.grad.float() if call.maximize else call.grad.float()
    m = call.m.float().lerp(grad, 1 - call.beta1)
    v = call.v.float().lerp(grad * grad, 1 - call.beta2)
    call.m.copy_(m)
    call.v.copy_(v)
    if call.amsgrad:
        v = v.maximum(call.max_grad_norm)
        call.max_grad_norm.copy_(v)
    # The powers are those of the step before.
    step_size = call.lr / (1 - call.beta1_power * call.beta1)
    denominator = (v / (1 - call.beta2_power * call.beta2)).sqrt() + call.epsilon
    decayed = call.var.float() * (1 - call.lr * call.weight_decay)
    call.var.copy_(decayed.addcdiv(m, denominator, value=-step_size))


def npu_apply_adam_w(
    *arguments: Any, out: Sequence[torch.Tensor], **keywords: Any
) -> tuple[torch.Tensor, ...]:
    """Updates and returns `out=(var, m, v)`; `torch.ops` knows no tuple of outputs."""
    var, m, v = out
    torch.ops.npu.npu_apply_adam_w(*arguments, var=var, m=m, v=v, **keywords)
    return var, m, v


define_composite(
    "npu_apply_adam_w(Scalar beta1_power, Scalar beta2_power, Scalar lr, Scalar weight_decay,"
    " Scalar beta1, Scalar beta2, Scalar epsilon, Tensor grad, Tensor(d!)? max_grad_norm,"
    " bool? amsgrad, bool? maximize, *, Tensor(a!) var, Tensor(b!) m, Tensor(c!) v) -> ()",
    check_adam_w,
    adam_w,
)
EXPORTS["npu_apply_adam_w"] = npu_apply_adam_w
