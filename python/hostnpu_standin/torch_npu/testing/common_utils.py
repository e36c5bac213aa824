"""Inputs for a test on both devices, and reasons to skip it."""

import contextlib
import functools
import itertools
import os
import re
import unittest
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch_npu

Test = Callable[..., Any]
Pair = tuple[torch.Tensor, torch.Tensor]


@contextlib.contextmanager
def freeze_rng_state() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        yield


def iter_indices(tensor: torch.Tensor) -> Iterable[Any]:
    if tensor.dim() > 1:
        return itertools.product(*map(range, tensor.shape))
    return range(len(tensor) if tensor.dim() else 0)


def is_iterable(obj: Any) -> bool:
    try:
        iter(obj)
    except TypeError:
        return False
    return True


def get_npu_device() -> str:
    return f"npu:{os.environ.get('SET_NPU_DEVICE', '0').strip()}"


def set_npu_device() -> str:
    torch.npu.set_device(device := get_npu_device())
    return device


def _on_both(values: Any, npu_format: int = -1, device: Any = None) -> Pair:
    on_host = torch.from_numpy(values)
    on_device = on_host.to(get_npu_device() if device is None else device)
    if npu_format != -1:
        on_device = torch.ops.npu.npu_format_cast(on_device, npu_format)
    return on_host, on_device


def create_common_tensor(
    item: Sequence[Any], minValue: float, maxValue: float, device: Any = None
) -> Pair:
    """`item` is a NumPy dtype, a format or -1, and a shape."""
    dtype, npu_format, shape = item[:3]
    return _on_both(np.random.uniform(minValue, maxValue, shape).astype(dtype), npu_format, device)


def create_dtype_tensor(
    shape: Sequence[int],
    dtype: torch.dtype,
    npu_format: int = -1,
    min_value: int = -5,
    max_value: int = 5,
    no_zero: bool = False,
    device: Any = None,
) -> Pair:
    """Any dtype but bool, float16 and float32 gives int32, as in torch_npu."""
    floats = {torch.float16: np.float16, torch.float32: np.float32}
    if dtype in floats:
        values = np.random.uniform(min_value, max_value, shape).astype(floats[dtype])
    elif dtype == torch.bool:
        values = np.random.randint(0, 2, shape).astype(bool)
    else:
        values = np.random.randint(min_value, max_value + 1, shape).astype(np.int32)
    if no_zero:
        values[values == 0] = 1
    return _on_both(values, npu_format if dtype in floats else -1, device)


def test_2args_broadcast(fn: Callable[..., torch.Tensor]) -> list[list[Any]]:
    """For two pairs of shapes, the CPU's result and the device's."""
    results = []
    for shapes in ((2, 3, 4, 5), (1, 1, 1)), ((2, 3, 4, 5), (4, 5)):
        pairs = [create_common_tensor((np.float32, -1, shape), 0, 1) for shape in shapes]
        results.append([fn(*operands).cpu().numpy() for operands in zip(*pairs, strict=True)])
    return results


def check_operators_in_prof(
    expected_operators: Iterable[str], prof: Any, unexpected_operators: Iterable[str] | None = None
) -> bool:
    seen = {event.key for event in prof.key_averages()}
    return seen.issuperset(expected_operators) and seen.isdisjoint(unexpected_operators or ())


class _Skip:
    """A decorator that decides when the test runs."""

    def _reason(self) -> str | None:
        raise NotImplementedError

    def __call__(self, fn: Test) -> Test:
        @functools.wraps(fn)
        def run_or_skip(*args: Any, **kwargs: Any) -> Any:
            if reason := self._reason():
                raise unittest.SkipTest(reason)
            return fn(*args, **kwargs)

        return run_or_skip


class SkipIfNoLapack(_Skip):
    def _reason(self) -> str | None:
        return None if torch._C.has_lapack else "This PyTorch has no LAPACK."


class SupportedDevices(_Skip):
    def __init__(self, supported_devices: list[str]) -> None:
        self.supported_devices = supported_devices

    def _reason(self) -> str | None:
        # A name counts up to the letter of its series, or two digits past an underscore.
        name = torch.npu.get_device_name(0)
        series = re.match(r"Ascend(9[5-9]\d|\d+_\d\d|\d+\D?)|.*", name)
        if series and series[0] in self.supported_devices:
            return None
        return f"The test is for {self.supported_devices}, and the device is {name}."


class SkipIfNotGteCANNVersion(_Skip):
    def __init__(self, base_version: str, module: str = "CANN") -> None:
        self.base_version = base_version
        self.module = module

    def _reason(self) -> str | None:
        if torch_npu.npu.utils._is_gte_cann_version(self.base_version, self.module):
            return None
        return f"The test needs {self.module} {self.base_version} or later."
