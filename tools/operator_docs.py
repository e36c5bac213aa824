"""Refreshes what the manual takes from the support table and the stand-in.

A page marks each such part with `<!-- KIND ARGUMENTS -->` before it and `<!-- end -->` after it.
"""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from hostnpu import support_table
from hostnpu.support_table import Operator, abbreviate, by_chips
from tools import torch_npu_names

_DOCS = Path(__file__).parents[1] / "docs"
PAGES = [
    _DOCS / "inference.md",
    _DOCS / "torch-npu-names.md",
    *sorted(_DOCS.glob("operators/*.md")),
]
_PART = re.compile(r"(<!-- (\w+)(.*) -->\n)[\s\S]*?(<!-- end -->)")


def table(heading: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    cells = ([cell.replace("|", r"\|").replace("*", r"\*") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def named(names: Sequence[str]) -> list[Operator]:
    operators = {operator.name: operator for operator in support_table.operators()}
    return [operators[name] for name in names]


def signatures(*names: str) -> str:
    operators = named(names)
    lines = list(dict.fromkeys(f'#include "{operator.header}"' for operator in operators))
    for operator in operators:
        status = "acldvppStatus" if operator.name.startswith("acldvpp") else "aclnnStatus"
        lines += [
            f"\n{status} {operator.name}GetWorkspaceSize(",
            f"    {', '.join(f'{each.type} {each.name}' for each in operator.parameters)},",
            "    uint64_t* workspaceSize, aclOpExecutor** executor);",
            f"{status} {operator.name}(",
            "    void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,"
            " aclrtStream stream);",
        ]
    return "\n".join(["```c", *lines, "```"])


def dtypes(*names: str) -> str:
    rows = []
    for operator in named(names):
        sharing: dict[tuple[str, ...], list[str]] = {}
        for each in operator.parameters:
            if each.dtypes:
                cells = (abbreviate(each.dtypes.get(chip, ())) for chip in support_table.chips())
                sharing.setdefault(tuple(cells), []).append(f"`{each.name}`")
        for row, parameters in sharing.items():
            label = f"{operator.name}: {', '.join(parameters)}"
            rows.append([label, *(cell or "absent" for cell in row)])
    return table(["Operands", *support_table.chips()], rows)


def layouts(*names: str) -> str:
    rows = []
    for operator in named(names):
        for each in operator.parameters:
            if each.ranks:
                ranks = " to ".join(map(str, dict.fromkeys(each.ranks)))
                contiguous = f"in {abbreviate(each.contiguous)}" if each.contiguous else "no"
                rows.append(
                    [f"{operator.name}: `{each.name}`", ranks, operator.formats, contiguous]
                )
    return table(["Tensor", "Rank", "Format", "Must be contiguous"], rows)


def cast_paths() -> str:
    return table(["From", "To"], (map(abbreviate, path) for path in support_table.cast_paths()))


def exact_ranges() -> str:
    rows = []
    for each in support_table.exact_ranges():
        upper = "up" if math.isinf(each.highest) else f"to {each.highest:.0f}"
        names = map(", ".join, (each.chips, each.sources, each.targets))
        rows.append([*names, f"{each.lowest:.0f} {upper}"])
    return table(["Chips", "From", "To", "Exact from"], rows)


def groups() -> str:
    rows = ([group, ", ".join(members)] for group, members in support_table.GROUPS.items())
    return (
        table(["Name", "Dtypes"], rows) + "\n\n" + textwrap.fill(support_table.HOST_ROUTE_NOTE, 100)
    )


def _overview_row(operator: Operator) -> list[str]:
    sets = by_chips((chip, operator.dtypes(chip)) for chip in support_table.chips())
    cells = (f"{chips}: {abbreviate(each) or 'absent'}" for chips, each in sets.items())
    sources = f" Evidence: {'; '.join(operator.sources)}." if operator.sources else ""
    assumed = f" Assumed: {operator.assumed}." if operator.assumed else ""
    name = f"`{operator.name}`<br>`{operator.header}`"
    return [name, operator.summary + assumed + sources, "<br>".join(cells), operator.other_dtypes]


def _by_topic(route: str) -> Iterator[tuple[str, list[Operator]]]:
    topics: dict[str, list[Operator]] = {}
    for operator in support_table.operators():
        if operator.route == route:
            topics.setdefault(operator.family, []).append(operator)
    return ((topic.replace("_", " ").capitalize(), rows) for topic, rows in sorted(topics.items()))


def overview() -> str:
    heading = ["Operator and header", "What it does", "Native dtypes", "Other dtypes"]
    return "\n\n".join(
        f"### {topic}\n\n{table(heading, map(_overview_row, rows))}"
        for topic, rows in _by_topic("aclnn")
    )


def _names(operators: Iterable[Operator]) -> str:
    return ", ".join(sorted(operator.name.removeprefix("aclnn") for operator in operators))


def host_route() -> str:
    return table(["Topic", "Operators"], ([topic, _names(x)] for topic, x in _by_topic("host")))


def host_route_assumptions() -> str:
    sharing: dict[str, list[Operator]] = {}
    for operator in support_table.operators():
        assumed = re.sub("^the header(,? and |, |$)", "", operator.assumed)
        if operator.route == "host" and assumed:
            sharing.setdefault(assumed, []).append(operator)
    return table(["Operators", "Assumed"], ([_names(x), text] for text, x in sharing.items()))


def unimplemented(kind: str) -> str:
    """`kind` is "exported" or "absent"."""
    missing = (each for _, operators in _by_topic("none") for each in operators)
    return textwrap.fill(_names(x for x in missing if x.exported == (kind == "exported")), 100)


def _grouped(names: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From pairs of a name and its group."""
    groups: dict[str, list[str]] = {}
    for name, group in names:
        groups.setdefault(group, []).append(f"`{name}`")
    return {group: ", ".join(members) for group, members in groups.items()}


def _reasons(heading: str, reasons: dict[str, str]) -> str:
    rows = ([names, why[0].upper() + why[1:]] for why, names in _grouped(reasons.items()).items())
    return table([heading, "Why"], rows)


def absent() -> str:
    from torch_npu._absent import REASONS

    return _reasons("Operators", REASONS)


def raising_names() -> str:
    """Without the operators, which `absent` lists."""
    reasons = {
        name.removeprefix("torch_npu.").replace(":", "."): why
        for name, why in torch_npu_names.raising().items()
        if not name.startswith("torch_npu:")
    }
    return _reasons("In `torch_npu`", reasons)


def absent_names() -> str:
    places = (name.partition(":") for name in torch_npu_names.absent())
    by_module = _grouped((name, f"`{module}`") for module, _, name in places)
    return table(["Module", "Names"], by_module.items())


_KINDS: list[Callable[..., str]] = [
    signatures,
    dtypes,
    layouts,
    cast_paths,
    exact_ranges,
    groups,
    overview,
    host_route,
    host_route_assumptions,
    unimplemented,
    absent,
    raising_names,
    absent_names,
]


def refreshed(page: str) -> str:
    writers = {kind.__name__: kind for kind in _KINDS}
    return _PART.sub(lambda m: f"{m[1]}{writers[m[2]](*m[3].split())}\n{m[4]}", page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text()))
