"""The backends of `torch.compile` that torch_npu adds. Its metadata names them as entry points."""

from collections.abc import Callable
from typing import Any

import torch


def npu(graph: torch.fx.GraphModule, inputs: list[Any], **options: Any) -> Callable[..., Any]:
    """A card compiles the traced graph. Here its operators run one by one, under the same rules."""
    return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
