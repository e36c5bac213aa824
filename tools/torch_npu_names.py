"""Compares the stand-in's names and signatures with those of the vendor's wheel.

This writes the record of the wheel, which the tests and the manual then use without it:

build/clients/vendor/bin/python -m hostnpu run --vendor -m tools.torch_npu_names
"""

import enum
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType
from typing import Any

RECORD = Path(__file__).parents[1] / "tests/standin/torch_npu_names.tsv"

# The modules that programs import. Each one's `__all__` counts, or else its public definitions.
_MODULES = """
    contrib.function contrib.module distributed multiprocessing.reductions npu npu.aclnn npu.amp
    npu.amp.autocast_mode npu.amp.common npu.amp.grad_scaler npu.autocast_utils npu.deterministic
    npu.graphs npu.memory npu.mstx npu.npu_config npu.npugraph_ex npu.random npu.streams npu.utils
    optim optim.npu_fused_adadelta optim.npu_fused_adam optim.npu_fused_adamp optim.npu_fused_adamw
    optim.npu_fused_bert_adam optim.npu_fused_lamb optim.npu_fused_optim_base
    optim.npu_fused_rmsprop optim.npu_fused_rmsprop_tf optim.npu_fused_sgd profiler
    profiler.dynamic_profile profiler.experimental_config profiler.profiler profiler.scheduler
    testing.common_distributed testing.common_utils testing.decorator testing.testcase utils
    utils.collect_env utils.combine_tensors utils.cpp_extension
"""
# Outside those lists, but libraries use them.
_OTHERS = """
    empty_with_format empty_with_swapped_memory get_npu_format get_storage_size
    npu.memory._dump_snapshot npu.memory._record_memory_history npu.memory._set_allocator_settings
    npu.memory._snapshot npu.utils._get_device_index npu.utils._is_gte_cann_version
    npu_format_cast_ _C._storage_Use_Count
"""
_DEFAULTS_OF_THE_MACHINE = ("max_process_number",)
_ABSENT = object()


def _public_names(module: ModuleType) -> list[str]:
    if names := getattr(module, "__all__", None):
        return sorted(set(names))
    return sorted(
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
        if inspect.isroutine(value) or inspect.isclass(value)
    )


def _methods(kind: type) -> list[str]:
    own = [base for base in kind.__mro__ if base.__module__.startswith("torch_npu")]
    names = {name for base in own for name in vars(base) if not name.startswith("_")}
    return sorted(name for name in names if inspect.isfunction(_unbound(kind, name)))


def _unbound(kind: type, name: str) -> Any:
    value = inspect.getattr_static(kind, name)
    return getattr(value, "__func__", value)


def _find(name: str) -> Any:
    """The value of `module:attribute`."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return _ABSENT


def _signature(value: Any) -> Signature | None:
    """None for what is not written in Python, and for what is not called."""
    if not (inspect.isclass(value) or inspect.isroutine(value)):
        return None
    try:
        return inspect.signature(value)
    except ValueError:
        return None


def _parameters_as_text(value: Any) -> str:
    """Without annotations. A default that is not a plain literal is `...`."""
    if (signature := _signature(value)) is None:
        return ""
    plain = []
    for each in signature.parameters.values():
        is_literal = isinstance(each.default, bool | int | float | str | tuple | None)
        is_literal &= each.name not in _DEFAULTS_OF_THE_MACHINE
        default = each.default if is_literal or each.default is each.empty else ...
        plain.append(each.replace(annotation=each.empty, default=default))
    return str(Signature(plain)).replace("Ellipsis", "...")


def _wheel_names() -> Iterator[str]:
    for path in ["torch_npu", *(f"torch_npu.{each}" for each in _MODULES.split())]:
        yield from (f"{path}:{name}" for name in _public_names(importlib.import_module(path)))
    yield from (":".join(f"torch_npu.{each}".rsplit(".", 1)) for each in _OTHERS.split())


def wheel_rows() -> Iterator[tuple[str, str]]:
    """A value's signature and methods stand under its first name only."""
    seen = set()
    for name in _wheel_names():
        if (value := _find(name)) is _ABSENT:
            continue
        yield name, "" if id(value) in seen else _parameters_as_text(value)
        if inspect.isclass(value) and id(value) not in seen:
            for method in _methods(value):
                yield f"{name}.{method}", _parameters_as_text(getattr(value, method))
        seen.add(id(value))


@functools.cache
def recorded() -> dict[str, str]:
    """By `module:name`, the wheel's parameters, or an empty text."""
    rows = (line.partition("\t") for line in RECORD.read_text().splitlines() if line[0] != "#")
    return {name: parameters for name, _, parameters in rows}


def absent() -> list[str]:
    """Without the methods of absent classes."""
    names = [name for name in recorded() if _find(name) is _ABSENT]
    return [name for name in names if name.rpartition(".")[0] not in names]


def raising() -> dict[str, str]:
    """Why each function only raises, under its shortest name."""
    first: dict[Any, str] = {}
    for name in sorted(recorded(), key=len):
        if hasattr(value := _find(name), "_why_lacking"):
            first.setdefault(value, name)
    return dict(sorted((name, value._why_lacking) for value, name in first.items()))


def _our_parameters(value: Any) -> list[Parameter] | None:
    """With the keywords that a class passes on to its base."""
    if (signature := _signature(value)) is None:
        return None
    parameters = list(signature.parameters.values())
    if inspect.isclass(value) and any(each.kind == each.VAR_KEYWORD for each in parameters):
        inherited = _our_parameters(value.__base__) or []
        parameters += [each for each in inherited if each.name not in signature.parameters]
    return parameters


def mismatch(wheel_parameters: str, value: Any) -> str | None:
    """A way in which a call that suits the wheel would fail on `value`, or mean another thing."""
    if hasattr(value, "_why_lacking") or (parameters := _our_parameters(value)) is None:
        return None
    ours = {each.name: each for each in parameters}
    places = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    theirs = inspect.signature(eval(f"lambda {wheel_parameters[1:-1]}: 0")).parameters
    for place, (name, wanted) in enumerate(theirs.items()):
        if name == "self" or wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD):
            continue
        if name not in ours:
            return f"it lacks {name}"
        if wanted.kind != wanted.KEYWORD_ONLY and places[place : place + 1] != [name]:
            return f"{name} is in another place"
        default = ours[name].default
        if wanted.default is not wanted.empty and (
            default is wanted.empty or wanted.default not in (..., default)
        ):
            return f"the default of {name} is not {wanted.default!r}"
    needed = (x.name for x in parameters if x.default is x.empty and x.name in places)
    extra = [name for name in needed if name not in theirs and name != "self"]
    return f"it needs {extra[0]}" if extra else None


def mismatches() -> dict[str, str]:
    present = {name: _find(name) for name, parameters in recorded().items() if parameters}
    found = {
        name: mismatch(recorded()[name], value)
        for name, value in present.items()
        # An enum's signature is Python's own, and changes with its version.
        if value is not _ABSENT and not isinstance(value, enum.EnumMeta)
    }
    return {name: reason for name, reason in found.items() if reason}


if __name__ == "__main__":
    import torch_npu

    if "hostnpu_standin" in torch_npu.__file__:
        raise SystemExit(f"This is the stand-in, not the wheel.\n{__doc__}")
    credit = (
        f"# Names and signatures of torch_npu {torch_npu.__version__} (Huawei Technologies, "
        "Ascend/pytorch, BSD-3-Clause).\n# Written by tools/torch_npu_names.py.\n"
    )
    lines = (f"{name}\t{parameters}".rstrip() for name, parameters in dict(wheel_rows()).items())
    RECORD.write_text(credit + "\n".join(lines) + "\n")
