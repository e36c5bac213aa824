"""Derives the in-place, scalar and foreach forms of an operator, and its other versions."""

from collections.abc import Callable
from dataclasses import replace

from .model import (
    TYPES,
    Formula,
    Forwarding,
    Operator,
    Parameter,
    RowError,
    snake_case,
    split_name,
)
from .programs import substituted
from .vocabulary import known


def derive(
    base: Operator, step: str, name: str, rename: dict[str, str], fixed: dict[str, object]
) -> Operator:
    """`rename` gives parameters other names. `fixed` leaves scalars out, with these values."""
    form = STEPS[step](replace(base, name=name, aten=()), base)
    return _renamed(_with_fixed(form, fixed), rename)


def version_of(base: Operator, version: Operator) -> Operator:
    """`version` runs the plan of `base`, and has its rules. Parameters match by name."""
    theirs = {each.name: each for each in base.parameters}
    ours = {each.name: each for each in version.parameters}

    def inherited(own: Parameter) -> Parameter:
        if own.name not in theirs:
            return replace(own, use="lacks")
        return replace(theirs[own.name], type=own.type, access=own.access, optional=own.optional)

    def argument(wanted: Parameter) -> str:
        if wanted.name not in ours:
            return "{}"
        is_listed = (wanted.type.kind, ours[wanted.name].type.kind) == ("TensorList", "Tensor")
        return f"TensorList{{{wanted.plan_name}}}" if is_listed else wanted.plan_name

    return replace(
        version,
        summary=f"{base.stem}, with other parameters.",
        assumed=base.assumed,
        parameters=tuple(map(inherited, version.parameters)),
        implemented=True,
        absent=base.absent,
        moves=base.moves,
        limits=base.limits,
        body=Forwarding(base, tuple(map(argument, base.planned))),
    )


def _inputs(operator: Operator) -> list[Parameter]:
    return [each for each in operator.parameters if each.access == "Read"]


def _swapped(form: Operator, changes: dict[str, Parameter | None]) -> tuple[Parameter, ...]:
    return tuple(filter(None, (changes.get(each.name, each) for each in form.parameters)))


def _inplace(form: Operator, base: Operator) -> Operator:
    outputs = [each for each in base.parameters if each.access != "Read"]
    first = base.parameters[0]
    if len(outputs) != 1 or first.access != "Read" or first.type != outputs[0].type:
        raise RowError("an in-place form needs a tensor first, and exactly one output")
    (out,) = outputs
    both = first.kernel_dtypes and f"({first.kernel_dtypes} & {out.kernel_dtypes})"
    updated = replace(first, access="ReadWrite", kernel_dtypes=both)
    arguments = tuple((first if each is out else each).plan_name for each in base.parameters)
    return replace(
        form,
        summary=f"{base.stem}, with the result in the first tensor.",
        parameters=_swapped(form, {first.name: updated, out.name: None}),
        body=Forwarding(base, arguments),
        host=substituted(base.host, {out.name: first.name}),
    )


def _scalar(form: Operator, base: Operator) -> Operator:
    """A formula or a host program serves this form too. Otherwise it has a plan of its own."""
    tensors = [each for each in _inputs(base) if each.type.kind == "Tensor"]
    if len(tensors) < 2:
        raise RowError("a scalar form needs a second input tensor")
    other = tensors[1]
    rules = tuple(
        replace(rule, contiguous=None, same_dtype=None, ranks=None, formats=())
        for rule in other.card
    )
    scalar = Parameter(other.name, TYPES["Scalar"], "Read", other.optional, card=rules)
    return replace(
        form,
        summary=f"{base.stem}, with a scalar as {other.name}.",
        parameters=_swapped(form, {other.name: scalar}),
        body=base.body if isinstance(base.body, Formula) else None,
    )


def _over_lists(*kinds: str) -> Callable[[Operator, Operator], Operator]:
    def step(form: Operator, base: Operator) -> Operator:
        listed = [each for each in base.parameters if each.type.kind in kinds]
        if any(each.optional or each.type.kind.endswith("List") for each in base.parameters):
            raise RowError("a foreach form needs an operator without lists or optional arguments")
        # A source about an operator says nothing about its foreach form.
        plain = {each.name: replace(each, card=()) for each in base.parameters}
        lists = {x.name: replace(plain[x.name], type=TYPES[f"{x.type.kind}List"]) for x in listed}
        arguments = (f"{x.plan_name}[i]" if x in listed else x.plan_name for x in base.parameters)
        return replace(
            form,
            summary=f"{base.stem} at each position of the lists.",
            header=snake_case(split_name(form.name)[1]),
            assumed="the header",
            absent={},
            limits=(),
            parameters=_swapped(form, {**plain, **lists}),
            body=Forwarding(base, tuple(arguments), tuple(lists)),
            host=base.host and replace(base.host, lists=tuple(lists)),
        )

    return step


STEPS: dict[str, Callable[[Operator, Operator], Operator]] = {
    "inplace": _inplace,
    "scalar": _scalar,
    "foreach": _over_lists("Tensor"),
    "foreach_scalars": _over_lists("Tensor", "Scalar"),
}


def _forwarding(form: Operator, key: str) -> Forwarding:
    if not isinstance(form.body, Forwarding):
        raise RowError(f"only an in-place or foreach form takes {key!r}")
    return form.body


def _with_fixed(form: Operator, fixed: dict[str, object]) -> Operator:
    for name, value in fixed.items():
        scalars = [each.name for each in form.parameters if each.type.holds_scalars]
        plan_name = snake_case(known("parameter in fixed:", name, scalars))
        if not isinstance(value, int):
            raise RowError(f"fixed.{name} is {value!r}, but must be an integer")
        body, literal = _forwarding(form, "fixed"), f"Scalar(int64_t{{{value}}})"
        arguments = (literal if x.removesuffix("[i]") == plan_name else x for x in body.arguments)
        lists = tuple(each for each in body.lists if each != name)
        form = replace(
            form,
            summary=f"{form.summary} {name} is {value}.",
            parameters=_swapped(form, {name: None}),
            body=replace(body, arguments=tuple(arguments), lists=lists),
            host=substituted(form.host, {name: str(value)}),
        )
    return form


def _renamed(form: Operator, rename: dict[str, str]) -> Operator:
    for old, new in rename.items():
        known("parameter in rename:", old, [each.name for each in form.parameters])
        body = _forwarding(form, "rename")
        spelled = {snake_case(old) + end: snake_case(new) + end for end in ("", "[i]")}
        form = replace(
            form,
            parameters=tuple(replace(x, name=new) if x.name == old else x for x in form.parameters),
            body=replace(
                body,
                arguments=tuple(spelled.get(x, x) for x in body.arguments),
                lists=tuple(new if x == old else x for x in body.lists),
            ),
            host=substituted(form.host, {old: new}),
        )
    return form
