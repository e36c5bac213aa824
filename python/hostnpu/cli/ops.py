"""`hostnpu ops`: the operators, by chip and dtype."""

import argparse
import dataclasses
import json
import textwrap
from collections.abc import Iterator
from typing import Any

from hostnpu import _sdk, _settings, support_table
from hostnpu._text import columns
from hostnpu.support_table import Operator

# PyTorch's names and the usual short ones, where they are not the C API's in lower case.
_DTYPE_ALIASES = {
    "BFLOAT16": "BF16",
    "FLOAT32": "FLOAT",
    "FLOAT64": "DOUBLE",
    "FP16": "FLOAT16",
    "FP32": "FLOAT",
    "FP64": "DOUBLE",
    "HALF": "FLOAT16",
    "INT": "INT32",
    "LONG": "INT64",
}

_NO_MATCH = (
    "No native operator matches. The names are aclnn's, as in Convolution; "
    "PyTorch's other operators run on the host route. --all lists the other aclnn operators too."
)
_OTHER_ROUTES = {"host": "On the host route", "none": "Not implemented"}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("ops", help="list the native operators, by chip and dtype")
    parser.add_argument("name", nargs="*", help="only operators with this in their name")
    parser.add_argument("--chip", type=_family, help="only this chip: a family or a soc string")
    parser.add_argument("--dtype", type=_dtype, help="only operators that take this dtype")
    parser.add_argument("--all", action="store_true", help="also those without a native kernel")
    parser.add_argument("--json", action="store_true", help="print JSON, with every parameter")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    chips = [arguments.chip] if arguments.chip else support_table.chips()
    parts = [_bare(name) for name in arguments.name] or [""]
    chosen = []
    for operator in support_table.operators():
        having = [chip for chip in chips if _takes(operator, chip, arguments.dtype)]
        wanted = operator.implemented or arguments.all
        if wanted and having and any(part in operator.name.lower() for part in parts):
            chosen.append(_on_chips(operator, having))
    if arguments.json:
        print(json.dumps([_as_json(operator) for operator in chosen], indent=2))
    else:
        print("\n".join(_listing(chosen)) if chosen else _NO_MATCH)


def _bare(name: str) -> str:
    """Lets `torch_npu.npu_rms_norm` find aclnnRmsNorm."""
    return name.lower().rpartition(".")[2].removeprefix("npu_").replace("_", "")


def _takes(operator: Operator, chip: str, dtype: str | None) -> bool:
    if dtype is None:
        return chip in operator.chips
    return any(dtype in each.dtypes.get(chip, ()) for each in operator.parameters if each.ranks)


def _on_chips(operator: Operator, chips: list[str]) -> Operator:
    parameters = tuple(
        dataclasses.replace(each, dtypes={c: each.dtypes[c] for c in chips if c in each.dtypes})
        for each in operator.parameters
    )
    return dataclasses.replace(operator, chips=tuple(chips), parameters=parameters)


def _as_json(operator: Operator) -> dict[str, Any]:
    return {
        **dataclasses.asdict(operator),
        "dtypes": {chip: operator.dtypes(chip) for chip in operator.chips},
        "other_dtypes": operator.other_dtypes,
        "route": operator.route,
    }


def _listing(operators: list[Operator]) -> Iterator[str]:
    for route, heading in _OTHER_ROUTES.items():
        if names := [operator.name for operator in operators if operator.route == route]:
            yield textwrap.fill(f"{heading}: {', '.join(names)}", 100) + "\n"
    if native := [operator for operator in operators if operator.implemented]:
        yield from _table(native)


def _table(operators: list[Operator]) -> Iterator[str]:
    rows = [("Operator", "Other dtypes", "Chips", "Native dtypes")]
    for operator in operators:
        heading = (operator.name, operator.other_dtypes)
        sets = support_table.by_chips((chip, operator.dtypes(chip)) for chip in operator.chips)
        for chips, dtypes in sets.items():
            rows.append((*heading, chips, support_table.abbreviate(dtypes)))
            heading = ("", "")
    yield from columns(rows)
    yield ""
    for group, members in support_table.GROUPS.items():
        yield f"{group} = {', '.join(members)}"
    yield ""
    yield from textwrap.wrap(support_table.HOST_ROUTE_NOTE, 100)


def _family(text: str) -> str:
    try:
        return _settings.family_of(text)
    except _sdk.SdkError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _dtype(text: str) -> str:
    name = text.strip().upper().removeprefix("TORCH.").removeprefix("ACL_").removeprefix("DT_")
    name = _DTYPE_ALIASES.get(name, name)
    if name not in _sdk.DTYPE_NAMES.values():
        accepted = ", ".join(_sdk.DTYPE_NAMES.values())
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {accepted}")
    return name
