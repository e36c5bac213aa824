"""Root-mean-square normalisation over the trailing axes that gamma has."""

import torch

from hostnpu import _C

from .call import Call
from .registry import Gradient, define


def y_and_rstd(x: torch.Tensor, gamma: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rows = [size if axis < x.dim() - gamma.dim() else 1 for axis, size in enumerate(x.shape)]
    return x.new_empty(x.shape), x.new_empty(rows, dtype=torch.float32)


def rms_norm_backward_results(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    dgamma = call.gamma.new_empty(call.gamma.shape, dtype=torch.float32)
    return call.self.new_empty(call.self.shape), dgamma


def rms_norm_gradient(call: Call, dy: torch.Tensor, rstd: torch.Tensor) -> dict[str, torch.Tensor]:
    dx, dgamma = torch.ops.npu.npu_rms_norm_backward(dy, call.self, call.gamma, rstd)
    return {"self": dx, "gamma": dgamma}


define(
    "npu_rms_norm(Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)",
    lambda call: y_and_rstd(call.self, call.gamma),
    lambda call, results: _C.launch("aclnnRmsNorm", call.self, call.gamma, call.epsilon, *results),
    Gradient(rms_norm_gradient, kept=[1]),
)
define(
    "npu_rms_norm_backward(Tensor dy, Tensor self, Tensor gamma, Tensor rstd) -> (Tensor, Tensor)",
    rms_norm_backward_results,
    lambda c, results: _C.launch("aclnnRmsNormGrad", c.dy, c.self, c.rstd, c.gamma, *results),
)
define(
    "npu_add_rms_norm(Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06)"
    " -> (Tensor, Tensor, Tensor)",
    lambda call: (*y_and_rstd(call.x1, call.gamma), call.x1.new_empty(call.x1.shape)),
    lambda c, results: _C.launch("aclnnAddRmsNorm", c.x1, c.x2, c.gamma, c.epsilon, *results),
)
define(
    "npu_gemma_rms_norm(Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)",
    lambda call: y_and_rstd(call.self, call.gamma),
    lambda call, results: _C.launch("aclnnGemmaRmsNorm", *call.arguments.values(), *results),
)
