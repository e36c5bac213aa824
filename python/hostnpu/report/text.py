"""The summary that ends a run, and the wording that the page shares with it."""

import shlex
import signal
from collections import Counter
from collections.abc import Iterator, Sequence

from hostnpu._text import columns, printable, size
from hostnpu.report.model import KINDS, Finding, Record, Report, Run, findings_of, gravest_first

SHOWN_FINDINGS = 20


def outcome(run: Run) -> str:
    status = run["status"]
    if status - 128 in signal.valid_signals():
        return f"ended by signal {status - 128} ({signal.strsignal(status - 128)})"
    return f"exit status {status}"


def place(finding: Finding) -> str:
    return f"{finding['file']}:{finding['line']}" if finding["file"] else "(no source line)"


def kind_and_count(finding: Finding) -> str:
    return finding["kind"] + (f" ({finding['count']:,} times)" if finding["count"] > 1 else "")


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding["kind"] for finding in findings)
    return ", ".join(f"{counts[kind]} {kind}" for kind in KINDS if counts[kind]) or "none"


def title(run: Run) -> str:
    modes = ["strict"] * run["strict"] + ["card numerics"] * (run.get("numerics") == "card")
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
        return f"rank {record['rank']}"
    return f"process {record['pid']}" if len(run["processes"]) > 1 else None


def facts(run: Run, record: Record) -> list[str]:
    launches = record["launches"]
    lines = [f"launches: {launches['aclnn']:,} aclnn, {launches['host']:,} host"]
    capacity = size(run["capacity"])
    if run["capacity"] != run["card_capacity"]:
        capacity += f" here ({size(run['card_capacity'])} on the card)"
    lines += [
        f"peak memory on npu:{use['device']}: {size(use['peak_allocated'])} allocated, "
        f"{size(use['peak_reserved'])} reserved, of {capacity}"
        for use in record["memory"]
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
        grave = any(finding["kind"] in ("race", "chip") for finding in findings_of(run))
        works = "no" if run["status"] else "see findings" if grave else "yes"
        memory = f"{size(max(peaks, default=0))} of {size(run['card_capacity'])}"
        rows.append((title(run), works, outcome(run), tally(findings_of(run)), memory))
    return rows


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    """The gravest few, grouped by source line."""
    by_place: dict[str, list[Finding]] = {}
    for finding in gravest_first(findings)[:SHOWN_FINDINGS]:
        by_place.setdefault(place(finding), []).append(finding)
    for where, here in by_place.items():
        yield f"{where}: {here[0]['source']}".removesuffix(": ")
        yield from (f"  {kind_and_count(finding)}: {finding['message']}" for finding in here)
    if len(findings) > SHOWN_FINDINGS:
        yield f"... and {len(findings) - SHOWN_FINDINGS:,} more"


def _lines(report: Report) -> Iterator[str]:
    for run in report["runs"]:
        yield f"hostnpu: {shlex.join(report['command'])} on {title(run)}: {outcome(run)}"
        if not run["processes"]:
            yield "  no device was used"
        for record in run["processes"]:
            if name := process_name(run, record):
                yield f" {name}:"
            yield f"  findings: {tally(record['findings'])}"
            yield from (f"    {line}" for line in finding_lines(record["findings"]))
            yield from (f"  {line}" for line in facts(run, record))
        yield from (f"  {line}" for line in parting(run))
    if len(report["runs"]) > 1:
        yield ""
        yield from columns(comparison(report["runs"]))


def summary(report: Report) -> str:
    return "\n".join(map(printable, _lines(report)))
