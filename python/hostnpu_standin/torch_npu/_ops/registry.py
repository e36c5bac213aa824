"""Turns a schema, the shapes of its results and one launch into a dispatcher operator."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from hostnpu import _C

from .call import Call, Code

Step = Callable[[Call], Any]

# What `torch_npu` exposes, by name.
EXPORTS: dict[str, Any] = {}

_libraries = {name: torch.library.Library(name, "FRAGMENT") for name in ("npu", "atb")}


@dataclass(frozen=True)
class Gradient:
    """The derivative of an operator's first `results`; the others carry none.

    `formula(call, *grads, *kept)` maps argument names to their gradients. `kept` lists the indices
    of the results that it needs. With several results, the gradient of an unused one is None.
    """

    formula: Callable[..., dict[str, torch.Tensor]]
    kept: Sequence[int] = ()
    results: int = 1


def define(
    schema: str,
    allocate: Step,
    launch: Callable[[Call, Any], None],
    gradient: Gradient | None = None,
    on_host: Sequence[str] = (),
    keeps_state: bool = False,
) -> None:
    """`allocate` gives the empty results, also while tracing, and `launch` has them filled.

    `allocate` must get through wrong arguments too, so that the launch can say what is wrong.
    A repeated call may run neither, unless `keeps_state` says that they depend on earlier calls.
    `on_host` names the tensors that must be on the CPU. A schema may start with `atb::`.
    """

    def run(call: Call) -> Any:
        results = allocate(call)
        launch(call, results)
        return results

    operator = _declare(schema)
    library = _libraries[operator.namespace]
    library.impl(operator, _kernel(operator, run, on_host), "CompositeExplicitAutograd")
    if not keeps_state:
        _C.look_up_repeats(operator.namespace, operator.name())
    fake = _kernel(operator, allocate, on_host, is_traced=True)
    torch.library.register_fake(operator, fake, lib=library)
    if gradient:
        _register_gradient(operator, gradient)


def define_in_python(schema: str, compute: Step) -> None:
    """For what the vendor's adapter does by itself, with no fused operator behind it."""
    operator = _declare(schema)
    kernel = _kernel(operator, compute)
    _libraries[operator.namespace].impl(operator, kernel, "CompositeImplicitAutograd")


def no_results(call: Call) -> None:
    """The `allocate` of an operator that only writes to its arguments."""


def _declare(schema: str) -> torch._ops.OpOverload:
    namespace, _, full_name = schema.partition("(")[0].rpartition("::")
    _libraries[namespace or "npu"].define(schema.removeprefix(f"{namespace}::"))
    name, _, overload = full_name.partition(".")
    packet = EXPORTS[name] = getattr(getattr(torch.ops, namespace or "npu"), name)
    return getattr(packet, overload or "default")


def _kernel(
    operator: torch._ops.OpOverload,
    compute: Step,
    on_host: Sequence[str] = (),
    is_traced: bool = False,
) -> Callable[..., Any]:
    name = operator.overloadpacket.__name__
    # The dispatcher leaves out the arguments that equal their defaults.
    defaults = {argument.name: argument.default_value for argument in operator._schema.arguments}
    required = [each.name for each in operator._schema.arguments if str(each.type) == "Tensor"]

    def run(*positional: Any, **keywords: Any) -> Any:
        arguments = defaults | keywords
        arguments.update(zip(defaults, positional, strict=False))
        call = Call(name, arguments, is_traced)
        for argument in required:
            if arguments[argument] is None:
                call.refuse(f"{argument} is None; the schema asks for a tensor", Code.TYPE)
        if on_host or not _C.are_untiled_on_one_npu(arguments.values()):
            call.check_devices(on_host)
            call.check_format()
        return compute(call)

    untraced = torch._disable_dynamo(run)

    def kernel(*positional: Any, **keywords: Any) -> Any:
        # After a graph break Dynamo would trace into the kernel. Guarding against that imports
        # it, which takes seconds, so only programs that have it loaded are guarded.
        return (untraced if "torch._dynamo" in sys.modules else run)(*positional, **keywords)

    return kernel


def _register_gradient(operator: torch._ops.OpOverload, gradient: Gradient) -> None:
    names = [argument.name for argument in operator._schema.arguments]

    def save(ctx: Any, inputs: tuple[Any, ...], output: Any, keyword_only_inputs: Any = ()) -> None:
        inputs = (*inputs, *dict(keyword_only_inputs).values())
        results = output if isinstance(output, tuple) else (output,)
        ctx.mark_non_differentiable(*filter(torch.is_tensor, results[gradient.results :]))
        ctx.set_materialize_grads(gradient.results == 1)
        values = [*inputs, *(results[index] for index in gradient.kept)]
        ctx.save_for_backward(*(value if torch.is_tensor(value) else None for value in values))
        ctx.plain = [None if torch.is_tensor(value) else value for value in values]

    def backward(ctx: Any, *grads: Any) -> tuple[torch.Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.plain, strict=True)
        values = [plain if tensor is None else tensor for tensor, plain in pairs]
        call = Call(operator.overloadpacket.__name__, dict(zip(names, values, strict=False)))
        found = gradient.formula(call, *grads[: gradient.results], *values[len(names) :])
        needs = zip(names, ctx.needs_input_grad, strict=False)
        return tuple(found.get(name) if needed else None for name, needed in needs)

    torch.library.register_autograd(operator, backward, setup_context=save, lib=_libraries["npu"])
    _C.skip_idle_autograd(operator.namespace, operator.name())
