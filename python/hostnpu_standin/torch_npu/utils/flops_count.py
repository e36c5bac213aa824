"""Counts the arithmetic of the operators that torch_npu counts."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

Arguments = dict[str, Any]


def _product(left: str) -> Callable[[Arguments, Any], int]:
    return lambda arguments, result: 2 * result.numel() * arguments[left].shape[-1]


def _convolution(arguments: Arguments, result: torch.Tensor) -> int:
    places = arguments["input"] if arguments["transposed"] else result
    return 2 * places.numel() * math.prod(arguments["weight"].shape[1:])


def _attention(arguments: Arguments, _result: Any) -> int:
    """torch_npu counts half the arithmetic, whatever the mask. In TND it takes mean lengths."""
    query, key, value = (arguments[name] for name in ("query", "key", "value"))
    layout = arguments.get("input_layout", "BNSD").upper()
    if layout == "TND":
        batch = len(arguments["actual_seq_qlen"])
        elements, keys = len(query) // batch * batch * math.prod(query.shape[1:]), len(key) // batch
    else:
        elements, keys = query.numel(), key.shape[layout.index("S")]
    return elements * keys * (key.shape[-1] + value.shape[-1]) // key.shape[-1]


def _attention_backward(arguments: Arguments, result: Any) -> int:
    return 2 * _attention(arguments, result)


_FORMULAS = {
    **dict.fromkeys(("bmm", "dot", "mm", "mv"), _product("self")),
    "addmm": _product("mat1"),
    "baddbmm": _product("batch1"),
    "convolution": _convolution,
    "npu_fusion_attention": _attention,
    "npu_fusion_attention_grad": _attention_backward,
    "_scaled_dot_product_fused_attention_overrideable": _attention,
    "_scaled_dot_product_fused_attention_overrideable_backward": _attention_backward,
}


class _Counts(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.is_on = self.is_paused = False
        self.recorded = self.traversed = 0

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        formula = _FORMULAS.get(operator.overloadpacket.__name__)
        if not formula and torch.is_inference_mode_enabled():
            with self:  # Elsewhere, autograd has taken composite operators apart by now.
                result = operator.decompose(*args, **kwargs or {})
            if result is not NotImplemented:
                return result
        result = operator(*args, **kwargs or {})
        if formula and args[0].is_npu:
            names = (argument.name for argument in operator._schema.arguments)
            count = formula(dict(zip(names, args, strict=False)) | (kwargs or {}), result)
            self.traversed += count
            self.recorded += 0 if self.is_paused else count
        return result


_counts = _Counts()


class FlopsCounter:
    """All counters share one count, as on a card. It covers this thread and its backward passes."""

    def start(self) -> None:
        if not _counts.is_on:
            _counts.__enter__()
        _counts.is_on = True

    def stop(self) -> None:
        """Also clears the counts."""
        if _counts.is_on:
            _counts.__exit__(None, None, None)
        _counts.is_on = _counts.is_paused = False
        _counts.recorded = _counts.traversed = 0

    def pause(self) -> None:
        _counts.is_paused = True

    def resume(self) -> None:
        _counts.is_paused = False

    def get_flops(self) -> list[int]:
        """The count without what ran in a pause, such as a recomputation, and the count with it."""
        return [_counts.recorded, _counts.traversed]
