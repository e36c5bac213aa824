"""Whole models under the vendor's own torch_npu."""

import dataclasses
import functools
from collections.abc import Iterator

import torch

from benchmarks import Case, on_both
from benchmarks.suites.models import SMALL_DECODER, decode, train_resnet, train_text


def cases() -> Iterator[Case]:
    for name, prepare, target in (
        ("Qwen2 training", functools.partial(train_text, "qwen2", SMALL_DECODER), 0.8),
        ("ResNet-18 training", train_resnet, 0.8),
        ("Qwen2 decoding", functools.partial(decode, "qwen2", SMALL_DECODER), None),
    ):
        case = on_both(f"{name}, float32", functools.partial(prepare, torch.float32), target)
        yield dataclasses.replace(case, vendor=True)
