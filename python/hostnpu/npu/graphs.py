"""Capturing the work of a stream once, and replaying it."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any

import torch

from hostnpu import _C
from hostnpu.npu._hardware import SUPER_KERNELS
from hostnpu.npu._lacking import lacking
from hostnpu.npu._paths import forwarding
from hostnpu.npu._state import use_device
from hostnpu.npu.memory import empty_cache
from hostnpu.npu.streams import Stream, StreamContext, current_stream
from hostnpu.npu.utils import current_device, synchronize

if TYPE_CHECKING:
    from hostnpu.npu._graph_updates import UpdatedCalls

__all__ = [
    "ExternalEvent",
    "NPUGraph",
    "graph",
    "graph_pool_handle",
    "graph_task_group_begin",
    "graph_task_group_end",
    "graph_task_update_begin",
    "graph_task_update_end",
    "is_current_stream_capturing",
    "make_graphed_callables",
]

__getattr__ = forwarding(__name__, "super_kernel_scope_begin super_kernel_scope_end")

Pool = tuple[int, int]

_MODES = ("global", "thread_local", "relaxed")


def is_current_stream_capturing() -> bool:
    return _C.is_capturing()


def graph_pool_handle() -> Pool:
    """A new pool, for graphs that are to share their memory."""
    return 0, _C.new_pool()


def graph_task_group_begin(stream: torch.Stream) -> None:
    _C.begin_task_group(stream)


def graph_task_group_end(stream: torch.Stream) -> _C.TaskGroupHandle:
    return _C.end_task_group(stream)


def graph_task_update_begin(stream: torch.Stream, handle: _C.TaskGroupHandle) -> None:
    """Until `graph_task_update_end`, launches on `stream` replace those of the group."""
    _C.begin_task_update(stream, handle)


def graph_task_update_end(stream: torch.Stream) -> None:
    _C.end_task_update(stream)


class ExternalEvent:
    """A flag. In a capture each call is a task of the graph, and a wait may precede the record."""

    def __init__(self) -> None:
        self.__event = _C.ExternalEvent()

    def record(self, stream: torch.Stream | None = None) -> None:
        self.__event.record(current_stream() if stream is None else stream)

    def wait(self, stream: torch.Stream | None = None) -> None:
        self.__event.wait(current_stream() if stream is None else stream)

    def reset(self, stream: torch.Stream | None = None) -> None:
        self.__event.reset(current_stream() if stream is None else stream)


class NPUGraph:
    """As `torch.cuda.CUDAGraph`. Libraries subclass it, so its state has private names."""

    __graph: _C.Graph
    __updated: "UpdatedCalls | None" = None

    super_kernel_optimize = lacking("super_kernel_optimize", SUPER_KERNELS)

    def __new__(cls, *arguments: Any, **options: Any) -> "NPUGraph":
        self = super().__new__(cls)
        self.__graph = _C.Graph()
        return self

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        if capture_error_mode not in _MODES:
            raise RuntimeError(
                f"Unknown capture error mode {capture_error_mode!r}; accepted: {', '.join(_MODES)}"
            )
        use_device(None)
        self.__graph.begin(pool[1] if pool else 0, _MODES.index(capture_error_mode))

    def capture_end(self) -> None:
        self.__graph.end()

    def replay(self) -> None:
        self.__graph.replay()

    def reset(self) -> None:
        self.__updated = None
        self.__graph.reset()

    def pool(self) -> Pool:
        return 0, self.__graph.pool()

    def update(self, cpu_update_input: Sequence[Mapping[str, Any]]) -> None:
        """Gives the attention calls new arguments: one dict for each, or one for all."""
        if self.__updated is None:
            raise RuntimeError(
                "The graph does not support update. Capture it with "
                f"torch.npu.graph(..., auto_dispatch_capture=True).{_C.error_line(1)}"
            )
        self.__updated.update(cpu_update_input)

    def debug_dump(self, debug_path: str | os.PathLike[str]) -> None:
        """Writes the tasks as JSON."""
        self.__graph.dump(os.fspath(debug_path))

    def _hostnpu_record_updated_calls(self) -> "UpdatedCalls":
        from hostnpu.npu._graph_updates import UpdatedCalls

        self.__updated = UpdatedCalls()
        return self.__updated


class graph:
    """Captures the work of a `with` block into `npu_graph`, on a side stream."""

    default_capture_stream: Stream | None = None

    def __init__(
        self,
        npu_graph: NPUGraph,
        pool: Pool | None = None,
        stream: torch.Stream | None = None,
        auto_dispatch_capture: bool = False,
        capture_error_mode: str = "global",
    ) -> None:
        own = graph.default_capture_stream
        if stream is None and (own is None or own.device_index != current_device()):
            graph.default_capture_stream = Stream()
        self.npu_graph = npu_graph
        self.pool = pool
        self.capture_stream = graph.default_capture_stream if stream is None else stream
        self.capture_error_mode = capture_error_mode
        self._records_calls = auto_dispatch_capture
        self._open = contextlib.ExitStack()

    def __enter__(self) -> None:
        synchronize()
        empty_cache()
        with contextlib.ExitStack() as stack:
            stack.enter_context(StreamContext(self.capture_stream))
            self.npu_graph.capture_begin(self.pool, self.capture_error_mode)
            stack.push(self._end)
            if self._records_calls:
                stack.enter_context(self.npu_graph._hostnpu_record_updated_calls())
            self._open = stack.pop_all()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._open.__exit__(kind, error, traceback)

    def _end(self, kind: type[BaseException] | None, *_: object) -> None:
        # What spoilt the capture says more than the failure to end it.
        with contextlib.suppress(*([RuntimeError] if kind else [])):
            self.npu_graph.capture_end()


def make_graphed_callables(
    callables: Any,
    sample_args: Any,
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """As that of `torch.cuda`: both passes of each function or module become graphs."""
    from hostnpu.npu._graphed_callables import graph_all

    is_single = not isinstance(callables, tuple)
    graphed = graph_all(
        (callables,) if is_single else callables,
        (sample_args,) if is_single else sample_args,
        num_warmup_iters,
        allow_unused_input,
        pool or graph_pool_handle(),
    )
    return graphed[0] if is_single else graphed
