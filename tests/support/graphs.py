"""Short ways to capture."""

import torch


def captured(function, **options):
    """The graph of a call, and the results that each replay writes."""
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph, **options):
        results = function()
    return graph, results
