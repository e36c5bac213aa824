"""`hostnpu run`: runs a script, and reports what would go wrong on a card."""

import argparse
import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

from hostnpu._sdk import SdkError
from hostnpu.cli import info
from hostnpu.report import page, text
from hostnpu.report.model import FORMAT_VERSION, Report, Run, findings_of
from hostnpu.report.supervisor import supervise

FINDINGS_STATUS = 3


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="run a script, and report what would go wrong on a card",
        usage="hostnpu run [options] (script.py | -m module) [args ...]",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--chip",
        action="extend",
        type=_items,
        help="a soc or a family; repeat it, or separate with commas, to compare several",
    )
    add("--strict", action="store_true", help="fail as the card would")
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")
    add("--html", type=Path, metavar="FILE", help="write the report as one HTML page")
    add(
        "--fail-on-findings",
        dest="fail_on",
        action="store_const",
        const=text.KINDS,
        default=(),
        help=f"exit with status {FINDINGS_STATUS} if the script succeeds but has findings",
    )
    add("--fail-on", type=_items, metavar="KINDS", help="the same for these kinds: race,chip")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("script", nargs=argparse.REMAINDER, help="the script and its arguments")
    parser.set_defaults(run=functools.partial(run, parser))


def run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    try:
        command = _command(arguments)
        fatal_kinds = _kinds(arguments.fail_on)
        if arguments.strict:
            os.environ["HOSTNPU_STRICT"] = "1"
        planned = [_plan(chip) for chip in arguments.chip or [None]]
        json_path, html_path = map(_writable, (arguments.json, arguments.html))
    except (ValueError, OSError, SdkError) as error:
        parser.exit(2, f"hostnpu run: {error}\n")

    report = Report(version=FORMAT_VERSION, command=command, runs=[])
    for current in planned:
        settings = {"HOSTNPU": "1", "HOSTNPU_CHIP": current["chip"]}
        current["status"], current["processes"], stopped = supervise(command, settings)
        report["runs"].append(current)
        if stopped:
            break

    print(f"\n{text.summary(report)}", file=sys.stderr)
    if json_path:
        json_path.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    if html_path:
        html_path.write_text(page.render(report), encoding="utf-8")
    found = any(f["kind"] in fatal_kinds for done in report["runs"] for f in findings_of(done))
    failures = [done["status"] for done in report["runs"] if done["status"]]
    return failures[0] if failures else FINDINGS_STATUS if found else 0


def _items(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()] or [value]


def _kinds(names: list[str]) -> set[str]:
    kinds = {name.lower() for name in names}
    if unknown := kinds.difference(text.KINDS):
        raise ValueError(f"--fail-on has {min(unknown)!r}, but accepts {', '.join(text.KINDS)}")
    return kinds


def _command(arguments: argparse.Namespace) -> list[str]:
    rest: list[str] = arguments.script
    if arguments.module:
        return ["-m", *arguments.module, *rest]
    rest = rest[1:] if rest[:1] == ["--"] else rest
    if not rest:
        raise ValueError("name a script, or a module after -m")
    if not Path(rest[0]).exists():
        raise ValueError(f"there is no script {rest[0]!r}")
    return rest


def _plan(chip: str | None) -> Run:
    """Has the runtime check the chip and every other setting."""
    if chip is not None:
        if not chip.strip(", "):
            raise ValueError("--chip is empty; name a soc or a family, such as 310P")
        os.environ["HOSTNPU_CHIP"] = chip
    facts = info.read()
    return Run(
        chip=facts.soc.decode(),
        strict=facts.strict,
        capacity=facts.memory,
        card_capacity=facts.card_memory,
        status=0,
        processes=[],
    )


def _writable(path: Path | None) -> Path | None:
    """Under torchrun, each rank gets a file of its own: report.rank0.html."""
    if path is None:
        return None
    path = path.expanduser()
    if os.environ.get("RANK", "").isdecimal() and os.environ.get("WORLD_SIZE", "1") != "1":
        path = path.with_name(f"{path.stem}.rank{os.environ['RANK']}{path.suffix}")
    existed = path.exists()
    try:
        path.open("a").close()
    except OSError as error:
        raise OSError(f"cannot write the report {str(path)!r}: {error.strerror}") from None
    if not existed:
        path.unlink()
    return path
