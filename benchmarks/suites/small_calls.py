"""Calls on tensors of 4 x 16, whose time is nearly all the cost of a launch."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace

import torch
import torch.nn.functional as F

from benchmarks import Case, Mean, Work, on_both

MEAN = Mean("Geometric mean", target=0.9)
Call = Callable[[SimpleNamespace], object]

CALLS: dict[str, Call] = {
    "x + y": lambda t: t.x + t.y,
    "x * 2": lambda t: t.x * 2,
    "mul_": lambda t: t.x.mul_(t.ones),
    "x > y": lambda t: t.x > t.y,
    "where": lambda t: torch.where(t.mask, t.x, t.y),
    "silu": lambda t: F.silu(t.x),
    "half()": lambda t: t.x.half(),
    "copy_": lambda t: t.x.copy_(t.y),
    "zeros": lambda t: torch.zeros(4, 16, device=t.device),
    "cat": lambda t: torch.cat([t.x, t.y]),
    "sum": lambda t: t.x.sum(-1),
    "argmax": lambda t: t.x.argmax(-1),
    "softmax": lambda t: t.x.softmax(-1),
    "layer_norm": lambda t: F.layer_norm(t.x, (16,), t.ones, t.ones),
    "linear": lambda t: F.linear(t.x, t.weight, t.ones),
    "embedding": lambda t: F.embedding(t.indices, t.weight),
    "erf, host route": lambda t: t.x.erf(),
    "sort, host route": lambda t: t.x.sort(),
}

# Ours, and what a program for the CPU writes in its place.
FUSED: dict[str, tuple[Call, Call]] = {
    "npu_rms_norm, fused": (
        lambda t: torch.ops.npu.npu_rms_norm(t.x, t.ones),
        lambda t: F.rms_norm(t.x, (16,), t.ones),
    ),
    "npu_swiglu, fused": (
        lambda t: torch.ops.npu.npu_swiglu(t.x),
        lambda t: F.silu(t.x[:, :8]) * t.x[:, 8:],
    ),
}


def small_call(name: str, ours: Call, on_cpu: Call) -> Case:
    def prepare(device: str) -> Work:
        import torch_npu  # noqa: F401 (it defines the fused operators)

        x, y = torch.rand(4, 16).to(device), torch.rand(4, 16).to(device)
        given = SimpleNamespace(
            x=x,
            y=y,
            mask=x > y,
            device=x.device,
            ones=torch.ones(16).to(device),
            weight=torch.rand(16, 16).to(device),
            indices=torch.arange(4).to(device),
        )
        return functools.partial(on_cpu if device == "cpu" else ours, given)

    return dataclasses.replace(on_both(name, prepare), mean=MEAN)


def cases() -> Iterator[Case]:
    for name, call in CALLS.items():
        yield small_call(name, call, call)
    for name, pair in FUSED.items():
        yield small_call(name, *pair)
