"""Tells the allocator what memory is for, so that the peak can be split."""

import contextlib
import enum
import operator
import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from hostnpu import _C


class Use(enum.IntEnum):
    """As in csrc/torch/device/peak.h."""

    parameters = 0
    gradients = enum.auto()
    optimizer_state = enum.auto()
    activations = enum.auto()
    communication = enum.auto()
    workspace = enum.auto()
    other = enum.auto()


# Where DeepSpeed keeps a rank's shards, starting from a parameter.
_SHARDS = {
    operator.attrgetter("ds_tensor"): Use.parameters,
    operator.attrgetter("_z3_optimizer.grad_partitions_flat_buffer"): Use.gradients,
}

_seen: "weakref.WeakSet[torch.nn.Module]" = weakref.WeakSet()


def start() -> None:
    hooks = torch.nn.modules.module
    hooks.register_module_parameter_registration_hook(_on_parameter)
    hooks.register_module_forward_pre_hook(_before_forward)
    hooks.register_module_forward_hook(_after_forward)
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(_after_step)


def _label(values: Iterable[Any], use: Use) -> None:
    for value in values:
        if not isinstance(value, torch.Tensor):
            continue
        if hasattr(value, "__tensor_flatten__"):  # Such as a DTensor.
            _label((getattr(value, name) for name in value.__tensor_flatten__()[0]), use)
        elif value.is_npu:
            _C.label_memory(value, use)


def _on_parameter(_module: torch.nn.Module, _name: str, parameter: torch.Tensor) -> None:
    _label([parameter], Use.parameters)


def _before_forward(module: torch.nn.Module, _inputs: object) -> None:
    if torch.compiler.is_compiling() or module in _seen:
        return
    _C.set_default_use(Use.activations)
    _seen.update(module.modules())
    _label([*module.parameters(), *module.buffers()], Use.parameters)
    for parameter in module.parameters():
        for shard_of, use in _SHARDS.items():
            with contextlib.suppress(AttributeError):
                _label([shard_of(parameter)], use)


def _after_forward(module: torch.nn.Module, _inputs: object, _output: object) -> None:
    """Parameters that are sharded are whole only now."""
    if not torch.compiler.is_compiling():
        _label(module._parameters.values(), Use.parameters)


def _parameters_of(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _before_step(optimizer: torch.optim.Optimizer, *_arguments: object) -> None:
    if torch.compiler.is_compiling():
        return
    _label((parameter.grad for parameter in _parameters_of(optimizer)), Use.gradients)
    # Those that belong to no module are the optimiser's copies in float32.
    _label(_parameters_of(optimizer), Use.optimizer_state if _seen else Use.parameters)
    _C.set_default_use(Use.optimizer_state)


def _after_step(optimizer: torch.optim.Optimizer, *_arguments: object) -> None:
    if torch.compiler.is_compiling():
        return
    for state in optimizer.state.values():
        _label(state.values() if isinstance(state, dict) else [state], Use.optimizer_state)
    _C.set_default_use(Use.activations)
