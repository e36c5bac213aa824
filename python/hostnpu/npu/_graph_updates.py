"""`auto_dispatch_capture`: each attention call becomes a task group behind an external event."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from hostnpu import _C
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


class _Call(NamedTuple):
    operator: Any
    arguments: dict[str, Any]
    group: _C.TaskGroupHandle
    updated: ExternalEvent


def _weak(value: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda x: _C.weak_alias(x) if x.is_npu else x, value)


class UpdatedCalls(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self._calls: list[_Call] = []
        self._stream = Stream()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if operator.overloadpacket.__name__ not in _UPDATED:
            return operator(*args, **kwargs or {})
        stream, updated = current_stream(), ExternalEvent()
        updated.wait(stream)
        updated.reset(stream)
        _C.begin_task_group(stream)
        try:
            results = operator(*args, **kwargs or {})
        finally:
            group = _C.end_task_group(stream)
        names = (argument.name for argument in operator._schema.arguments)
        arguments = dict(zip(names, args, strict=False)) | (kwargs or {})
        if into := _INTO_RESULTS.get(operator.__name__.removesuffix(".default")):
            overload, *keywords = into
            operator = getattr(operator.overloadpacket, overload)
            arguments |= zip(keywords, results if len(keywords) > 1 else [results], strict=True)
        self._calls.append(_Call(operator, _weak(arguments), group, updated))
        return results

    def update(self, changes: Sequence[Mapping[str, Any]]) -> None:
        if len(changes) not in (1, len(self._calls)):
            raise RuntimeError(
                f"cpu_update_input has {len(changes)} dicts, but must have 1, or one for each of "
                f"the {len(self._calls)} attention calls.{_C.error_line(1)}"
            )
        names = [{each.name for each in call.operator._schema.arguments} for call in self._calls]
        if unknown := set().union(*changes).difference(*names):
            warnings.warn(
                f"No attention call of this graph has the arguments {sorted(unknown)}. As on a "
                "card, they are ignored.",
                stacklevel=3,
            )
        with StreamContext(self._stream):
            for index, (call, known) in enumerate(zip(self._calls, names, strict=True)):
                given = changes[index % len(changes)]
                call.arguments.update({name: given[name] for name in known.intersection(given)})
                self._launch_again(call)

    def _launch_again(self, call: _Call) -> None:
        _C.begin_task_update(self._stream, call.group)
        try:
            call.operator(**call.arguments)
        except BaseException:
            with contextlib.suppress(RuntimeError):  # That the group is incomplete.
                _C.end_task_update(self._stream)
            raise
        _C.end_task_update(self._stream)
        call.updated.record(self._stream)
