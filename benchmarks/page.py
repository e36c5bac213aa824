"""Writes the figures and the chart of docs/benchmarks.md from the JSON file of a run."""

import argparse
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from benchmarks.formats import VERDICTS, duration, target
from tools.operator_docs import table

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
Record = dict[str, Any]


def cases_table(records: Iterable[Record]) -> str:
    rows = (
        [
            record["name"],
            duration(record["seconds"]),
            duration(record["baseline_seconds"]),
            f"{record['ratio']:.2f}",
            f"{target(record['target'], record['max_extra_seconds'])} {VERDICTS[record['met']]}",
        ]
        for record in records
    )
    return table(["Case", "hostnpu", "Baseline", "Ratio", "Target"], rows)


def operators_table(records: Iterable[Record]) -> str:
    """One row for each operator, with its dtypes side by side."""
    ratios: dict[str, dict[str, str]] = defaultdict(dict)
    for record in records:
        name, dtype = record["name"].split()
        ratios[name][dtype] = f"{record['ratio']:.2f}"
    rows = (
        [
            name,
            own.pop("float32", ""),
            own.pop("bfloat16", ""),
            ", ".join(f"{ratio} in {dtype}" for dtype, ratio in own.items()),
        ]
        for name, own in sorted(ratios.items())
    )
    return table(["Operator", "float32", "bfloat16", "Other"], rows)


def chart(records: Sequence[Record]) -> str:
    """Bars from 1 on a logarithmic axis, so that slower and faster look alike."""
    line, width, origin, octave = 22, 760, 420, 80
    height = line * (len(records) + 3)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="{line}" font-weight="bold">Speed as a multiple of CPU PyTorch\'s</text>',
    ]
    for power in range(-1, 5):
        x = origin + power * octave
        parts += [
            f'<path d="M{x} {line + 8}V{height - line}" stroke="{"#ddd" if power else "#333"}"/>',
            f'<text x="{x}" y="{height - 6}" text-anchor="middle">{2**power:g}</text>',
        ]
    for index, record in enumerate(records):
        y, length = line * (index + 2), round(octave * math.log2(record["ratio"]))
        colour = "#2b6cb0" if length >= 0 else "#dd6b20"
        parts += [
            f'<text x="10" y="{y + 4}">{escape(record["name"])}</text>',
            f'<path d="M{origin} {y}h{length}" stroke="{colour}" stroke-width="14"/>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("results", type=Path)
    suites: dict[str, list[Record]] = defaultdict(list)
    for record in json.loads(parser.parse_args().results.read_text())["cases"]:
        suite, _, name = record["name"].partition("/")
        suites[suite].append(record | {"name": name})

    def refresh(part: re.Match[str]) -> str:
        write = operators_table if part[1] == "operators" else cases_table
        if part[1] not in suites:
            return part[0]
        return f"<!-- {part[1]} -->\n{write(suites[part[1]])}\n<!-- end -->"

    PAGE.write_text(re.sub(r"<!-- (\w+) -->.*?<!-- end -->", refresh, PAGE.read_text(), flags=re.S))
    if not {"models", "basics"} <= suites.keys():
        return
    like_for_like = [
        record
        for record in suites["models"] + suites["basics"]
        if "against" not in record["name"] and "float16" not in record["name"].split()
    ]
    PAGE.with_suffix(".svg").write_text(chart(like_for_like))


if __name__ == "__main__":
    main()
