"""Lets `torch.compile` work with its default backend."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_leaves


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
