"""The summary that ends a run, and the wording that the page shares with it."""

import shlex
import signal
from collections import Counter
from collections.abc import Iterator, Sequence

from hostnpu._text import columns, printable, size
from hostnpu.report import fit
from hostnpu.report.model import (
    KINDS,
    Finding,
    Line,
    Record,
    Report,
    Run,
    Wait,
    findings_of,
    fits_of,
    gravest_first,
    new_ones,
    sort_of,
)
from hostnpu.report.places import in_package

SHOWN_FINDINGS = 20
SHOWN_WAITS = 3


def outcome(run: Run) -> str:
    status = run["status"]
    if not status and (fits := fits_of(run)):
        return "it fits" if all(each["fits"] for each in fits) else "it does not fit"
    if status - 128 in signal.valid_signals():
        return f"ended by signal {status - 128} ({signal.strsignal(status - 128)})"
    return f"exit status {status}"


def place(line: Line) -> str:
    return f"{line['file']}:{line['line']}" if line["file"] else "(no source line)"


def via(library: Line) -> str:
    return f"via {in_package(place(library))}"


def total(waits: Sequence[Wait]) -> int:
    return sum(wait["count"] for wait in waits)


def kind_and_count(finding: Finding) -> str:
    return finding["kind"] + (f" ({finding['count']:,} times)" if finding["count"] > 1 else "")


def tally(findings: Sequence[Finding]) -> str:
    new = new_ones(findings)
    counts = Counter(finding["kind"] for finding in new)
    listed = ", ".join(f"{counts[kind]} {kind}" for kind in KINDS if counts[kind])
    if known := len(findings) - len(new):
        return f"{listed or 'none new'}, and {known:,} in the baseline"
    return listed or "none"


def title(run: Run) -> str:
    modes = ["strict"] * run["strict"] + ["card numerics"] * (run.get("numerics") == "card")
    modes += ["dry run"] * run.get("dry", False)
    return f"{run['chip']} ({', '.join(modes)})" if modes else run["chip"]


def parting(run: Run) -> list[str]:
    if "parting" not in run:
        return []
    if (found := run["parting"]) is None:
        return ["exact and card numerics agree within the tolerance, at every launch"]
    where = f"{found['file']}:{found['line']}: {found['source']}" if found["file"] else "no line"
    return [f"exact and card numerics first part at {where}", f"  {found['reason']}"]


def process_name(run: Run, record: Record) -> str | None:
    """None for the only process of a plain script."""
    if record["rank"] is not None:
        return f"rank {record['rank']}" + (f" of {run['ranks']}" if run.get("ranks") else "")
    return f"process {record['pid']}" if len(run["processes"]) > 1 else None


def facts(run: Run, record: Record) -> list[str]:
    launches = record["launches"]
    shared = sum(op["launches"] for op in record["operators"] if sort_of(op) == "collective")
    lines = [f"launches: {launches['aclnn']:,} aclnn, {launches['host'] - shared:,} host route"]
    if shared:
        lines[0] += f", {shared:,} collective"
    if "steps" in record and record["steps"]["count"]:
        lines.append(f"optimiser steps: {record['steps']['count']:,}")
    capacity = size(run["capacity"])
    if run["capacity"] != run["card_capacity"]:
        capacity += f" here ({size(run['card_capacity'])} on the card)"
    lines += [
        f"peak memory on npu:{use['device']}: {size(use['peak_allocated'])} allocated, "
        f"{size(use['peak_reserved'])} reserved, of {capacity}"
        for use in record["memory"]
        if "fits" not in record
    ]
    if had := record.get("settings"):
        if (had["chip"], had["strict"]) != (run["chip"], run["strict"]):
            lines.append(f"ran on {had['chip']}{' (strict)' if had['strict'] else ''}")
        if not had["check"]:
            lines.append("HOSTNPU_CHECK=0, so no findings were recorded")
    if record["dropped_findings"]:
        lines.append(f"{record['dropped_findings']:,} more findings were past the limit")
    if record["error"]:
        lines.append(f"ended with {record['error']}")
    if not record["complete"]:
        lines.append("the process ended abruptly, so its last moments are missing")
    return lines


def comparison(runs: Sequence[Run]) -> list[tuple[str, ...]]:
    """What works where: a heading row, then one for each chip."""
    rows: list[tuple[str, ...]] = [("chip", "works", "outcome", "findings", "peak memory")]
    for run in runs:
        peaks = [use["peak_reserved"] for record in run["processes"] for use in record["memory"]]
        grave = any(finding["kind"] in ("race", "chip") for finding in new_ones(findings_of(run)))
        fails = run["status"] or not all(each["fits"] for each in fits_of(run))
        works = "no" if fails else "see findings" if grave else "yes"
        memory = f"{size(max(peaks, default=0))} of {size(run['card_capacity'])}"
        rows.append((title(run), works, outcome(run), tally(findings_of(run)), memory))
    return rows


def _heading(item: Finding | Wait) -> str:
    library = item.get("library")
    own = f"{place(item)}: {item['source']}".removesuffix(": ")
    return f"{own}  ({via(library)})" if library else own


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    """The gravest few that are new, grouped by source line."""
    new = gravest_first(new_ones(findings))
    by_place: dict[str, list[Finding]] = {}
    for finding in new[:SHOWN_FINDINGS]:
        by_place.setdefault(_heading(finding), []).append(finding)
    for heading, here in by_place.items():
        yield heading
        yield from (f"  {kind_and_count(finding)}: {finding['message']}" for finding in here)
    if len(new) > SHOWN_FINDINGS:
        yield f"... and {len(new) - SHOWN_FINDINGS:,} more"


def _wait_lines(record: Record) -> Iterator[str]:
    """A line that waits once is not worth a reader's time."""
    if waits := record.get("waits"):
        yield f"the host's waits: {total(waits):,}"
        repeated = [wait for wait in waits[:SHOWN_WAITS] if wait["count"] > 1]
        yield from (f"  {wait['count']:,} at {_heading(wait)}" for wait in repeated)


def _lines(report: Report) -> Iterator[str]:
    for run in report["runs"]:
        yield f"hostnpu: {shlex.join(report['command'])} on {title(run)}: {outcome(run)}"
        if not run["processes"]:
            yield "  no device was used"
        for record in run["processes"]:
            if name := process_name(run, record):
                yield f" {name}:"
            yield from (f"  {line}" for line in fit.lines(run, record))
            yield f"  findings: {tally(record['findings'])}"
            yield from (f"    {line}" for line in finding_lines(record["findings"]))
            yield from (f"  {line}" for line in [*facts(run, record), *_wait_lines(record)])
        if run.get("dry"):
            yield f"  This was a dry run. {fit.CAVEAT}"
        yield from (f"  {line}" for line in parting(run))
    if len(report["runs"]) > 1:
        yield ""
        yield from columns(comparison(report["runs"]))


def summary(report: Report) -> str:
    return "\n".join(map(printable, _lines(report)))
