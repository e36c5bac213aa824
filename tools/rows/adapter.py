"""Reads csrc/torch/rules/adapter.toml, and writes the backend's table of rules on calls."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .conditions import Condition, limit_code
from .fields import Fields, as_text
from .model import Limit, Operator, RowError, snake_case
from .read import inside, tomllib
from .vocabulary import Vocabulary, known

_KINDS = {"refuses": "Refuses", "differs": "Differs", "slight": "Slight"}
_FLAGS = ("unless_compatible", "whole", "falls_back", "waits", "keeps_errors", "keeps_strides")
_ERRORS = ("IndexError", "NotImplementedError", "TypeError", "ValueError")
_KEYS = (
    *("aten", "chips", "when", "source", "code", "error", "answer"),
    *("casts", "gives", "sets", *_KINDS, *_FLAGS),
)


def table(file: Path, operators: Sequence[Operator], vocabulary: Vocabulary) -> list[str]:
    """The C++ that defines `call_rules`."""
    arrays: list[str] = []
    rules = list(_rules_of_rows(operators))
    with inside(file.name):
        for rule in tomllib.loads(file.read_text())["rule"]:
            with inside(str(rule.get("aten"))):
                rules.append(_rule(Fields("a rule", rule, _KEYS), vocabulary, arrays))
    return [
        *arrays,
        "constexpr CallRule kRules[] = {",
        *(f"    {{{rule}}}," for rule in rules),
        "};",
        "std::span<const CallRule> call_rules() { return kRules; }",
    ]


def _rules_of_rows(operators: Sequence[Operator]) -> Iterator[str]:
    for op in operators:
        places = {each.name: (snake_case(each.name), i) for i, each in enumerate(op.parameters)}
        for limit in (each for each in op.limits if each.finding and op.aten):
            yield (
                f"{json.dumps(' '.join(op.aten))}, {limit_code(limit, places.__getitem__)}, "
                "CallRule::Kind::Refuses, true"
            )


def _words(text: str) -> str:
    return " ".join(text.split())


def _rule(rule: Fields, vocabulary: Vocabulary, arrays: list[str]) -> str:
    kinds = [key for key in _KINDS if key in rule]
    if len(kinds) > 1:
        raise RowError(f"{' and '.join(kinds)} exclude each other")
    condition = Condition(when := _words(rule.get("when", "True")), vocabulary)
    chips = tuple(known("chip", chip, vocabulary.chips) for chip in rule.texts("chips"))
    limit = Limit(
        chips=chips or tuple(vocabulary.chips),
        source=rule.get("source", "torch_npu"),
        finding=True,
        when=when,
        names=tuple(condition.names),
        code=condition.code,
        remedy=_words(rule.text(kinds[0])) if kinds else "",
        fault=0,
    )
    fields = {
        "operators": json.dumps(_words(rule.text("aten"))),
        "limit": limit_code(limit, lambda name: (name, -1)),
        "kind": f"CallRule::Kind::{_KINDS[kinds[0]] if kinds else 'Always'}",
        **{flag: "true" for flag in _FLAGS if rule.get(flag, False)},
        "code": str(rule.get("code", 1001 if "error" in rule else 0)),
    }
    if "error" in rule:
        known("error", rule.text("error"), _ERRORS)
    for key in ("error", "answer"):
        fields[key] = json.dumps(rule.get(key, ""))
    for key, kind in (("casts", "Conversion"), ("gives", "Conversion"), ("sets", "Setting")):
        items = rule.get(key, dict[str, Any]()).items()
        convert = _setting if kind == "Setting" else _conversion
        if entries := [f'{{"{name}", {convert(value, vocabulary)}}}' for name, value in items]:
            fields[key] = f"kList{len(arrays)}"
            arrays.append(f"constexpr CallRule::{kind} {fields[key]}[] = {{{', '.join(entries)}}};")
    return ", ".join(f".{key} = {value}" for key, value in fields.items())


def _conversion(value: object, vocabulary: Vocabulary) -> str:
    text = as_text(value)
    is_dtype = text in vocabulary.dtype_sets
    return f'DType::{text}, ""' if is_dtype else f"DType::Undefined, {json.dumps(text)}"


def _setting(value: object, _vocabulary: Vocabulary) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int):
        return f"int64_t{{{value}}}"
    return "{}" if value == "None" else f"std::string_view({json.dumps(as_text(value))})"
