"""Turns a schema, a check of its limits and its arithmetic into a dispatcher operator."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .call import Call, Code

Step = Callable[[Call], Any]

# What `torch_npu` exposes, by name.
EXPORTS: dict[str, Any] = {}

_library = torch.library.Library("npu", "FRAGMENT")


@dataclass(frozen=True)
class Gradient:
    """The derivative of an operator's first result; the others carry none.

    `formula(call, grad, *kept)` maps argument names to their gradients. `kept` lists the indices
    of the results that it needs.
    """

    formula: Callable[..., dict[str, torch.Tensor]]
    kept: Sequence[int] = ()


def define(
    schema: str,
    check: Step,
    compute: Step,
    *,
    shapes: Step | None = None,
    gradient: Gradient | None = None,
) -> None:
    """Defines an operator that autograd and compilers see whole.

    `shapes` gives empty results for tracing; without it `compute` runs on the fake tensors.
    """
    operator = _declare(schema)
    kernel, fake = (
        torch.no_grad()(_kernel(operator, check, f)) for f in (compute, shapes or compute)
    )
    _library.impl(operator, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(operator, fake, lib=_library)
    if gradient:
        _register_gradient(operator, gradient)


def define_composite(schema: str, check: Step, compute: Step) -> None:
    """Defines an operator that takes its gradient and shapes from the operators it calls."""
    operator = _declare(schema)
    _library.impl(operator, _kernel(operator, check, compute), "CompositeImplicitAutograd")


def _declare(schema: str) -> torch._ops.OpOverload:
    _library.define(schema)
    name, _, overload = schema.partition("(")[0].partition(".")
    packet = EXPORTS[name] = getattr(torch.ops.npu, name)
    return getattr(packet, overload or "default")


def _kernel(operator: torch._ops.OpOverload, check: Step, compute: Step) -> Callable[..., Any]:
    name = operator.overloadpacket.__name__
    # The dispatcher leaves out the arguments that equal their defaults.
    defaults = {argument.name: argument.default_value for argument in operator._schema.arguments}
    required = [each.name for each in operator._schema.arguments if str(each.type) == "Tensor"]

    def run(*positional: Any, **keywords: Any) -> Any:
        call = Call(name, defaults | dict(zip(defaults, positional, strict=False)) | keywords)
        for argument in required:
            if call.arguments[argument] is None:
                call.refuse(f"{argument} is None; the schema asks for a tensor", Code.TYPE)
        call.check_devices()
        check(call)
        # A fused operator is one kernel on a card, so autocast has no say in its steps.
        with torch._C._DisableAutocast():
            return _contiguous(compute(call))

    untraced = torch._disable_dynamo(run)

    def kernel(*positional: Any, **keywords: Any) -> Any:
        # After a graph break Dynamo would trace into the kernel. Guarding against that imports
        # it, which takes seconds, so only programs that have it loaded are guarded.
        return (untraced if "torch._dynamo" in sys.modules else run)(*positional, **keywords)

    return kernel


def _contiguous(result: Any) -> Any:
    if isinstance(result, tuple | list):
        return type(result)(map(_contiguous, result))
    return result.contiguous() if isinstance(result, torch.Tensor) else result


def _register_gradient(operator: torch._ops.OpOverload, gradient: Gradient) -> None:
    names = [argument.name for argument in operator._schema.arguments]

    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        results = output if isinstance(output, tuple) else (output,)
        ctx.mark_non_differentiable(*filter(torch.is_tensor, results[1:]))
        values = [*inputs, *(results[index] for index in gradient.kept)]
        ctx.save_for_backward(*(value if torch.is_tensor(value) else None for value in values))
        ctx.plain = [None if torch.is_tensor(value) else value for value in values]

    def backward(ctx: Any, grad: torch.Tensor, *_: Any) -> tuple[torch.Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.plain, strict=True)
        values = [plain if tensor is None else tensor for tensor, plain in pairs]
        call = Call(operator.overloadpacket.__name__, dict(zip(names, values, strict=False)))
        found = gradient.formula(call, grad, *values[len(names) :])
        needs = zip(names, ctx.needs_input_grad, strict=False)
        return tuple(found.get(name) if needed else None for name, needed in needs)

    torch.library.register_autograd(operator, backward, setup_context=save, lib=_library)
