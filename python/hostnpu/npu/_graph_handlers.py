"""Lets a program choose more operators whose arguments `NPUGraph.update` can change."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch.utils._pytree import tree_map

from hostnpu import _C

__all__ = ["NpuGraphOpHandler", "register_npu_graph_handler"]

# "arg" and a position, or "kwarg" and a keyword; then the key in the dict given to `update`.
Spec = tuple[str, Any, str]


class NpuGraphOpHandler:
    """The hooks around one operator's capture and update. The class is used, never an instance."""

    UPDATE_SPECS: ClassVar[dict[str, list[Spec]]] = {}

    @classmethod
    def prepare_capture(cls, func: Any, args: Any, kwargs: Any) -> tuple[Any, Any, Any]:
        """Gives the call to capture. To be updated, it must write into tensors that it is given."""
        return func, args, kwargs

    @classmethod
    def postprocess_result(cls, result: Any, kwargs: dict[str, Any]) -> Any:
        return result

    @classmethod
    def get_update_specs(cls, op_name: str) -> list[Spec]:
        return cls.UPDATE_SPECS.get(op_name, [])

    @classmethod
    def update_args(cls, dispatch_record: Any, update_input: Mapping[str, Any]) -> None:
        """Changes the record's `args` and `kwargs`, with which the operator is called again."""
        for kind, place, key in cls.get_update_specs(dispatch_record.op_cache_entry.__name__):
            if key in update_input and kind == "kwarg":
                dispatch_record.kwargs[place] = update_input[key]
            elif key in update_input and place < len(dispatch_record.args):
                dispatch_record.args[place] = update_input[key]

    @classmethod
    def record_wrap_kwarg(cls, key: str, value: Any, tensor_param_names: Sequence[str]) -> Any:
        return kept(value)


# By the name of an overload, such as "add.out".
HANDLERS: dict[str, type[NpuGraphOpHandler]] = {}


def register_npu_graph_handler(op_names: str | Sequence[str]) -> Callable[[Any], Any]:
    def register(handler: type[NpuGraphOpHandler]) -> type[NpuGraphOpHandler]:
        HANDLERS.update(
            dict.fromkeys([op_names] if isinstance(op_names, str) else op_names, handler)
        )
        return handler

    return register


def kept(value: Any) -> Any:
    """An argument as a record holds it, which keeps no device memory alive."""

    def keep(leaf: Any) -> Any:
        is_on_device = isinstance(leaf, torch.Tensor) and leaf.is_npu
        return _C.weak_alias(leaf) if is_on_device else copy.deepcopy(leaf)

    return tree_map(keep, value)
