"""Each operator at a model's size, from the cases that also test it."""

import functools
from collections.abc import Iterator

import torch

from benchmarks import Case, Work, on_both
from tests.operators import cases as operator_cases

TIMED_DTYPES = (torch.float32, torch.bfloat16)
TARGET = 0.8


def prepare(case: operator_cases.Case, dtype: torch.dtype, device: str) -> Work:
    sample = case.large(operator_cases.Maker(dtype))
    arguments = operator_cases.map_tensors(lambda tensor: tensor.to(device), sample)
    return functools.partial(case.call, *arguments)


def cases() -> Iterator[Case]:
    for case in operator_cases.all_cases():
        dtypes = [dtype for dtype in TIMED_DTYPES if dtype in case.dtypes] or case.dtypes[-1:]
        for dtype in dtypes if case.large else ():
            name = f"{case.name} {str(dtype).removeprefix('torch.')}"
            yield on_both(name, functools.partial(prepare, case, dtype), TARGET)
