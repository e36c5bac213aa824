"""`hostnpu run`: runs a script, and reports what would go wrong on a card."""

import argparse
import functools
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hostnpu import _settings, vendor
from hostnpu._sdk import SdkError
from hostnpu.dry import launcher
from hostnpu.report import VALUES_VARIABLE, files, gate, rank, records, text
from hostnpu.report.baseline import Baseline
from hostnpu.report.model import (
    FORMAT_VERSION,
    Record,
    Report,
    Run,
    Settings,
    all_findings,
    checked_kinds,
    describe_settings,
    fits_of,
    new_ones,
)
from hostnpu.report.native import is_native
from hostnpu.report.parting import first_parting
from hostnpu.report.supervisor import Supervisor
from hostnpu_standin import EXTRAS, extras

FINDINGS_STATUS = 3
DOES_NOT_FIT_STATUS = 4
DEFAULT_TOLERANCE = 1e-3


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="run a script, and report what would go wrong on a card",
        usage="hostnpu run [options] (script.py | -m module | -- program) [args ...]",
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
    add(
        "--numerics",
        action="extend",
        type=_items,
        help="exact, or card to narrow and saturate as the chip does; exact,card compares the two",
    )
    add(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE,
        help="by how much of their size two results may differ in that (default: %(default)s)",
    )
    add("--dry", action="store_true", help="skip large computations, and say whether the job fits")
    add("--ranks", type=int, metavar="N", help="with --dry: play one rank of a job of this size")
    add("--rank", type=int, metavar="R", help="the rank to play (default: 0)")
    add("--vendor", action="store_true", help="run the vendor's own torch_npu, if installed")
    add(
        "--extras",
        action="append",
        metavar="NAMES",
        help="stand-ins for other packages of the vendor's: triton, vllm",
    )
    add(
        "--excuse",
        action="append",
        metavar="KIND[:TEXT]",
        help="list these findings, but never warn of them or fail for them",
    )
    add("--json", type=Path, metavar="FILE", help="write the report as JSON")
    add("--html", type=Path, metavar="FILE", help="write the report as one HTML page")
    add("--sarif", type=Path, metavar="FILE", help="write the findings as SARIF, for a code host")
    add("--baseline", type=Path, metavar="FILE", help="fail for no finding that this file has")
    add("--update-baseline", action="store_true", help="write this run's findings to the baseline")
    add(
        "--fail-on-findings",
        action="store_true",
        help=f"exit with status {FINDINGS_STATUS} if the script succeeds but has findings, "
        "other than slow or assumed ones",
    )
    add(
        "--fail-on",
        action="extend",
        type=_items,
        metavar="KINDS",
        help="the same for these kinds: race,chip",
    )
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("script", nargs=argparse.REMAINDER, help="the script and its arguments")
    parser.set_defaults(run=functools.partial(run, parser))


def run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    try:
        command = _command(arguments)
        lone_rank = _dry_run(arguments, command)
        fatal_kinds, baseline = _gate(arguments)
        numerics = _numerics(arguments)
        if is_native(command[0]):
            _check_native(command[0], numerics)
        planned = _plan(arguments.chip or [], arguments.strict)
        if fatal_kinds and not planned[0]["check"]:
            raise ValueError("cannot fail on findings, because HOSTNPU_CHECK=0 records none")
        outputs = files.planned(arguments, command, baseline)
        if arguments.vendor:
            vendor.switch_on()
        if listed := ",".join(arguments.extras or ()) or os.environ.get(EXTRAS):
            extras.switch_on("--extras" if arguments.extras else EXTRAS, listed)
    except (ValueError, SdkError) as error:
        parser.exit(2, f"hostnpu run: {error}\n")

    report = Report(version=FORMAT_VERSION, command=command, runs=[])
    doubts: list[str] = []
    with Supervisor() as supervisor:
        for asked in planned:
            settings = {"HOSTNPU": "0" if arguments.vendor else "1", "HOSTNPU_CHIP": asked["chip"]}
            settings |= lone_rank
            runs = _run_each(supervisor, command, settings, asked, numerics, arguments.tolerance)
            for done in runs:
                done["dry"] = _settings.is_dry() or any(
                    "fits" in each for each in done["processes"]
                )
                done["ranks"] = arguments.ranks
            report["runs"] += runs
            for record in (record for done in runs for record in done["processes"]):
                doubts += records.departures(asked, record["settings"], bool(arguments.chip))
                doubts += records.blind_spots(record) if fatal_kinds else ()
            if supervisor.was_stopped():
                break
        if baseline:
            baseline.mark(all_findings(report))
        problems = [files.save(path, render(report)) for path, render in outputs.items()]
        if baseline and baseline.updates:
            problems.append(_update(baseline, report, supervisor.was_stopped()))
        # In one write, since the ranks of a job share the stream.
        sys.stderr.write(f"\n{text.summary(report)}\n{''.join(problems)}")

    if failures := [done["status"] for done in report["runs"] if done["status"]]:
        return failures[0]
    if any(problems):
        return 2
    if not all(fit["fits"] for done in report["runs"] for fit in fits_of(done)):
        return DOES_NOT_FIT_STATUS
    found = {finding["kind"] for finding in new_ones(all_findings(report))}
    if fatal := sorted(found & fatal_kinds):
        sys.stderr.write(f"hostnpu run: failing for findings of kind {', '.join(fatal)}\n")
    is_gate = bool(fatal_kinds or arguments.strict)
    for doubt in dict.fromkeys(doubts):
        sys.stderr.write(f"hostnpu run: {'failing because ' if is_gate else ''}{doubt}\n")
    return FINDINGS_STATUS if fatal or (is_gate and doubts) else 0


def _dry_run(arguments: argparse.Namespace, command: list[str]) -> dict[str, str]:
    native = "a native program" if is_native(command[0]) else None
    other = "--vendor" if arguments.vendor else native
    variables = launcher.switch_on(arguments.dry, arguments.ranks, arguments.rank, "--", other)
    if _settings.is_dry() and len(set(arguments.numerics or ())) > 1:
        raise ValueError("a dry run has no values to compare; choose one kind of numerics")
    return variables


def _gate(arguments: argparse.Namespace) -> gate.Gate:
    if arguments.update_baseline and rank() is not None:
        raise ValueError(
            "one rank has only its own findings. To update the baseline, start the job with "
            "hostnpu run --update-baseline -m torch.distributed.run ..."
        )
    return gate.set_up(
        Path.cwd(),
        fail_on=checked_kinds("--fail-on", arguments.fail_on or ()),
        fail_on_findings=arguments.fail_on_findings,
        excuses=arguments.excuse or [],
        baseline=arguments.baseline,
        update_baseline=arguments.update_baseline,
    )


def _update(baseline: Baseline, report: Report, stopped: bool) -> str:
    """Gives the message for a failure. A run that ended early would drop true entries."""
    if stopped or any(done["status"] for done in report["runs"]):
        return "hostnpu run: the baseline stays as it was, because the program did not succeed\n"
    return files.save(baseline.path, baseline.render(all_findings(report)))


def _check_native(program: str, numerics: list[str]) -> None:
    if not os.access(program, os.X_OK):
        raise ValueError(f"the program {program!r} may not be executed")
    if len(numerics) > 1:
        raise ValueError("a native program runs with one kind of numerics; choose exact or card")


def _numerics(arguments: argparse.Namespace) -> list[str]:
    names = [_settings.checked_numerics("--numerics", name) for name in arguments.numerics or ()]
    if not arguments.tolerance >= 0:
        raise ValueError(f"--tolerance is {arguments.tolerance}; it must be 0 or more")
    if len(set(names)) > 1 and rank() is not None:
        raise ValueError(
            "one rank of a job can run only once. To compare numerics, start the job with "
            "hostnpu run --numerics exact,card -m torch.distributed.run ..."
        )
    if names:
        os.environ["HOSTNPU_NUMERICS"] = names[0]
    return list(dict.fromkeys(names)) or [_settings.numerics()]


def _run_each(
    supervisor: Supervisor,
    command: list[str],
    settings: dict[str, str],
    asked: Settings,
    numerics: list[str],
    tolerance: float,
) -> list[Run]:
    """Runs the command with each of the numerics. If there are two, it compares their values."""
    runs = []
    with tempfile.TemporaryDirectory(prefix="hostnpu-", ignore_cleanup_errors=True) as parent:
        folders = [Path(parent, name) for name in numerics]
        for name, folder in zip(numerics, folders, strict=True):
            folder.mkdir()
            own = {"HOSTNPU_NUMERICS": name, VALUES_VARIABLE: str(folder) * (len(numerics) > 1)}
            runs.append(_finished_run(asked, name, *supervisor.run(command, settings | own)))
            if supervisor.was_stopped():
                return runs
        if len(runs) > 1:
            runs[1]["parting"] = first_parting(folders[0], folders[1], tolerance)
    return runs


def _items(value: str) -> list[str]:
    """A value with no item stays as it is, to be refused."""
    return value.replace(",", " ").split() or [value]


def _command(arguments: argparse.Namespace) -> list[str]:
    rest: list[str] = arguments.script
    if arguments.module:
        return ["-m", *arguments.module, *rest]
    rest = rest[1:] if rest[:1] == ["--"] else rest
    if not rest:
        raise ValueError("name a script, or a module after -m")
    if not os.path.exists(rest[0]):
        raise ValueError(f"there is no script {rest[0]!r}. Give the path of a script or a program")
    script = f"./{rest[0]}" if rest[0].startswith("-") else rest[0]  # Or Python sees an option.
    return [script, *rest[1:]]


def _plan(chips: list[str], strict: bool) -> list[Settings]:
    """Has the runtime check each chip, and every other setting."""
    if len(chips) > 1 and rank() is not None:
        # Ranks that start a second time would find the first run's addresses in the job's store.
        raise ValueError(
            "one rank of a job can run on only one chip. To compare several, start the job with "
            f"hostnpu run --chip {','.join(chips)} -m torch.distributed.run ..."
        )
    if strict:
        os.environ["HOSTNPU_STRICT"] = "1"
    planned = []
    for chip in chips:
        _settings.family_of(chip)
        os.environ["HOSTNPU_CHIP"] = chip
        planned.append(describe_settings())
    return planned or [describe_settings()]


def _finished_run(asked: Settings, numerics: str, status: int, processes: list[Record]) -> Run:
    had = processes[0]["settings"] if processes else asked
    return Run(
        chip=had["chip"],
        strict=had["strict"],
        capacity=had["capacity"],
        card_capacity=had["card_capacity"],
        numerics=numerics,
        status=status,
        processes=processes,
    )
