"""The vendor's test case. Its comparisons are absolute, and unlike PyTorch's."""

import contextlib
import math
import os
import random
import unittest
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Number
from typing import Any

import expecttest
import numpy as np
import torch

from .common_utils import is_iterable, set_npu_device


def run_tests() -> None:
    unittest.main()


def _on_host(value: Any) -> torch.Tensor:
    return value.detach().cpu() if torch.is_tensor(value) else torch.from_numpy(np.array(value))


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


@contextlib.contextmanager
def _all_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


class TestCase(expecttest.TestCase):
    precision = 1e-5
    exact_dtype = False
    maxDiff = None
    npu_device: str

    def __init__(self, method_name: str = "runTest") -> None:
        super().__init__(method_name)

    @classmethod
    def setUpClass(cls) -> None:
        cls.npu_device = set_npu_device()

    def setUp(self) -> None:
        seed = int(os.environ.get("SEED", "666"))
        torch.manual_seed(seed)
        random.seed(seed)

    def assertRtolEqual(
        self,
        x: Any,
        y: Any,
        prec: float = 1e-4,
        prec16: float = 1e-3,
        auto_trans_dtype: bool = False,
        message: str | None = None,
    ) -> None:
        """The tolerance is also the share of the elements that may miss it, except in bfloat16."""
        if isinstance(x, Sequence) and isinstance(y, Sequence):
            for pair in zip(x, y, strict=False):
                self.assertRtolEqual(*pair, prec, prec16, auto_trans_dtype, message)
            return
        follows = isinstance(x, Sequence) or auto_trans_dtype, isinstance(y, Sequence)
        x, y = _on_host(x), _on_host(y)
        x, y = (x.to(y.dtype), y) if follows[0] else (x, y.to(x.dtype) if follows[1] else y)
        if x.shape != y.shape:
            self.fail(f"shape error: {tuple(x.shape)} and {tuple(y.shape)}")
        if x.dtype != y.dtype or x.is_complex():
            self.fail(f"dtype error: {x.dtype} and {y.dtype}")
        if not torch.equal(x.isnan(), y.isnan()):
            self.fail(message or "result error: the NaNs differ")
        if x.dtype in (torch.bool, torch.bfloat16):
            tolerance = 0 if x.dtype == torch.bool else prec16
            is_close = torch.allclose(x.float(), y.float(), tolerance, tolerance)
        else:
            tolerance, floor = (prec16, 6e-8) if x.dtype == torch.float16 else (prec, 1e-9)
            x, y = (_widened(each).masked_fill(each.isnan(), 0) for each in (x, y))
            error = (x - y).abs()
            relative = error / (torch.maximum(x.abs(), y.abs()) + floor)
            misses = min(int((~(each <= tolerance)).sum()) for each in (error, relative))
            is_close = misses <= x.numel() * tolerance
        if not is_close:
            self.fail(message or f"result error: more than {tolerance} apart")

    def assertEqual(
        self,
        x: Any,
        y: Any,
        prec: Any = None,
        message: Any = "",
        allow_inf: bool | None = False,
        exact_dtype: bool | None = None,
    ) -> None:
        prec, message = self._precision_and_message(prec, message)
        exact_dtype = self.exact_dtype if exact_dtype is None else exact_dtype
        if torch.is_tensor(x) and torch.is_tensor(y):
            super().assertEqual((x.shape, x.layout), (y.shape, y.layout), message)
            if exact_dtype:
                super().assertEqual(x.dtype, y.dtype, message)
            x, y = (_on_host(each).to_dense() for each in (x, y))
            self._assert_within(
                x, y if x.is_floating_point() else y.to(x.dtype), prec, message, allow_inf
            )
        elif isinstance(x, Number | np.bool_) or isinstance(y, Number | np.bool_):
            x, y = (_on_host(each).reshape(()) for each in (x, y))
            self._assert_within(x, y, prec, message, allow_inf, allow_nan=False)
        elif isinstance(x, dict) and isinstance(y, dict):
            keys = list if isinstance(x, OrderedDict) and isinstance(y, OrderedDict) else set
            super().assertEqual(keys(x), keys(y), message)
            for key in x:
                self.assertEqual(x[key], y[key], prec, message, allow_inf, exact_dtype)
        elif all(is_iterable(each) and not isinstance(each, str | bytes | set) for each in (x, y)):
            super().assertEqual(len(x), len(y), message)
            for pair in zip(x, y, strict=True):
                self.assertEqual(*pair, prec, message, allow_inf, exact_dtype)
        else:
            super().assertEqual(x, y, message)

    def _precision_and_message(self, prec: Any, message: Any) -> tuple[float, Any]:
        if isinstance(prec, str) and not message:
            return self.precision, prec
        return self.precision if prec is None else prec, message

    def _assert_within(
        self,
        x: torch.Tensor,
        y: torch.Tensor,
        prec: float,
        message: Any,
        allow_inf: bool | None,
        allow_nan: bool = True,
    ) -> None:
        error = (_widened(x) - _widened(y)).abs()
        if not (x.is_floating_point() or x.is_complex() or y.is_floating_point()):
            error = error.maximum((x != y).double())  # Large integers may round to one float.
        excused = (x.isnan() & y.isnan() & allow_nan) | (x.isinf() & (x == y) & bool(allow_inf))
        if error.numel():
            self.assertLessEqual(error.masked_fill(excused, 0).max().item(), prec, message)

    def assertAlmostEqual(  # type: ignore[override]
        self,
        x: Any,
        y: Any,
        places: int | None = None,
        msg: Any = None,
        delta: float | None = None,
        allow_inf: bool | None = None,
    ) -> None:
        self.assertEqual(x, y, 10**-places if places else delta, msg, allow_inf)

    def assertNotEqual(self, x: Any, y: Any, prec: Any = None, message: Any = "") -> None:
        prec, message = self._precision_and_message(prec, message)
        if not (torch.is_tensor(x) and torch.is_tensor(y)):
            super().assertNotEqual(x, y, message)
            return
        x, y = _widened(_on_host(x)), _widened(_on_host(y))
        self.assertGreater(x.numel(), 0, message)
        if x.shape == y.shape and torch.equal(x.isnan(), y.isnan()):
            self.assertGreaterEqual(
                (x - y).abs().nan_to_num(0, math.inf).max().item(), prec, message
            )

    def assertTensorsSlowEqual(
        self, x: torch.Tensor, y: torch.Tensor, prec: float | None = None, message: str = ""
    ) -> None:
        self.assertEqual(x, y, prec, message, exact_dtype=True)

    def assertObjectIn(self, obj: object, iterable: Iterable[object]) -> None:
        self.assertTrue(any(each is obj for each in iterable), f"{obj!r} is not among the objects")

    def assertWarns(self, call_fn: Any, msg: str = "") -> None:  # type: ignore[override]
        with _all_warnings() as caught:
            call_fn()
        self.assertTrue(caught, msg)

    def assertNotWarn(self, call_fn: Callable[[], object], msg: str = "") -> None:
        with _all_warnings() as caught:
            call_fn()
        self.assertFalse(caught, msg)

    @contextlib.contextmanager
    def maybeWarnsRegex(self, category: type[Warning], regex: str = "") -> Iterator[None]:
        """Fails on any other warning."""
        with _all_warnings() as caught:
            warnings.filterwarnings("ignore", regex, category)
            yield
        self.assertFalse([str(each.message) for each in caught], "unexpected warnings")

    def genSparseTensor(
        self,
        size: Sequence[int],
        sparse_dim: int,
        nnz: int,
        is_uncoalesced: bool,
        device: Any = "cpu",
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """A random COO tensor, its indices and its values."""
        if nnz and not all(size[:sparse_dim]):
            raise RuntimeError(f"A tensor of size {size} has no room for {nnz} entries")
        indices = (torch.rand(sparse_dim, nnz) * torch.tensor(size[:sparse_dim])[:, None]).long()
        indices = indices.repeat(1, 2 if is_uncoalesced else 1)
        values = torch.randn(indices.shape[1], *size[sparse_dim:])
        tensor = torch.sparse_coo_tensor(indices, values, size, check_invariants=True)
        tensor = (tensor if is_uncoalesced else tensor.coalesce()).to(device)
        return tensor, tensor._indices().clone(), tensor._values().clone()

    def safeCoalesce(self, t: torch.Tensor) -> torch.Tensor:
        """Coalesces, and checks the result against the CPU's."""
        result, expected = t.coalesce(), t.cpu().coalesce()
        self.assertEqual(
            (result._indices(), result._values()), (expected._indices(), expected._values())
        )
        return result

    def safeToDense(self, t: torch.Tensor) -> torch.Tensor:
        return self.safeCoalesce(t).to_dense()
