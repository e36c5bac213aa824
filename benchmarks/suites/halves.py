"""Simple operators in bfloat16 on 1M elements, where conversions are most of the work."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import torch

from benchmarks import Case, Mean, Work, on_both

Operator = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

MEAN = Mean("Geometric mean", 1.0)
OPERATORS: dict[str, Operator] = {
    "x + y": lambda x, y: x + y,
    "x - y": lambda x, y: x - y,
    "x * y": lambda x, y: x * y,
    "x / y": lambda x, y: x / y,
    "x + 2.5": lambda x, _: x + 2.5,
    "x * 3": lambda x, _: x * 3,
    "-x": lambda x, _: -x,
    "abs": lambda x, _: x.abs(),
    "square": lambda x, _: x.square(),
    "sqrt": lambda _, y: y.sqrt(),
    "relu": lambda x, _: x.relu(),
    "add_": lambda x, y: x.add_(y),
    "lerp_": lambda x, y: x.lerp_(y, 0.1),
    "addcmul_": lambda x, y: x.addcmul_(y, y, value=0.5),
}


def prepare(operator: Operator, device: str) -> Work:
    x, y = torch.randn(1 << 20), torch.rand(1 << 20) + 0.5
    return functools.partial(operator, x.to(device, torch.bfloat16), y.to(device, torch.bfloat16))


def cases() -> Iterator[Case]:
    for name, operator in OPERATORS.items():
        yield dataclasses.replace(on_both(name, functools.partial(prepare, operator)), mean=MEAN)
