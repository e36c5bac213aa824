"""Products, casts and fills of large tensors, and one training step.

The forms with `out=` and `copy_` give the CPU warm pages too, and so compare the kernels alone.
"""

from collections.abc import Callable, Iterator

import torch

from benchmarks import Case, Work, on_both
from benchmarks.suites.models import llama_step

M = 2**20


def elementwise(
    name: str,
    length: int,
    operation: Callable[[torch.Tensor, torch.Tensor], object],
    target: float | None = None,
    other: torch.dtype = torch.float32,
) -> Case:
    def prepare(device: str) -> Work:
        x, ones = torch.rand(length).to(device), torch.ones(length, dtype=other).to(device)
        return lambda: operation(x, ones)

    return on_both(name, prepare, target)


def cases() -> Iterator[Case]:
    yield elementwise("x * x, 16M", 16 * M, lambda x, _: x * x, 2)
    yield elementwise("mul(out=), 16M", 16 * M, lambda x, out: torch.mul(x, x, out=out))
    yield elementwise("half(), 32M", 32 * M, lambda x, _: x.half(), 2)
    yield elementwise("copy_ to half, 32M", 32 * M, lambda x, y: y.copy_(x), other=torch.float16)
    yield elementwise("fill_, 16M", 16 * M, lambda x, _: x.fill_(1.5), 0.9)
    yield elementwise("mul_, 1M", M, lambda x, ones: x.mul_(ones), 0.9)
    yield elementwise("bfloat16(), 1M", M, lambda x, _: x.bfloat16(), 0.9)
    yield on_both("Llama training step, float32", llama_step, 0.7)
