"""Compiles a condition on a call's arguments, in Python's syntax, for csrc/bridge/condition.h."""

import ast
import json
from collections.abc import Callable, Sequence

from .model import Limit, RowError
from .vocabulary import Vocabulary, known

_MAX_ARGUMENTS = 5
_NUMBERS = ("dim", "numel", "count", "min", "max", "above_one")
_FLAGS = ("given", "is_tensor", "on_cpu", "contiguous")
_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.And: "&&",
    ast.Or: "||",
    ast.Eq: "==",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_FUNCTIONS: dict[type[ast.AST], str] = {ast.Mod: "std::fmod", ast.Pow: "std::pow"}


class Condition:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.names: list[str] = []
        try:
            self.code = self._value(ast.parse(f"({text})", mode="eval").body)
        except SyntaxError as error:
            raise RowError(f"cannot read the condition {text!r}: {error.msg}") from None
        if len(self.names) > _MAX_ARGUMENTS:
            raise RowError(
                f"a condition may name {_MAX_ARGUMENTS} arguments, but {text!r} has more"
            )

    def _fact(self, name: str) -> str:
        if name not in self.names:
            self.names.append(name)
        return f"facts[{self.names.index(name)}]"

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=str() as text):
                return json.dumps(text)
            case ast.Constant(value=True):
                return "true"
            case ast.Constant(value=int() | float() as number):
                return repr(float(number))
            case ast.Name(id=name):
                return f"{self._fact(name)}.item(0)"
            case ast.Attribute(value=ast.Name(id=name), attr=what):
                known("attribute", what, (*_NUMBERS, *_FLAGS, "dtype", "text"))
                return f"{self._fact(name)}.{what}{'()' * (what in _NUMBERS)}"
            case ast.Subscript(value=ast.Attribute(value=ast.Name(id=name), attr="shape")):
                return f"{self._fact(name)}.size({ast.literal_eval(node.slice):d})"
            case ast.Subscript(value=ast.Name(id=name)):
                return f"{self._fact(name)}.item({ast.literal_eval(node.slice):d})"
            case ast.Call(func=ast.Name(id="stretches"), args=[ast.Name(id=a), ast.Name(id=b)]):
                return f"{self._fact(b)}.is_stretched_by({self._fact(a)})"
            case ast.UnaryOp(op=ast.Not() | ast.USub() as sign, operand=operand):
                return f"{'!' if isinstance(sign, ast.Not) else '-'}({self._value(operand)})"
            case ast.BoolOp(op=sign, values=values):
                return f"({f' {_SIGNS[type(sign)]} '.join(map(self._value, values))})"
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _FUNCTIONS:
                return f"{_FUNCTIONS[type(sign)]}({self._value(left)}, {self._value(right)})"
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
                return f"({self._value(left)} {_SIGNS[type(sign)]} {self._value(right)})"
            case ast.Compare(left=left, ops=[sign], comparators=[right]):
                return self._comparison(left, sign, right)
        raise RowError(f"a condition cannot have {ast.unparse(node)!r}")

    def _comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> str:
        first = self._value(left)
        if isinstance(sign, ast.In | ast.NotIn):
            dtypes = self.vocabulary.dtypes(ast.unparse(right))
            chosen = dtypes if isinstance(sign, ast.In) else f"(dtypes::kEvery - {dtypes})"
            return f"{chosen}.contains({first})"
        second = self._value(right)
        if not isinstance(sign, ast.NotEq):
            return f"({first} {_SIGNS[type(sign)]} {second})"
        is_number = not first.endswith(("dtype", "text"))
        return f"bridge::differ({first}, {second})" if is_number else f"({first} != {second})"


def condition_code(names: Sequence[str], code: str, place: Callable[[str], tuple[str, int]]) -> str:
    """`place` gives the name and the position by which the caller knows an argument."""
    arguments = ", ".join('{{"{}", {}}}'.format(*place(name)) for name in names)
    test = (
        f"[]([[maybe_unused]] const bridge::Condition::Facts& facts) -> bool {{ return {code}; }}"
    )
    return f"{{{{{{{arguments}}}}},\n     {test}}}"


def chips_code(chips: Sequence[str]) -> str:
    return json.dumps(f" {' '.join(chips)} ")


def limit_code(limit: Limit, place: Callable[[str], tuple[str, int]], yields: bool = False) -> str:
    """With `yields`, the first phase itself makes it a finding for a client that asks."""
    condition = condition_code(limit.names, limit.code, place)
    texts = ", ".join(map(json.dumps, (limit.remedy, limit.source)))
    outcome = f"{limit.fault}, {limit.status}, {json.dumps(yields)}"
    return f"{{{chips_code(limit.chips)}, {condition},\n     {texts}, {outcome}}}"
