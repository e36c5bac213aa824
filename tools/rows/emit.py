"""Writes the C and C++ that follows from the rows."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from . import programs
from .conditions import limit_code
from .model import CardRule, Formula, Forwarding, Operator, Parameter, snake_case

_NOTICE = "/* Generated from hostnpu's operator rows. */\n"
_NEEDS_PYTORCH = "It runs on the host route, which needs PyTorch in the process."


def generate(operators: Sequence[Operator], chips: Sequence[str]) -> dict[str, str]:
    """The text of each file, by its path."""
    files = {
        "ops/rows.cpp": _rows(operators, chips),
        "ops/planners.cpp": _planners(operators),
        "ops/limits.cpp": _limits(operators),
        "api/opapi.cpp": _entry_points(operators, image_library=False),
        "api/acl_dvpp_op.cpp": _entry_points(operators, image_library=True),
        "api/all_operators.h": _list_of_all(_with_kernels(operators)),
        "torch/programs.cpp": _in_namespace(
            "programs", _includes(["torch/programs/program.h"]), programs.table(operators)
        ),
    }
    for path, members in _grouped([each for each in operators if each.exported], "header_path"):
        files[f"include/{path}"] = _header(path, members)
    for topic, members in _grouped(_with_kernels(operators), "topic"):
        prototypes = (f"{_plan_prototype(each)};" for each in members)
        files[f"ops/{topic}.plans.h"] = _in_namespace(
            "ops", ["#pragma once", '#include "ops/plan.h"'], prototypes
        )
    return {path: _NOTICE + text for path, text in files.items()}


def generate_call_rules(table: Sequence[str]) -> dict[str, str]:
    opening = ["#include <cmath>", '#include "torch/rules/call_rules.h"']
    return {"backend/call_rules.cpp": _NOTICE + _in_namespace("backend", opening, table)}


def _with_kernels(operators: Sequence[Operator]) -> list[Operator]:
    return [each for each in operators if each.implemented]


def _grouped(operators: Sequence[Operator], field: str) -> list[tuple[str, list[Operator]]]:
    key = attrgetter(field)
    return [(name, list(group)) for name, group in groupby(sorted(operators, key=key), key)]


def _in_namespace(name: str, opening: Iterable[str], parts: Iterable[str]) -> str:
    lines = [*opening, "", f"namespace hostnpu::{name} {{", "", *parts, "", "}"]
    return "\n".join(lines) + "\n"


def _includes(paths: Iterable[str]) -> list[str]:
    return [f'#include "{path}"' for path in sorted(set(paths))]


def _plan_includes(operators: Sequence[Operator]) -> list[str]:
    return _includes(f"ops/{each.topic}.plans.h" for each in _with_kernels(operators))


def _c_prototypes(op: Operator) -> list[str]:
    """Those of the first phase, and then that of the second."""
    status = "acldvppStatus" if op.prefix == "acldvpp" else "aclnnStatus"
    parameters = ", ".join(f"{each.c_type} {each.name}" for each in op.parameters)
    return [
        *(
            f"{status} {op.name}Get{size}WorkspaceSize(\n    {parameters},\n"
            "    uint64_t* workspaceSize, aclOpExecutor** executor)"
            for size in (("", "Max") if op.max_workspace else ("",))
        ),
        f"{status} {op.name}(\n"
        "    void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream)",
    ]


def _header(path: str, operators: Sequence[Operator]) -> str:
    guard = re.sub(r"\W", "_", f"HOSTNPU_{path}_").upper()
    base = "acldvppop/acldvpp_base.h" if path.startswith("acldvpp") else "aclnn/aclnn_base.h"
    parts = [f"#ifndef {guard}\n#define {guard}", f'#include "{base}"']
    parts.append('#ifdef __cplusplus\nextern "C" {\n#endif')
    for op in operators:
        notes = [op.summary, op.assumed and f"Assumed: {op.assumed}."]
        if not op.implemented:
            notes.append(_NEEDS_PYTORCH if op.host else "hostnpu does not implement it.")
        prototypes = "".join(f"\n{each};" for each in _c_prototypes(op))
        parts.append(f"/* {' '.join(filter(None, notes))} */{prototypes}")
    return "\n\n".join([*parts, "#ifdef __cplusplus\n}\n#endif", "#endif\n"])


def _list_of_all(operators: Sequence[Operator]) -> str:
    names = "".join(f" X({each.name})" for each in operators)
    includes = _includes(each.header_path for each in operators)
    return "\n".join([*includes, f"#define HOSTNPU_FOR_EACH_OPERATOR(X){names}\n"])


def _packed(parameter: Parameter) -> str:
    if parameter.type.kind in ("Integer", "DType"):
        return f"{{.integer = static_cast<int64_t>({parameter.name})}}"
    return f"{{.{'real' if parameter.type.kind == 'Real' else 'pointer'} = {parameter.name}}}"


def _entry_points(operators: Sequence[Operator], image_library: bool) -> str:
    own = [
        (number, op)
        for number, op in enumerate(operators)
        if op.exported and (op.prefix == "acldvpp") == image_library
    ]
    parts = _includes(["api/objects/phases.h", *(op.header_path for _, op in own)])
    for number, op in own:
        *firsts, second = _c_prototypes(op)
        parts += (
            f"\n{first} {{\n"
            f"  const hostnpuArgument packed[] = {{{', '.join(map(_packed, op.parameters))}}};\n"
            f"  return hostnpu::api::first_phase({number}, packed, workspaceSize, executor);\n}}"
            for first in firsts
        )
        parts.append(
            f"\n{second} {{\n"
            f"  return hostnpu::api::second_phase({number}, workspace, workspaceSize, executor,"
            " stream);\n}"
        )
    return "\n".join(parts) + "\n"


def _unpacked(index: int, parameter: Parameter) -> str:
    getter = snake_case(parameter.type.kind.replace("DType", "Dtype"))
    if parameter.type.kind in ("Integer", "Real"):
        return f"static_cast<{parameter.type.plan}>(given.{getter}({index}))"
    optional = "optional_" if parameter.plan_type != parameter.type.plan else ""
    return f"given.{optional}{getter}({index})"


def _planners(operators: Sequence[Operator]) -> str:
    def planner(op: Operator) -> str:
        if not op.implemented:
            return "    nullptr,"
        numbered = list(enumerate(op.parameters))
        checks = "".join(f"given.require_unused({i}); " for i, x in numbered if x.use == "lacks")
        arguments = ", ".join(_unpacked(i, x) for i, x in numbered if x.use == "plan")
        call = f"ops::{op.plan_name}({arguments})"
        return f"    [](const Arguments& given) {{ {checks}return {call}; }},"

    return _in_namespace(
        "api",
        ['#include "api/objects/phases.h"', *_plan_includes(operators)],
        ["constinit const Planner kPlanners[] = {", *map(planner, operators), "};"],
    )


def _limits(operators: Sequence[Operator]) -> str:
    def array(op: Operator) -> str:
        positions = {each.name: index for index, each in enumerate(op.parameters)}
        limits = (
            limit_code(x, lambda name: (name, positions.get(name, -1)), x.finding and not op.aten)
            for x in op.limits
        )
        return f"constexpr bridge::Limit k{op.stem}Limits[] = {{{', '.join(limits)}}};"

    spans = (f"    k{op.stem}Limits," if op.limits else "    {}," for op in operators)
    return _in_namespace(
        "api",
        ["#include <cmath>", '#include "api/objects/limits.h"'],
        [
            *(array(op) for op in operators if op.limits),
            *("constinit const std::span<const bridge::Limit> kLimits[] = {", *spans, "};"),
        ],
    )


def _plan_prototype(op: Operator) -> str:
    return f"Plan {op.plan_name}({', '.join(f'{x.plan_type} {x.plan_name}' for x in op.planned)})"


def _plan_body(op: Operator, body: Formula | Forwarding) -> str:
    if isinstance(body, Formula):
        inputs = ", ".join(map(snake_case, body.inputs))
        (out,) = (each.plan_name for each in op.parameters if each.access != "Read")
        common = f"common_type({inputs})"
        if body.result == "floating":
            common = f"floating({common})"
        mechanism = "test" if body.result == "bool" else "map"
        return f'{mechanism}<"{body.name}">({common}, {out}, {inputs})'
    call = f"ops::{body.target.plan_name}({', '.join(body.arguments)})"
    if not body.lists:
        return call
    lengths = ", ".join(f'{{"{name}", {snake_case(name)}.size()}}' for name in body.lists)
    return f"for_each_position({{{lengths}}}, [&](size_t i) {{ return {call}; }})"


def _chip_set(members: Iterable[str], chips: Sequence[str]) -> str:
    return f"runtime::FamilySet{{{sum(1 << chips.index(chip) for chip in set(members))}}}"


def _rule(rule: CardRule, op: Operator, chips: Sequence[str]) -> str:
    names = [each.name for each in op.parameters]
    fields = {
        "chips": _chip_set(rule.chips, chips),
        "source": json.dumps(rule.source),
        "finding": "true" if rule.finding else None,
        "dtypes": rule.dtypes,
        "refused": rule.refuses,
        "contiguous": rule.contiguous,
        "same_dtype": str(names.index(rule.same_dtype)) if rule.same_dtype in names else None,
        "ranks": rule.ranks and "Range{{{}, {}}}".format(*rule.ranks),
        "values": rule.values and "Range{{{}, {}}}".format(*rule.values),
        "formats": rule.formats and f"{{{', '.join(f'Format::{x}' for x in rule.formats)}}}",
    }
    return f"{{{', '.join(f'.{key} = {value}' for key, value in fields.items() if value)}}}"


def _row(op: Operator, chips: Sequence[str]) -> tuple[list[str], str]:
    """The arrays that the row refers to, and the row."""
    arrays, parameters = [], []
    for index, each in enumerate(op.parameters):
        card = f"k{op.stem}Card{index}" if each.card else "{}"
        if each.card:
            rules = ",\n    ".join(_rule(rule, op, chips) for rule in each.card)
            arrays.append(f"constexpr CardRule {card}[] = {{\n    {rules}}};")
        parameters.append(
            f'    {{"{each.name}", "{each.c_type}", Kind::{each.type.kind}, '
            f"runtime::Access::{each.access}, {json.dumps(each.optional)}, "
            f"{json.dumps(each.narrows)}, {json.dumps(each.unaligned)}, "
            f"{{{each.ranks[0]}, {each.ranks[1]}}}, {each.kernel_dtypes or '{}'}, {card}}},"
        )
    arrays += [f"constexpr Parameter k{op.stem}Parameters[] = {{", *parameters, "};"]
    texts = [op.name, f"{op.name}GetWorkspaceSize", op.topic, op.header_path, op.summary]
    texts += [op.assumed, " ".join(op.aten), "; ".join(dict.fromkeys(op.absent.values()))]
    texts.append(op.host.text if op.host else "")
    return arrays, (
        f"    {{{', '.join(map(json.dumps, texts))},\n     {_chip_set(op.absent, chips)}, "
        f"{json.dumps(op.implemented)}, {json.dumps(op.exported)}, {json.dumps(op.moves)}, "
        f"k{op.stem}Parameters}},"
    )


def _rows(operators: Sequence[Operator], chips: Sequence[str]) -> str:
    rows = [_row(each, chips) for each in operators]
    plans = (
        f"{_plan_prototype(each)} {{\n  return {_plan_body(each, each.body)};\n}}"
        for each in operators
        if each.implemented and each.body
    )
    return _in_namespace(
        "ops",
        [
            *_includes(["ops/elementwise.h", "ops/foreach.h", "ops/operator.h"]),
            *_plan_includes(operators),
        ],
        [
            *(line for arrays, _ in rows for line in arrays),
            "constexpr Operator kRows[] = {",
            *(row for _, row in rows),
            "};",
            "std::span<const Operator> all_operators() { return kRows; }",
            *plans,
        ],
    )
