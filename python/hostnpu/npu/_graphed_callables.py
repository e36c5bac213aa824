"""Functions and modules whose forward and backward passes are replays."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from hostnpu.npu.graphs import NPUGraph, Pool, graph
from hostnpu.npu.streams import Stream, StreamContext
from hostnpu.npu.utils import synchronize

Gradients = list[torch.Tensor | None]


class _Passes:
    """The two graphs of one callable, and the tensors that they are bound to."""

    def __init__(self, function: Any, samples: Sequence[Any], allow_unused: bool) -> None:
        self.function, self.samples, self.allow_unused = function, samples, allow_unused
        self.arguments = tree_leaves(samples)
        if not all(map(torch.is_tensor, self.arguments)):
            raise TypeError("sample_args may hold only tensors")
        self.parameters: list[torch.Tensor] = []
        if isinstance(function, torch.nn.Module):
            _check_module(function)
            self.parameters = list(function.parameters())
        self.inputs = [*self.arguments, *self.parameters]
        self.forward_graph, self.backward_graph = NPUGraph(), NPUGraph()

    def warm_up(self) -> None:
        outputs = tree_leaves(self.function(*self.samples))
        self._differentiate(outputs, [torch.zeros_like(output) for output in outputs])

    def capture_forward(self, pool: Pool) -> None:
        with graph(self.forward_graph, pool):
            self.outputs, self.structure = tree_flatten(self.function(*self.samples))

    def capture_backward(self, pool: Pool) -> None:
        self.output_grads = [torch.empty_like(output) for output in self.outputs]
        with graph(self.backward_graph, pool):
            self.input_grads = self._differentiate(self.outputs, self.output_grads)
        self.needs_grad = [output.requires_grad for output in self.outputs]
        self.outputs = [output.detach() for output in self.outputs]

    def _differentiate(self, outputs: list[torch.Tensor], grads: list[torch.Tensor]) -> Gradients:
        pairs = [pair for pair in zip(outputs, grads, strict=True) if pair[0].requires_grad]
        wanted = [each for each in self.inputs if each.requires_grad]
        if not pairs or not wanted:
            return [None] * len(self.inputs)
        ends, seeds = zip(*pairs, strict=True)
        found = iter(torch.autograd.grad(ends, wanted, seeds, allow_unused=self.allow_unused))
        return [next(found) if each.requires_grad else None for each in self.inputs]

    def __call__(self, *arguments: Any) -> Any:
        outputs = _Replay.apply(self, *tree_leaves(arguments), *self.parameters)
        return tree_unflatten(list(outputs), self.structure)


def _check_module(module: torch.nn.Module) -> None:
    if module._forward_hooks or module._forward_pre_hooks or module._backward_hooks:
        raise RuntimeError("A module must have no hooks when it is graphed. Register them later.")
    if any(buffer.requires_grad for buffer in module.buffers()):
        raise RuntimeError("In a graphed module, only parameters may require a gradient.")


def _fill(static: Sequence[torch.Tensor], given: Sequence[torch.Tensor]) -> None:
    for target, source in zip(static, given, strict=True):
        if target.data_ptr() != source.data_ptr():
            target.copy_(source)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: _Passes, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.passes = passes
        _fill(passes.inputs, inputs)
        passes.forward_graph.replay()
        outputs = tuple(output.detach() for output in passes.outputs)
        pairs = zip(outputs, passes.needs_grad, strict=True)
        ctx.mark_non_differentiable(*(output for output, needs_grad in pairs if not needs_grad))
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        _fill(ctx.passes.output_grads, grads)
        ctx.passes.backward_graph.replay()
        return None, *(None if grad is None else grad.detach() for grad in ctx.passes.input_grads)


def _installed(passes: _Passes) -> Callable[..., Any]:
    """A module replays only in the mode, training or not, in which it was captured."""
    module = passes.function
    if not isinstance(module, torch.nn.Module):
        return passes
    eager, training = module.forward, module.training
    module.forward = lambda *args: (passes if module.training == training else eager)(*args)
    return module


def graph_all(
    callables: Sequence[Any], samples: Sequence[Any], warmups: int, allow_unused: bool, pool: Pool
) -> tuple[Callable[..., Any], ...]:
    if torch.is_autocast_enabled("npu") and torch.is_autocast_cache_enabled():
        raise RuntimeError("make_graphed_callables needs autocast with cache_enabled=False.")
    every = [_Passes(*each, allow_unused) for each in zip(callables, samples, strict=True)]
    synchronize()
    with StreamContext(Stream()):
        for passes in every * warmups:
            passes.warm_up()
    # In the order in which they will run, so that they can share the pool.
    for passes in every:
        passes.capture_forward(pool)
    for passes in reversed(every):
        passes.capture_backward(pool)
    return tuple(map(_installed, every))
