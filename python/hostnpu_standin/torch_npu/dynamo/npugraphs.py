"""The backend `npugraphs`: each traced pass runs once, is then captured, and is replayed from then.

A recording writes its results to the same memory each time. So they last only for one step of the
program, and reading one later is an error.
"""

import functools
import logging
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.backends.cudagraphs import get_device_node_mapping
from torch._dynamo.backends.debugging import boxed_nop
from torch._dynamo.mutation_guard import GenerationTracker
from torch._inductor.utils import get_first_incompatible_cudagraph_node
from torch.multiprocessing.reductions import StorageWeakRef

from hostnpu import _C, _compile

from .._storages import part_of, placed

Storage: TypeAlias = torch.UntypedStorage
Pass = Literal["forward", "backward", "inference"]
Run = Callable[[list[Any]], Sequence[Any]]

_OVERWRITTEN = (
    "Error: accessing tensor output of NPUGraphs that has been overwritten by a subsequent run. "
    "Clone it outside torch.compile before the next step. If both runs belong to one step, call "
    "torch.compiler.npugraph_mark_step_begin() at the start of each step."
)


class _Step:
    """The results that the program holds. A step is one call of a compiled function, unless a
    backward pass is due or the program marks its steps."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.number: object = None
        self.awaits_backward = False
        # For each storage that was handed out, the recording's own one behind it, if any.
        self.results: dict[StorageWeakRef, Storage | None] = {}

    def enter(self, kind: Pass) -> None:
        marks = _compile.marked_steps
        number = (marks, marks or GenerationTracker.generation)
        if number != self.number and (marks or not self.awaits_backward):
            for reference in self.results:
                if (storage := Storage._new_with_weak_ptr(reference.cdata)) is not None:
                    _C.forbid_access(storage, _OVERWRITTEN)
            self.results = {}
        self.results = {each: own for each, own in self.results.items() if not each.expired()}
        self.number = number
        if kind != "inference":
            self.awaits_backward = kind == "forward"

    def hand_out(
        self, results: Sequence[Any], inputs: Iterable[tuple[Any, Any]], is_recorded: bool
    ) -> list[Any]:
        """Moves the results to storages of their own, which can be taken away again.

        `inputs` pairs what the pass read with what the program gave. A view of the first becomes
        one of the second, and so keeps that from being reused.
        """
        storages = {
            _storage(read): given.untyped_storage()
            for read, given in inputs
            if torch.is_tensor(read)
        }

        def moved(result: Any) -> Any:
            if not torch.is_tensor(result) or not result.numel():
                return result
            if (key := _storage(result)) not in storages:
                whole = result.untyped_storage()
                storages[key] = part_of(whole, 0, len(whole))
                self.results[StorageWeakRef(storages[key])] = whole if is_recorded else None
            return placed(storages[key], result)

        return list(map(moved, results))

    def fixed_memory(self, value: Any) -> Storage | None:
        """Weights and the results of recordings do not move, so a graph reads them in place."""
        if isinstance(value, torch.nn.Parameter):
            return value.untyped_storage()
        return self.results.get(_storage(value)) if torch.is_tensor(value) else None


_step = _Step()


def _storage(tensor: torch.Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())


def _stored(tensor: torch.Tensor) -> torch.Tensor:
    """Without the repetitions of an expanded tensor, so that it can be written."""
    return tensor[tuple(slice(None) if stride else slice(1) for stride in tensor.stride())]


class _Recording:
    def __init__(self, run: Run, inputs: list[Any]) -> None:
        self.inputs = list(inputs)
        self.copied: list[int] = []
        self.in_place: list[int] = []
        for index, value in enumerate(inputs):
            if (memory := _step.fixed_memory(value)) is not None:
                self.inputs[index] = placed(memory, value.detach())
                self.in_place.append(index)
            elif torch.is_tensor(value):
                self.inputs[index] = value.new_empty_strided(value.shape, value.stride())
                self.copied.append(index)
        self.graph = torch.npu.NPUGraph()
        with torch.npu.graph(self.graph, capture_error_mode="thread_local"):
            self.results = run(list(self.inputs))
        self.handed_out: set[StorageWeakRef] = set()

    def is_free(self) -> bool:
        return self.handed_out.isdisjoint(_step.results)

    def replay(self, inputs: list[Any]) -> list[Any]:
        for index in self.copied:
            _stored(self.inputs[index]).copy_(_stored(inputs[index]))
        self.graph.replay()
        shared = ((self.inputs[index], inputs[index]) for index in self.in_place)
        results = _step.hand_out(self.results, shared, is_recorded=True)
        self.handed_out = {_storage(each) for each in results if torch.is_tensor(each)}
        return results


class _GraphedPass:
    def __init__(self, kind: Pass, graph: torch.fx.GraphModule, inputs: list[Any]) -> None:
        self._boxed_call = True  # On the instance, so that wrappers copy it.
        self._kind = kind
        self._run = boxed_nop(graph, inputs)
        self._device = _device_to_capture(graph)
        self._warmed_up: set[Hashable] = set()
        self._recordings: dict[Hashable, list[_Recording]] = {}

    def __call__(self, inputs: list[Any]) -> Sequence[Any]:
        if self._device is None:
            if self._kind == "backward":
                _step.awaits_backward = False
            return self._run(inputs)
        _step.enter(self._kind)
        sizes = tuple(each for each in inputs if not torch.is_tensor(each))
        if sizes not in self._warmed_up:
            self._warmed_up.add(sizes)
            shared = zip(inputs, inputs, strict=True)
            return _step.hand_out(self._run(list(inputs)), shared, is_recorded=False)
        places = tuple(
            None if _step.fixed_memory(each) is None else each.data_ptr() for each in inputs
        )
        recordings = self._recordings.setdefault((sizes, places), [])
        with torch.npu.device(self._device):
            if not (recording := next(filter(_Recording.is_free, recordings), None)):
                recordings.append(recording := _Recording(self._run, inputs))
            return recording.replay(inputs)


def _device_to_capture(graph: torch.fx.GraphModule) -> torch.device | None:
    devices = [device for device in get_device_node_mapping(graph) if device.type != "meta"]
    if [device.type for device in devices] != ["npu"]:
        reason = f"it is not on one NPU, but on {', '.join(map(str, devices))}"
    elif node := get_first_incompatible_cudagraph_node(graph):
        reason = f"{node.name} cannot be captured"
    else:
        return devices[0]
    logging.getLogger("torch_npu").warning("npugraphs runs a graph without capture: %s", reason)
    return None


def npugraphs(graph: torch.fx.GraphModule, inputs: list[Any], **options: Any) -> Any:
    return aot_autograd(
        fw_compiler=functools.partial(_GraphedPass, "forward"),
        bw_compiler=functools.partial(_GraphedPass, "backward"),
        inference_compiler=functools.partial(_GraphedPass, "inference"),
    )(graph, inputs)


npugraphs.__dict__["reset"] = _step.reset  # For `torch.compiler.reset`.
