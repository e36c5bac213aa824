"""Marks and ranges for a profile. They appear as annotations in torch.profiler's."""

import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.profiler import record_function

__all__ = ["annotate", "mstx"]

_range_ids = itertools.count(1)
_open_ranges: dict[int, record_function] = {}


class _Pushed(threading.local):
    def __init__(self) -> None:
        self.by_domain: dict[str, list[int]] = {}


_pushed = _Pushed()


class annotate:
    """A range around a `with` block, or around each call of a function, by default in its name."""

    def __init__(
        self, message: str = "", stream: torch.Stream | None = None, domain: str = "default"
    ) -> None:
        self.message = message
        self.stream = stream
        self.domain = domain
        self.range_id = 0

    def __enter__(self) -> "annotate":
        self.range_id = mstx.range_start(self.message, self.stream, self.domain)
        return self

    def __exit__(self, *exception: object) -> None:
        mstx.range_end(self.range_id, self.domain)

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        return mstx.mstx_range(self.message or func.__name__, self.stream, self.domain)(func)


class mstx:
    annotate = annotate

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
    def range_push(
        message: str, stream: torch.Stream | None = None, domain: str = "default"
    ) -> int:
        """Gives the depth of the new range in this thread and domain, or -1 outside a profile."""
        if not torch.autograd._profiler_enabled():
            return -1
        stack = _pushed.by_domain.setdefault(domain, [])
        stack.append(mstx.range_start(message, stream, domain))
        return len(stack) - 1

    @staticmethod
    def range_pop(domain: str = "default") -> int:
        """Gives the depth of the range that it ends, or -1 if none is open."""
        if not (stack := _pushed.by_domain.get(domain)):
            return -1
        mstx.range_end(stack.pop(), domain)
        return len(stack)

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
