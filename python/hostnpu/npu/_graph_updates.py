"""`auto_dispatch_capture`: each attention call becomes a task group behind an external event."""

import contextlib
import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from hostnpu import _C
from hostnpu.npu._graph_handlers import HANDLERS, NpuGraphOpHandler, kept
from hostnpu.npu.graphs import ExternalEvent
from hostnpu.npu.streams import Stream, StreamContext, current_stream

# By operator, the overload that writes into given results, and their keywords.
_INTO_RESULTS = {
    "npu_fused_infer_attention_score": ("out", "out"),
    "npu_fused_infer_attention_score_v2": ("out", "out"),
    "npu_multi_head_latent_attention": ("out", "output"),
    "npu_multi_head_latent_attention.lse": ("lse_out", "output", "lse"),
}
_UPDATED = {"_npu_paged_attention", *(name.partition(".")[0] for name in _INTO_RESULTS)}


@dataclasses.dataclass
class _Call:
    """A program's handler gets this, and knows the first three fields by these names."""

    op_cache_entry: Any
    args: list[Any]
    kwargs: dict[str, Any]
    group: _C.TaskGroupHandle
    updated: ExternalEvent
    handler: type[NpuGraphOpHandler] | None = None

    def keys(self) -> set[str]:
        """Those that it takes from the dict of an update, apart from a handler's."""
        if self.handler:
            return set(self.kwargs)
        return {each.name for each in self.op_cache_entry._schema.arguments}


def _weak(value: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda x: _C.weak_alias(x) if x.is_npu else x, value)


def _capture_group(
    operator: Any, args: Any, kwargs: dict[str, Any]
) -> tuple[Any, _C.TaskGroupHandle, ExternalEvent]:
    stream, updated = current_stream(), ExternalEvent()
    updated.wait(stream)
    updated.reset(stream)
    _C.begin_task_group(stream)
    try:
        results = operator(*args, **kwargs)
    finally:
        group = _C.end_task_group(stream)
    return results, group, updated


class UpdatedCalls(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self._calls: list[_Call] = []
        self._stream = Stream()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if handler := HANDLERS.get(operator.__name__):
            if not hasattr(handler, "should_handle") or handler.should_handle(
                operator, args, kwargs
            ):
                return self._capture_handled(handler, operator, args, kwargs)
        elif operator.overloadpacket.__name__ in _UPDATED:
            return self._capture_attention(operator, args, kwargs)
        return operator(*args, **kwargs)

    def _capture_attention(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        results, group, updated = _capture_group(operator, args, kwargs)
        names = (argument.name for argument in operator._schema.arguments)
        arguments = dict(zip(names, args, strict=False)) | kwargs
        if into := _INTO_RESULTS.get(operator.__name__.removesuffix(".default")):
            overload, *keywords = into
            operator = getattr(operator.overloadpacket, overload)
            arguments |= zip(keywords, results if len(keywords) > 1 else [results], strict=True)
        self._calls.append(_Call(operator, [], _weak(arguments), group, updated))
        return results

    def _capture_handled(self, handler: type[NpuGraphOpHandler], *call: Any) -> Any:
        operator, args, kwargs = handler.prepare_capture(*call)
        results, group, updated = _capture_group(operator, args, kwargs)
        tensors = [each.name for each in operator._schema.arguments if "Tensor" in str(each.type)]
        held = {key: handler.record_wrap_kwarg(key, kwargs[key], tensors) for key in kwargs}
        self._calls.append(_Call(operator, kept(list(args)), held, group, updated, handler))
        return handler.postprocess_result(results, kwargs)

    def update(self, changes: Sequence[Mapping[str, Any]]) -> None:
        if len(changes) not in (1, len(self._calls)):
            raise RuntimeError(
                f"cpu_update_input has {len(changes)} dicts, but must have 1, or one for each of "
                f"the {len(self._calls)} attention calls.{_C.error_line(1)}"
            )
        names = [call.keys() for call in self._calls]
        unknown = set().union(*changes).difference(*names)
        if unknown and not any(call.handler for call in self._calls):
            warnings.warn(
                f"No attention call of this graph has the arguments {sorted(unknown)}. As on a "
                "card, they are ignored.",
                stacklevel=3,
            )
        with StreamContext(self._stream):
            for index, (call, known) in enumerate(zip(self._calls, names, strict=True)):
                given = changes[index % len(changes)]
                call.kwargs.update({name: given[name] for name in known.intersection(given)})
                if call.handler:
                    call.handler.update_args(call, given)
                self._launch_again(call)

    def _launch_again(self, call: _Call) -> None:
        _C.begin_task_update(self._stream, call.group)
        try:
            call.op_cache_entry(*call.args, **call.kwargs)
        except BaseException:
            with contextlib.suppress(RuntimeError):  # That the group is incomplete.
                _C.end_task_update(self._stream)
            raise
        _C.end_task_update(self._stream)
        call.updated.record(self._stream)
