"""The compiler's class, of which the plugin patches a method."""

from typing import Any

import torch


class _NpuFxCompiler:
    def __call__(self, graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def _get_compiled_gm(self, graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
        raise NotImplementedError("hostnpu generates no code for a graph")
