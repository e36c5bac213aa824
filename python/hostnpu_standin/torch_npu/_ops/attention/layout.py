"""The five layouts of attention's operands, each viewed as [batch, heads, sequence, width]."""

from itertools import pairwise

import torch

from ..call import Call

RANKS = {"BSH": 3, "SBH": 3, "BSND": 4, "BNSD": 4, "TND": 3}

# Each softmax statistic is repeated to fill a 32-byte block.
STATISTIC_LANES = 8


def layout(call: Call) -> str:
    return call.input_layout.upper()


def key_heads(call: Call) -> int:
    if layout(call).endswith("H"):
        return call.key.shape[2] // (call.query.shape[2] // call.head_num)
    return call.key.shape[layout(call).index("N")]


def as_bnsd(call: Call, tensor: torch.Tensor, heads: int) -> torch.Tensor:
    """A view. TND becomes one batch, with its sequences end to end."""
    axes = layout(call)
    if axes.endswith("H"):
        tensor, axes = tensor.unflatten(2, (heads, tensor.shape[2] // heads)), axes[:2] + "ND"
    elif axes == "TND":
        tensor, axes = tensor.unsqueeze(0), "BSND"
    return tensor.permute([axes.index(axis) for axis in "BNSD"])


def operands(call: Call) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Query, key and value as BNSD."""
    heads = key_heads(call)
    query = as_bnsd(call, call.query, call.head_num)
    return query, as_bnsd(call, call.key, heads), as_bnsd(call, call.value, heads)


def sequences(call: Call) -> list[tuple[slice, slice]]:
    """The query and key positions of each run that attends within itself."""
    if layout(call) != "TND":
        query, key, _ = operands(call)
        return [(slice(0, query.shape[2]), slice(0, key.shape[2]))]
    rows, columns = pairwise([0, *call.actual_seq_qlen]), pairwise([0, *call.actual_seq_kvlen])
    return [(slice(*row), slice(*column)) for row, column in zip(rows, columns, strict=True)]


def score_shape(call: Call) -> list[int]:
    query, key, _ = operands(call)
    return [*query.shape[:3], key.shape[2]]


def output_shape(call: Call) -> list[int]:
    width = operands(call)[2].shape[3]
    return [*call.query.shape[:-1], width * call.head_num if "H" in layout(call) else width]


def statistic_shape(call: Call) -> list[int]:
    leading = call.query.shape[:2] if layout(call) == "TND" else operands(call)[0].shape[:3]
    return [*leading, STATISTIC_LANES]


def statistic_as_bnsd(call: Call, statistic: torch.Tensor) -> torch.Tensor:
    return as_bnsd(call, statistic, call.head_num) if layout(call) == "TND" else statistic
