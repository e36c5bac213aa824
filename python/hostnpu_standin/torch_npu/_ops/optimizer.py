"""One step of Adam or AdamW, in place."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from hostnpu import _C

from .call import Call
from .registry import EXPORTS, define, no_results

SETTINGS = ("beta1_power", "beta2_power", "lr", "weight_decay", "beta1", "beta2", "epsilon")


def adam_w(call: Call, _results: None) -> None:
    state = [call.var, call.m, call.v]
    settings = (call.arguments[name] for name in SETTINGS)
    flags = bool(call.amsgrad), bool(call.maximize)
    _C.launch("hostnpuApplyAdamWByPowers", *state, *settings, call.grad, call.max_grad_norm, *flags)
    torch.autograd.graph.increment_version([*state, call.max_grad_norm] if call.amsgrad else state)


def adam(call: Call, _results: None) -> None:
    state = [call.var, call.m, call.v]
    settings = (call.arguments[name] for name in SETTINGS if name != "weight_decay")
    flags = bool(call.use_locking), bool(call.use_nesterov)
    _C.launch("aclnnApplyAdam", *state, *settings, call.grad, *flags)
    torch.autograd.graph.increment_version(state)


def with_tuple_of_outputs(operator: Any) -> Callable[..., tuple[torch.Tensor, ...]]:
    def step(
        *arguments: Any, out: Sequence[torch.Tensor], **keywords: Any
    ) -> tuple[torch.Tensor, ...]:
        """Updates and returns `out=(var, m, v)`; `torch.ops` knows no tuple of outputs."""
        var, m, v = out
        operator(*arguments, var=var, m=m, v=v, **keywords)
        return var, m, v

    step.__name__ = step.__qualname__ = operator.__name__
    return step


define(
    "npu_apply_adam_w(Scalar beta1_power, Scalar beta2_power, Scalar lr, Scalar weight_decay,"
    " Scalar beta1, Scalar beta2, Scalar epsilon, Tensor grad, Tensor(d!)? max_grad_norm,"
    " bool? amsgrad, bool? maximize, *, Tensor(a!) var, Tensor(b!) m, Tensor(c!) v) -> ()",
    no_results,
    adam_w,
)
define(
    "npu_apply_adam(Scalar beta1_power, Scalar beta2_power, Scalar lr, Scalar beta1, Scalar beta2,"
    " Scalar epsilon, Tensor grad, bool? use_locking, bool? use_nesterov, *, Tensor(a!) var,"
    " Tensor(b!) m, Tensor(c!) v) -> ()",
    no_results,
    adam,
)
for _name in ("npu_apply_adam", "npu_apply_adam_w"):
    EXPORTS[_name] = with_tuple_of_outputs(EXPORTS[_name])
