"""A tensor that is stored in HIFLOAT8 and behaves as one of a wider floating type."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from ._dtypes import DTYPES

_WIDE = (torch.float32, torch.float16, torch.bfloat16)


def _encode(values: torch.Tensor) -> torch.Tensor:
    return torch.ops.npu.npu_dtype_cast(values, DTYPES["hifloat8"])


def _decode(tensor: "HiFloat8Tensor", dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.ops.npu.npu_dtype_cast(tensor._data, dtype or tensor.dtype, DTYPES["hifloat8"])


class _StraightThrough(torch.autograd.Function):
    """A conversion whose gradient is that of no change."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, convert: Callable[..., Any]) -> torch.Tensor:
        return convert(tensor)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        return grad, None


class HiFloat8Tensor(torch.Tensor):
    """The codes are in `_data`. Views and clones keep them; other operators see the decoded values,
    and encode what they write."""

    _data: torch.Tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, *, data: torch.Tensor, dtype: torch.dtype = torch.float32) -> "HiFloat8Tensor":
        if data.dtype != torch.uint8 or dtype not in _WIDE:
            raise ValueError(
                f"HiFloat8Tensor holds uint8 codes and stands for one of {_WIDE}, but got "
                f"{data.dtype} codes for {dtype}"
            )
        self = torch.Tensor._make_wrapper_subclass(
            cls, data.shape, data.stride(), data.storage_offset(), dtype=dtype, device=data.device
        )
        self._data = data
        return self

    @classmethod
    def to_hifloat8(cls, tensor: torch.Tensor) -> "HiFloat8Tensor":
        """A CPU tensor is first moved to the current device."""
        on_device = tensor.to("npu") if tensor.is_cpu else tensor
        return _StraightThrough.apply(on_device, lambda x: cls(data=_encode(x), dtype=x.dtype))

    def from_hifloat8(self, dtype: torch.dtype | None = None) -> torch.Tensor:
        return _StraightThrough.apply(self, lambda x: _decode(x, dtype))

    def tolist(self) -> Any:
        return _decode(self).tolist()

    def __repr__(self, **_: Any) -> str:
        return f"HiFloat8Tensor({_decode(self)!r})"

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        reinterprets = function is torch.ops.aten.view.dtype
        if reinterprets or torch.Tag.inplace_view in function.tags:
            raise NotImplementedError(f"HiFloat8Tensor has no {function}; call from_hifloat8 first")
        if function.is_view or function is torch.ops.aten.clone.default:
            codes = function(args[0]._data, *args[1:], **kwargs)
            result = tree_map_only(torch.Tensor, lambda x: cls(data=x, dtype=args[0].dtype), codes)
            return return_and_correct_aliasing(function, args, kwargs, result)

        decoded = {id(x): _decode(x) for x in tree_leaves((args, kwargs)) if isinstance(x, cls)}
        plain_args, plain_kwargs = tree_map_only(cls, lambda x: decoded[id(x)], (args, kwargs))
        result = function(*plain_args, **plain_kwargs)

        parameters = function._schema.arguments
        given = dict(zip((each.name for each in parameters), args, strict=False)) | kwargs
        written = tree_leaves([given.get(each.name) for each in parameters if each.is_write])
        owners = {id(decoded[id(x)]): x for x in written if isinstance(x, cls)}
        for tensor in owners.values():
            tensor._data.copy_(_encode(decoded[id(tensor)]))
        return tree_map_only(torch.Tensor, lambda x: owners.get(id(x), x), result)
