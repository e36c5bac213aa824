"""Turns one test method into one for each dtype and format."""

import functools
import inspect
import itertools
from typing import Any

import torch

from .common_utils import Test


class Dtypes:
    def __init__(self, *args: torch.dtype) -> None:
        if not args or not all(isinstance(each, torch.dtype) for each in args):
            raise RuntimeError(f"Dtypes got {args}; it needs one torch.dtype or more")
        self.args = args

    def __call__(self, fn: Test) -> Test:
        fn.__dict__["dtypes"] = self.args
        return fn


class Formats:
    def __init__(self, *args: int) -> None:
        if not args:
            raise RuntimeError("Formats needs one format or more")
        self.args = args

    def __call__(self, fn: Test) -> Test:
        fn.__dict__["formats"] = self.args
        return fn


def feed_data(func: Test, new_name: str, *args: Any, **kwargs: Any) -> Test:
    @functools.wraps(func)
    def test(self: object) -> Any:
        return func(self, *args, **kwargs)

    test.__name__ = new_name
    return test


def instantiate_tests(arg: Any = None, **kwargs: Any) -> Any:
    """A class's decorator. A value goes to the parameter with `dtype` or `format` in its name."""
    for name, method in list(vars(arg).items()):
        kinds = [kind for kind in ("dtype", "format") if hasattr(method, f"{kind}s")]
        if not kinds:
            continue
        parameters = list(inspect.signature(method).parameters)
        fixed = {"device": "npu"} if "device" in parameters else {}
        targets = [_parameter_for(kind, parameters, name) for kind in kinds]
        for values in itertools.product(*(getattr(method, f"{kind}s") for kind in kinds)):
            full_name = "_".join([name, *(str(each).removeprefix("torch.") for each in values)])
            given = dict(zip(targets, values, strict=True))
            setattr(arg, full_name, feed_data(method, full_name, **fixed, **given))
        delattr(arg, name)
    return arg


def _parameter_for(kind: str, parameters: list[str], test: str) -> str:
    matches = [name for name in parameters if kind in name]
    if len(matches) != 1:
        raise RuntimeError(f"{test} needs one parameter with {kind!r} in its name, not {matches}")
    return matches[0]
