"""What a report holds. `--json` writes exactly this."""

import linecache
from collections.abc import Iterable
from typing import TypedDict

import hostnpu

FORMAT_VERSION = 1
KINDS = ("race", "chip", "precision", "fallback", "untested")
"""Of findings, gravest first."""


class Finding(TypedDict):
    kind: str
    message: str
    file: str | None
    line: int | None
    source: str
    count: int


class Operator(TypedDict):
    name: str
    route: str
    launches: int
    seconds: float


class Span(TypedDict):
    """Neighbouring launches on one stream, named after the longest."""

    start: float
    end: float
    name: str
    route: str
    launches: int


class Stream(TypedDict):
    device: int
    stream: int
    spans: list[Span]


class Memory(TypedDict):
    device: int
    peak_allocated: int
    peak_reserved: int
    history: list[tuple[float, int, int]]
    """Seconds, bytes allocated, bytes reserved."""


class Record(TypedDict):
    """One process. Times are seconds since it first used a device."""

    rank: int | None
    pid: int
    complete: bool
    """False if the process ended abruptly, and this is its last periodic record."""
    error: str | None
    """The type and first line of the exception that ended it."""
    seconds: float
    findings: list[Finding]
    dropped_findings: int
    launches: dict[str, int]
    operators: list[Operator]
    streams: list[Stream]
    memory: list[Memory]


class Run(TypedDict):
    """The command on one chip."""

    chip: str
    strict: bool
    capacity: int
    card_capacity: int
    status: int
    processes: list[Record]


class Report(TypedDict):
    version: int
    command: list[str]
    runs: list[Run]


def findings_of(run: Run) -> list[Finding]:
    return [finding for record in run["processes"] for finding in record["findings"]]


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: KINDS.index(finding["kind"]))


def checked_kinds(option: str, names: Iterable[str]) -> set[str]:
    """A misspelt kind must not let a job pass that was meant to fail."""
    kinds = {str(name).lower() for name in names}
    if unknown := kinds.difference(KINDS):
        raise ValueError(f"{option} has {min(unknown)!r}, but accepts {', '.join(KINDS)}")
    return kinds


def describe(finding: hostnpu.Finding) -> Finding:
    return Finding(
        kind=finding.kind,
        message=finding.message,
        file=finding.file,
        line=finding.line,
        source=linecache.getline(finding.file or "", finding.line or 0).strip(),
        count=finding.count,
    )
