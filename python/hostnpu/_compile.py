"""Lets `torch.compile` and fake tensors work on the device."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from hostnpu import _C

marked_steps = 0


def npugraph_mark_step_begin() -> None:
    """Tells the backend `npugraphs` that the results of earlier calls are no longer needed."""
    global marked_steps
    marked_steps += 1


def keep_inductor_off_the_device() -> None:
    """Inductor's code would read device addresses, so graphs that touch them get `aot_eager`.

    That still traces both passes, and every operator goes through the chip's rules.
    """
    compile_with_inductor = torch._TorchCompileInductorWrapper.__call__

    @functools.wraps(compile_with_inductor)
    def compile_graph(self: Any, graph: torch.fx.GraphModule, inputs: Any, **options: Any) -> Any:
        values = [inputs, [node.meta.get("example_value") for node in graph.graph.nodes]]
        if any(torch.is_tensor(leaf) and leaf.device.type == "npu" for leaf in tree_leaves(values)):
            return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
        return compile_with_inductor(self, graph, inputs, **options)

    torch._TorchCompileInductorWrapper.__call__ = compile_graph


def give_fake_tensors_the_cards_strides() -> None:
    """A compiler chooses between a view and a copy by these, so they must be the real ones."""
    mode = torch._subclasses.FakeTensorMode
    dispatch = mode.dispatch

    @functools.wraps(dispatch)
    def dispatch_for_npu_too(self: Any, operator: Any, *arguments: Any, **options: Any) -> Any:
        results = dispatch(self, operator, *arguments, **options)
        if not _gives_contiguous(operator) or not any(map(_is_permuted, tree_leaves(results))):
            return results
        return tree_map_only(_is_permuted, lambda x: x.new_empty(x.shape), results)

    mode.dispatch = dispatch_for_npu_too


@functools.cache
def _gives_contiguous(operator: Any) -> bool:
    schema = getattr(operator, "_schema", None)
    return schema is not None and _C.gives_contiguous(schema.name, schema.overload_name)


def _is_permuted(result: Any) -> bool:
    return (
        torch.is_tensor(result)
        and result.device.type == "npu"
        and result.layout == torch.strided
        and not torch._prims_common.is_contiguous_or_false(result)
    )
