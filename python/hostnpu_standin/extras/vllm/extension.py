"""`torch.ops._C_ascend`, of the plugin's compiled extension, in torch_npu's operators."""

from collections.abc import Callable
from typing import Any

import torch

_library = torch.library.Library("_C_ascend", "FRAGMENT")

Kernel = Callable[..., Any]


def _define(schema: str, fake: Kernel | None = None) -> Callable[[Kernel], Kernel]:
    def register(kernel: Kernel) -> Kernel:
        name = _library.define(f"{kernel.__name__}{schema}")
        _library.impl(name, kernel, "CompositeExplicitAutograd")
        torch.library.register_fake(f"_C_ascend::{name}", fake or kernel, lib=_library)
        return kernel

    return register


@_define(
    "(Tensor x1, Tensor x2, Tensor gamma, Tensor? beta=None, float epsilon=1e-6)"
    " -> (Tensor, Tensor, Tensor)"
)
def npu_add_rms_norm_bias(
    x1: Any, x2: Any, gamma: Any, beta: Any = None, epsilon: float = 1e-6
) -> Any:
    y, rstd, total = torch.ops.npu.npu_add_rms_norm(x1, x2, gamma, epsilon)
    return y if beta is None else y.add_(beta), rstd, total


@_define("(Tensor x, Tensor gamma, float epsilon=1e-6) -> (Tensor, Tensor)")
def npu_gemma_rms_norm(*arguments: Any) -> Any:
    return torch.ops.npu.npu_gemma_rms_norm(*arguments)


@_define(
    "(Tensor x, int k, int k_group, int group_count, int group_select_mode, int renorm,"
    " int norm_type, bool out_flag, float routed_scaling_factor, float eps, Tensor? bias_opt=None)"
    " -> (Tensor, Tensor, Tensor)"
)
def moe_gating_top_k(x: Any, k: int, *options: Any) -> Any:
    names = ("k_group", "group_count", "group_select_mode", "renorm", "norm_type", "out_flag")
    keywords = zip((*names, "routed_scaling_factor", "eps", "bias"), options, strict=False)
    return torch.ops.npu.npu_moe_gating_top_k(x, k, **dict(keywords))


@_define(
    "(Tensor x, Tensor expert_idx, *, Tensor? scale=None, Tensor? offset=None, int active_num=-1,"
    " int expert_capacity=-1, int expert_num=-1, int drop_pad_mode=0, int expert_tokens_num_type=0,"
    " bool expert_tokens_num_flag=False, int quant_mode=0, int[2] active_expert_range=[],"
    " int row_idx_type=0) -> (Tensor, Tensor, Tensor, Tensor)"
)
def npu_moe_init_routing_custom(
    x: Any, expert_idx: Any, quant_mode: int = 0, **options: Any
) -> Any:
    return torch.ops.npu.npu_moe_init_routing_v2(x, expert_idx, quant_mode=quant_mode, **options)


@_define("(str msg) -> ()", fake=lambda msg: None)
def device_print(msg: str) -> None:
    print(msg)


@_define("(Tensor tensor) -> ()", fake=lambda tensor: None)
def device_print_tensor(tensor: torch.Tensor) -> None:
    print(tensor)
