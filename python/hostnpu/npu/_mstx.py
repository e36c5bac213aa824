"""Marks and ranges for a profile. They appear as annotations in torch.profiler's."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.profiler import record_function

__all__ = ["mstx"]

_range_ids = itertools.count(1)
_open_ranges: dict[int, record_function] = {}


class mstx:
    @staticmethod
    def mark(message: str, stream: torch.Stream | None = None, domain: str = "default") -> None:
        mstx.range_end(mstx.range_start(message))

    @staticmethod
    def range_start(
        message: str, stream: torch.Stream | None = None, domain: str = "default"
    ) -> int:
        range_id = next(_range_ids)
        _open_ranges[range_id] = record_function(message).__enter__()
        return range_id

    @staticmethod
    def range_end(range_id: int, domain: str = "default") -> None:
        if range_id not in _open_ranges:
            raise ValueError(f"range_id is {range_id!r}; it must be that of an open range")
        _open_ranges.pop(range_id).__exit__(None, None, None)

    @staticmethod
    def mstx_range(
        message: str = "",
        stream: torch.Stream | None = None,
        domain: str = "default",
        *,
        msg: str = "",
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """A decorator that puts a range around each call. `msg` is an older name of `message`."""

        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(function)
            def in_range(*args: Any, **kwargs: Any) -> Any:
                with record_function(message or msg):
                    return function(*args, **kwargs)

            return in_range

        return decorate
