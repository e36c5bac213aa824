"""Host programs: a few lines in Python's syntax that compute an operator with PyTorch's own.

They are never run by Python. Each becomes a tree of nodes for csrc/torch/programs to walk.
"""

import ast
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from .model import Operator, Program, RowError

# A node is its kind, its text and its number, as C++, and the nodes below it follow it.
Node = tuple[str, str, str, int]

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_DTYPES = {
    "boolean": "Bool",
    "int8": "Char",
    "uint8": "Byte",
    "int32": "Int",
    "int64": "Long",
    "float32": "Float",
    "float64": "Double",
}


def parse(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError as error:
        raise RowError(f"cannot read line {error.lineno} of host: {error.msg}") from None


def substituted(program: Program | None, names: Mapping[str, str]) -> Program | None:
    """With other parameters, or numbers, in the place of some."""
    if program is None:
        return None
    tree = parse(program.text)
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node not in called:
            node.id = names.get(node.id, node.id)
    lists = (names.get(name, name) for name in program.lists)
    return replace(program, text=ast.unparse(tree), lists=tuple(filter(str.isidentifier, lists)))


class Compiled:
    """Its variables are the operator's parameters, and then the names that it assigns."""

    def __init__(self, operator: Operator, program: Program) -> None:
        tree = parse(program.text)
        self.variables = [each.name for each in operator.parameters]
        self.functions: set[str] = set()
        self.seeds: set[str] = set()
        """The parameters that only select random numbers."""
        self.nodes = self._block(tree.body)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for each in operator.parameters:
            if each.access != "Read" and not each.optional and each.name not in used:
                raise RowError(f"host never sets {each.name}")

    def _block(self, statements: Sequence[ast.stmt]) -> list[Node]:
        return _branch("Block", map(self._statement, statements))

    def _statement(self, statement: ast.stmt) -> list[Node]:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value):
                return _branch("Unpack", [self._value(value), *map(self._target, targets)])
            case ast.Assign(targets=[target], value=value):
                return _branch("Assign", [self._value(value), self._target(target)])
            case ast.If(test=test, body=body, orelse=orelse):
                return _branch("If", [self._value(test), self._block(body), self._block(orelse)])
            case ast.Expr(value=ast.Call() as call):
                return self._value(call)
        raise RowError(f"host cannot have {ast.unparse(statement)!r}")

    def _target(self, target: ast.expr) -> list[Node]:
        if not isinstance(target, ast.Name):
            raise RowError(f"host cannot assign to {ast.unparse(target)!r}")
        if target.id not in self.variables:
            self.variables.append(target.id)
        return self._value(target)

    def _value(self, value: ast.expr) -> list[Node]:
        match value:
            case ast.Constant(value=constant):
                return _constant(constant)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return _constant(-number)
            case ast.Name(id=name):
                return self._name(name)
            case ast.List(elts=items):
                return _branch("List", map(self._value, items))
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return _branch("If", map(self._value, (test, body, orelse)))
            case ast.BoolOp(op=op, values=values):
                return _branch(type(op).__name__, map(self._value, values))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _branch("If", [self._value(operand), _constant(False), _constant(True)])
            case ast.Subscript(value=ast.List() as items, slice=ast.Name(id=name) as position):
                return _branch("Choose", [self._value(position), self._value(items)], name)
            case ast.Subscript(value=items, slice=position):
                return self._call("item_at", [items, position])
            case ast.Attribute(value=tensor, attr=name):
                return self._call(name, [tensor])
            case (
                ast.BinOp(left=left, op=sign, right=right)
                | ast.Compare(left=left, ops=[sign], comparators=[right])
            ) if type(sign) in _OPERATORS:
                return self._call(_OPERATORS[type(sign)], [left, right])
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
                if name == "generator":
                    self.seeds.update(x.id for x in ast.walk(value) if isinstance(x, ast.Name))
                return self._call(name, arguments, keywords)
        raise RowError(f"host cannot have {ast.unparse(value)!r}")

    def _name(self, name: str) -> list[Node]:
        name = "from" if name == "from_" else name  # It is one of Python's keywords.
        if name in self.variables:
            return [("Variable", "", str(self.variables.index(name)), 1)]
        if name in _DTYPES:
            return [("Integer", "", f"static_cast<int>(c10::k{_DTYPES[name]})", 1)]
        if name == "inf":
            return _constant(math.inf)
        raise RowError(f"host reads {name!r}, which is no parameter and has not been assigned")

    def _call(
        self, name: str, arguments: Sequence[ast.expr], keywords: Sequence[ast.keyword] = ()
    ) -> list[Node]:
        self.functions.add(name)
        named = (_branch("Keyword", [self._value(x.value)], x.arg or "") for x in keywords)
        return _branch("Call", [*map(self._value, arguments), *named], name)


def _branch(kind: str, children: Iterable[list[Node]], text: str = "") -> list[Node]:
    below = [node for child in children for node in child]
    return [(kind, text, "0", 1 + len(below)), *below]


def _constant(value: object) -> list[Node]:
    match value:
        case None:
            return [("None", "", "0", 1)]
        case str():
            return [("Text", value, "0", 1)]
        case bool():
            return [("Bool", "", str(int(value)), 1)]
        case int():
            return [("Integer", "", str(value), 1)]
        case float():
            return [("Real", "", "HUGE_VAL" if value == math.inf else repr(value), 1)]
    raise RowError(f"host cannot have {value!r}")


def table(operators: Iterable[Operator]) -> list[str]:
    """The C++ that defines `all_programs`."""
    arrays, entries = [], []
    for operator in operators:
        if (program := operator.host) is None:
            continue
        compiled = Compiled(operator, program)
        nodes = (
            f"{{Node::{kind}, {size}, {json.dumps(text)}, {number}}}"
            for kind, text, number, size in compiled.nodes
        )
        arrays.append(f"constexpr Node k{operator.stem}[] = {{{', '.join(nodes)}}};")
        masks = (
            sum(1 << i for i, each in enumerate(operator.parameters) if each.name in names)
            for names in (program.lists, program.resizes, compiled.seeds)
        )
        entries.append(
            f'    {{"{operator.name}", k{operator.stem}, {len(compiled.variables)}, '
            f"{json.dumps(operator.moves)}, {', '.join(map(str, masks))}}},"
        )
    return [
        *arrays,
        f"constexpr std::array<Program, {len(entries)}> kPrograms{{{{",
        *entries,
        "}};",
        "std::span<const Program> all_programs() { return kPrograms; }",
    ]
