"""A small program for both adapters, and what can be seen of it."""

import contextlib
import dataclasses
import re
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

import hostnpu
from support.waits import waiting

# What hostnpu lacks under the vendor's adapter. Such a call says nothing about a card.
GAP = re.compile(
    "hostnpu does not implement|limit of hostnpu|find function aclop|error: DynamicRNN"
    "|error code is 100024"
)
COPIES = {"aclnnCast", "aclnnInplaceCopy", "TransData"}
TILED = 29


@dataclasses.dataclass
class Case:
    """`function` gets copies of `inputs` on the device. `name` is the same under every PyTorch."""

    name: str
    function: Callable
    inputs: tuple = ()
    has_values: bool = True


@dataclasses.dataclass
class OnCpu:
    tensor: torch.Tensor


@dataclasses.dataclass
class Tiled:
    tensor: torch.Tensor


@dataclasses.dataclass
class Values:
    dtype: torch.dtype
    array: np.ndarray


@dataclasses.dataclass
class Outcome:
    summary: str
    """All but the values of tensors, as the record keeps it."""
    values: list = dataclasses.field(default_factory=list)
    message: str = ""
    launches: int = 0
    """How many, apart from copies."""

    @property
    def is_gap(self):
        return GAP.search(self.message) is not None


def to_device(tree):
    """Keeps strides, offsets and shared storages."""
    storages = {}

    def copy(value):
        if isinstance(value, OnCpu):
            return value.tensor
        if isinstance(value, Tiled):
            return torch.ops.npu.npu_format_cast(copy(value.tensor.detach()), TILED)
        if not torch.is_tensor(value):
            return "npu" if isinstance(value, str | torch.device) and str(value) == "cpu" else value
        source = value.detach().resolve_conj().resolve_neg()
        if source.layout != torch.strided or source.is_contiguous():
            return source.to("npu").requires_grad_(value.requires_grad)
        key = source.untyped_storage()._cdata, source.dtype
        if key not in storages:
            whole = source.new_empty(0).set_(source.untyped_storage())
            storages[key] = whole, whole.to("npu")
        view = storages[key][1].as_strided(source.shape, source.stride(), source.storage_offset())
        return view.detach().requires_grad_(value.requires_grad)

    return tree_map(copy, tree)


def _layout(tensor):
    if tensor.layout != torch.strided:
        return f" {tensor.layout}"
    if tensor.is_contiguous():
        return ""
    strides = zip(tensor.stride(), tensor.shape, strict=True)
    return f" strides {[stride for stride, size in strides if size > 1]}"


def _describe(result):
    if not torch.is_tensor(result):
        return "float" if isinstance(result, float | complex) else repr(result)
    text = f"{str(result.dtype).removeprefix('torch.')}{list(result.shape)}{_layout(result)}"
    if not result.is_npu:
        return f"{text} on {result.device.type}"
    is_tiled = result.layout == torch.strided and torch.ops.npu.get_npu_format(result) == TILED
    return f"{text} tiled" if is_tiled else text


def _fetch(result):
    if not isinstance(result, torch.Tensor | float | complex):
        return None
    result = torch.as_tensor(result)
    result = result.detach().cpu().resolve_conj().resolve_neg().to_dense()
    return Values(
        result.dtype, result.to(torch.cdouble if result.is_complex() else torch.double).numpy()
    )


def _random_states():
    return torch.get_rng_state().tolist()[:24], torch.npu.get_rng_state().tolist()


def observe(case):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _observe(case)
        except Exception as error:
            with contextlib.suppress(RuntimeError):
                torch.npu.synchronize()
            # The adapter's message of its older interface now and then has stray bytes.
            message = repr(error) if isinstance(error, UnicodeDecodeError) else str(error)
            return Outcome(f"raises {type(error).__name__}", message=message[:2000])


def _observe(case):
    inputs = to_device(case.inputs)
    states = _random_states()
    hostnpu.clear_findings()
    with waiting() as wait, hostnpu.trace() as trace:
        results = tree_leaves(case.function(*inputs))
    torch.npu.synchronize()
    words = [", ".join(map(_describe, results))]
    if any(finding.kind == "fallback" for finding in hostnpu.findings()):
        words.append("falls back")
    elif wait.waited:
        words.append("waits")
    has_values = case.has_values and _random_states() == states
    values = list(map(_fetch, results)) if has_values else []
    launches = sum(launch.name not in COPIES for launch in trace.launches)
    return Outcome("; ".join(words), values, launches=launches)


def difference(ours, theirs):
    """In words, or None."""
    # Where a kernel of the adapter's goes to the CPU by itself, only the missing launch shows it.
    on_cpu = ours.summary.endswith("falls back") and theirs.launches < ours.launches
    if ours.summary != (
        theirs.summary.replace("; waits", "; falls back") if on_cpu else theirs.summary
    ):
        return f"{ours.summary}, but the vendor's: {theirs.summary}"
    for actual, expected in zip(ours.values, theirs.values, strict=False):
        if expected is None:
            continue
        # One adapter may round between steps that the other fuses.
        steps = _steps(expected.dtype)
        largest = np.abs(expected.array[np.isfinite(expected.array)]).max(initial=1)
        close = np.isclose(actual.array, expected.array, steps, steps * largest, equal_nan=True)
        if not close.all():
            return f"other values: {actual.array[~close][0]:g} for {expected.array[~close][0]:g}"
    return None


def _steps(dtype):
    if not dtype.is_floating_point and not dtype.is_complex:
        return 0
    return {torch.float16: 2**-8, torch.bfloat16: 2**-5}.get(dtype, 2**-14)
