"""Reads and checks the rows of one file."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import forms, programs
from .conditions import Condition
from .fields import Fields, as_range, as_text
from .model import (
    TYPES,
    CardRule,
    Formula,
    Limit,
    Operator,
    Parameter,
    Program,
    RowError,
    snake_case,
    split_name,
)
from .vocabulary import Vocabulary, known

if sys.version_info >= (3, 11):
    import tomllib as tomllib
else:
    import tomli as tomllib

_SHARED_KEYS = ("summary", "header", "assumed", "formula", "result", "kernel", "host", "card")
_ROW_KEYS = (
    *("parameters", "ranks", "aten", "forms", "moves", "narrows", "resizes", "probed"),
    *("like", "unaligned", "max_workspace"),
    *_SHARED_KEYS,
)
_FORM_KEYS = ("derive", "rename", "fixed", *_SHARED_KEYS)
_RULE_KEYS = (
    *("source", "chips", "absent", "finding", "dtypes", "refuses", "contiguous", "same_dtype"),
    *("ranks", "values", "formats", "when", "remedy", "fault", "status"),
)
_ACCESS = {None: "Read", "out": "Write", "inout": "ReadWrite"}
_SCALAR_DTYPES = "Base|BFloat16"


def row_files(csrc: Path) -> list[Path]:
    """By topic. ops/host/ has the rows that only the host route serves."""
    return sorted(csrc.glob("ops/**/*.toml"), key=lambda file: (file.stem, len(file.parts)))


def read_rows(files: Iterable[Path], vocabulary: Vocabulary) -> list[Operator]:
    operators: dict[str, Operator] = {}
    for file in files:
        with inside(file.name):
            for operator in _Reader(file.stem, vocabulary).read(tomllib.loads(file.read_text())):
                if earlier := operators.get(operator.stem):
                    raise RowError(f"{operator.name}: {earlier.topic}.toml has {earlier.name}")
                operators[operator.stem] = operator
    return list(operators.values())


@contextmanager
def inside(place: str) -> Iterator[None]:
    try:
        yield
    except (RowError, tomllib.TOMLDecodeError) as error:
        raise RowError(f"{place}: {error}") from None


def _has_dtype(parameter: Parameter) -> bool:
    return parameter.type.has_dtype


def _holds_tensors(parameter: Parameter) -> bool:
    return parameter.type.holds_tensors


def _parameter(text: str) -> Parameter:
    match = re.fullmatch(r"\s*(?:(out|inout)\s+)?(\w+)(\?)?\s+([A-Za-z]\w*)\s*", text)
    if not match:
        raise RowError(f"cannot read the parameter {text.strip()!r}")
    kind = TYPES[known("type", match[2], TYPES)]
    if match[1] and not kind.holds_tensors:
        raise RowError(f"{match[4]} is written, but only tensors can be")
    if match[3] and not kind.optional_plan:
        raise RowError(f"{match[4]} is optional, but a {match[2]} cannot be null")
    return Parameter(match[4], kind, _ACCESS[match[1]], bool(match[3]))


def _with_parameters(operator: Operator, field: str, values: dict[str, Any]) -> Operator:
    changed = (
        replace(each, **{field: values[each.name]}) if each.name in values else each
        for each in operator.parameters
    )
    return replace(operator, parameters=tuple(changed))


def _program(operator: Operator, fields: Fields) -> Program:
    outputs = [
        x.name for x in operator.parameters if (x.access, x.type.kind) == ("Write", "Tensor")
    ]
    program = Program(
        fields.text("host").strip(),
        tuple(known("output in resizes:", name, outputs) for name in fields.texts("resizes")),
    )
    programs.Compiled(operator, program)
    return program


class _Reader:
    def __init__(self, topic: str, vocabulary: Vocabulary) -> None:
        self.topic = topic
        self.vocabulary = vocabulary
        self.earlier: dict[str, Operator] = {}

    def read(self, tables: dict[str, Any]) -> Iterator[Operator]:
        for name, table in tables.items():
            with inside(name):
                row = Fields("the row", table, _ROW_KEYS)
                by_steps = {(): self._operator(name, row)}
                for form_name, form in row.get("forms", dict[str, Any]()).items():
                    with inside(form_name):
                        self._add_form(form_name, form, by_steps)
            self.earlier[name] = by_steps[()]
            yield from by_steps.values()

    def _operator(self, name: str, row: Fields) -> Operator:
        parameters = tuple(map(_parameter, row.text("parameters").split(",")))
        if len({each.name for each in parameters}) < len(parameters):
            raise RowError("two parameters have one name")
        operator = Operator(
            name=name,
            topic=self.topic,
            summary=row.text("summary") if "kernel" in row and "like" not in row else "",
            header=snake_case(split_name(name)[1]),
            assumed="" if "summary" in row else "the header",
            parameters=parameters,
            implemented="kernel" in row,
            aten=row.texts("aten"),
            probed=row.get("probed", False),
            max_workspace=row.get("max_workspace", False),
            moves=row.get("moves", False),
        )
        if "like" in row:
            base = known("earlier row in like:", row.text("like"), self.earlier)
            operator = forms.version_of(self.earlier[base], operator)
            if any("absent" in rule for rule in row.get("card", list[Any]())):
                operator = replace(operator, absent={})
        if "narrows" in row:
            known("parameter", "cubeMathType", [each.name for each in parameters])
            tensors = [x.name for x in parameters if x.type.kind == "Tensor" and not x.optional]
            narrowed = (known("tensor in narrows:", x, tensors) for x in row.texts("narrows"))
            operator = _with_parameters(operator, "narrows", dict.fromkeys(narrowed, True))
        names = [each.name for each in parameters]
        unaligned = (known("parameter in unaligned:", x, names) for x in row.texts("unaligned"))
        operator = _with_parameters(operator, "unaligned", dict.fromkeys(unaligned, True))
        ranks = row.by_parameter("ranks", parameters, _holds_tensors)
        operator = _with_parameters(operator, "ranks", {k: as_range(v) for k, v in ranks.items()})
        return self._complete(operator, row)

    def _add_form(self, name: str, table: object, by_steps: dict[Any, Operator]) -> None:
        split_name(name)
        if isinstance(table, str):
            table = {"derive": table}
        form = Fields("the form", table, _FORM_KEYS)
        steps = tuple(known("form", step, forms.STEPS) for step in form.text("derive").split())
        if steps in by_steps:
            raise RowError(f"{by_steps[steps].name} is this form already")
        if steps[:-1] not in by_steps:
            raise RowError(f"the form {' '.join(steps[:-1])!r} must come before this one")
        derived = forms.derive(
            by_steps[steps[:-1]], steps[-1], name, form.get("rename", {}), form.get("fixed", {})
        )
        by_steps[steps] = self._complete(derived, form)

    def _complete(self, operator: Operator, fields: Fields) -> Operator:
        """Applies the keys that a row and a form have in common."""
        texts = {key: fields.text(key) for key in ("summary", "header", "assumed") if key in fields}
        operator = replace(operator, **{k: " ".join(v.split()) for k, v in texts.items()})  # type: ignore[arg-type]
        for rule in fields.get("card", list[Any]()):
            operator = self._with_rule(operator, Fields("a card rule", rule, _RULE_KEYS))
        if "formula" in fields or "result" in fields:
            operator = replace(operator, body=self._formula(operator, fields))
        if operator.implemented:
            kernel = Fields("kernel", fields.get("kernel", {}), ["dtypes", "lacks", "ignores"])
            operator = self._with_kernel(operator, kernel)
        if "host" in fields or "resizes" in fields:
            operator = replace(operator, host=_program(operator, fields))
        return operator

    def _formula(self, operator: Operator, fields: Fields) -> Formula:
        match = re.fullmatch(r"(\w+)\((.+)\)", fields.text("formula"))
        if not match:
            raise RowError(f"cannot read the formula {fields.text('formula')!r}")
        if not operator.implemented:
            raise RowError("a formula needs the key 'kernel'")
        if sum(each.access != "Read" for each in operator.parameters) != 1:
            raise RowError("a formula needs exactly one output")
        names = [
            each.name for each in operator.parameters if each.type.kind in ("Tensor", "Scalar")
        ]
        return Formula(
            known("formula", match[1], self.vocabulary.formulas),
            tuple(known("parameter in formula:", x.strip(), names) for x in match[2].split(",")),
            known("result", fields.get("result", "common"), ("common", "floating", "bool")),
        )

    def _with_kernel(self, operator: Operator, kernel: Fields) -> Operator:
        names = [each.name for each in operator.parameters]
        for use in ("lacks", "ignores"):
            unplanned = (known(f"parameter in {use}:", x, names) for x in kernel.texts(use))
            operator = _with_parameters(operator, "use", dict.fromkeys(unplanned, use))
        given = kernel.by_parameter(
            "dtypes", operator.parameters, _has_dtype, lambda each: not each.type.holds_scalars
        )
        dtypes = {}
        for each in (x for x in operator.parameters if _has_dtype(x) and x.use != "lacks"):
            if given.get(each.name) == "card":
                listed = dict.fromkeys(rule.dtypes for rule in each.card if rule.dtypes)
                if not listed:
                    raise RowError(f"no card rule has the dtypes of {each.name}")
                dtypes[each.name] = f"({' | '.join(listed)})"
            elif each.name in given:
                dtypes[each.name] = self.vocabulary.dtypes(as_text(given[each.name]))
            elif each.kernel_dtypes is None:
                if not each.type.holds_scalars:
                    raise RowError(f"kernel.dtypes has nothing for {each.name}")
                dtypes[each.name] = self.vocabulary.dtypes(_SCALAR_DTYPES)
        return _with_parameters(operator, "kernel_dtypes", dtypes)

    def _limit(self, operator: Operator, rule: Fields, blank: CardRule) -> Limit:
        when, remedy = (" ".join(rule.text(key).split()) for key in ("when", "remedy"))
        condition = Condition(when, self.vocabulary)
        names = [each.name for each in operator.parameters]
        used = tuple(known("parameter in when:", name, names) for name in condition.names)
        outcome = rule.get("fault", 0), rule.get("status", 0)
        return Limit(
            blank.chips, blank.source, blank.finding, when, used, condition.code, remedy, *outcome
        )

    def _with_rule(self, operator: Operator, rule: Fields) -> Operator:
        vocabulary, parameters = self.vocabulary, operator.parameters
        chips = tuple(known("chip", chip, vocabulary.chips) for chip in rule.texts("chips"))
        blank = CardRule(
            chips or tuple(vocabulary.chips), rule.text("source"), rule.get("finding", False)
        )
        if blank.finding and not any(key in rule for key in ("dtypes", "refuses", "when")):
            raise RowError("'finding' needs 'dtypes', 'refuses' or 'when' in the rule")
        if blank.finding and not operator.aten and "when" not in rule:
            raise RowError("'finding' needs 'aten' in the row, or 'when' in the rule")
        if "when" in rule:
            return replace(operator, limits=(*operator.limits, self._limit(operator, rule, blank)))
        if rule.get("absent", False):
            absent = operator.absent | dict.fromkeys(blank.chips, blank.source)
            operator = replace(operator, absent=absent)

        def dtypes(value: object) -> str:
            return vocabulary.dtypes(as_text(value))

        def formats(value: object) -> tuple[str, ...]:
            return tuple(known("format", x, vocabulary.formats) for x in as_text(value).split("|"))

        def tensor(value: object) -> str:
            names = [each.name for each in parameters if _holds_tensors(each)]
            return known("parameter in same_dtype:", as_text(value), names)

        limits: dict[str, dict[str, Any]] = {}
        for key, suits, convert in (
            ("dtypes", _has_dtype, dtypes),
            ("refuses", _has_dtype, dtypes),
            ("contiguous", _holds_tensors, dtypes),
            ("same_dtype", _holds_tensors, tensor),
            ("ranks", _holds_tensors, as_range),
            ("formats", _holds_tensors, formats),
            ("values", lambda each: each.type.kind == "Integer", as_range),
        ):
            for name, value in rule.by_parameter(key, parameters, suits).items():
                limits.setdefault(name, {})[key] = convert(value)
        if not limits and not rule.get("absent", False):
            raise RowError("a card rule says nothing")
        cards = {
            each.name: (*each.card, replace(blank, **limits[each.name]))
            for each in parameters
            if each.name in limits
        }
        return _with_parameters(operator, "card", cards)
