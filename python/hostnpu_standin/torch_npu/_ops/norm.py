"""Root-mean-square normalisation over the trailing axes that gamma has."""

import torch

from .call import A2_AND_LATER, FLOATS, Call, chip_family
from .registry import Gradient, define


def check_gamma_shape(call: Call, x: torch.Tensor) -> None:
    gamma = call.gamma
    if not 0 < gamma.dim() <= x.dim() or x.shape[-gamma.dim() :] != gamma.shape:
        call.refuse(
            f"gamma has shape {list(gamma.shape)}; it must be a suffix of the input's "
            f"{list(x.shape)}"
        )


def check_rms_norm(call: Call) -> None:
    call.check_dtype(FLOATS, "self")
    wider = [torch.float32] if chip_family() in A2_AND_LATER else []
    call.check_dtype([call.self.dtype, *wider], "gamma")
    check_gamma_shape(call, call.self)


def check_rms_norm_backward(call: Call) -> None:
    check_rms_norm(call)
    call.check_shape("dy", call.self.shape)
    call.check_shape("rstd", rstd_shape(call))


def check_add_rms_norm(call: Call) -> None:
    call.check_dtype(FLOATS, "x1")
    call.check_dtype([call.x1.dtype], "x2", "gamma")
    call.check_shape("x2", call.x1.shape)
    check_gamma_shape(call, call.x1)


def rstd_shape(call: Call) -> list[int]:
    reduced = call.gamma.dim()
    return [*call.self.shape[:-reduced], *[1] * reduced]


def rms_norm_shapes(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    x = call.self
    return x.new_empty(x.shape), x.new_empty(rstd_shape(call), dtype=torch.float32)


def rms_norm_backward_shapes(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    dgamma = call.gamma.new_empty(call.gamma.shape, dtype=torch.float32)
    return call.self.new_empty(call.self.shape), dgamma


def rms_norm(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    results = rms_norm_shapes(call)
    torch.ops.hostnpu.rms_norm(call.self, call.gamma, call.epsilon, *results)
    return results


def rms_norm_backward(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    results = rms_norm_backward_shapes(call)
    torch.ops.hostnpu.rms_norm_grad(call.dy, call.self, call.rstd, call.gamma, *results)
    return results


def rms_norm_gradient(call: Call, dy: torch.Tensor, rstd: torch.Tensor) -> dict[str, torch.Tensor]:
    dx, dgamma = torch.ops.npu.npu_rms_norm_backward(dy, call.self, call.gamma, rstd)
    return {"self": dx, "gamma": dgamma}


def add_rms_norm(call: Call) -> tuple[torch.Tensor, ...]:
    x = call.x1 + call.x2
    return *torch.ops.npu.npu_rms_norm(x, call.gamma, call.epsilon), x


define(
    "npu_rms_norm(Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)",
    check_rms_norm,
    rms_norm,
    shapes=rms_norm_shapes,
    gradient=Gradient(rms_norm_gradient, kept=[1]),
)
define(
    "npu_rms_norm_backward(Tensor dy, Tensor self, Tensor gamma, Tensor rstd) -> (Tensor, Tensor)",
    check_rms_norm_backward,
    rms_norm_backward,
    shapes=rms_norm_backward_shapes,
)
define(
    "npu_add_rms_norm(Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06)"
    " -> (Tensor, Tensor, Tensor)",
    check_add_rms_norm,
    add_rms_norm,
)
