"""What a report holds. `--json` writes exactly this."""

import linecache
from collections.abc import Iterable
from typing import TypedDict

import hostnpu
from hostnpu import _settings
from hostnpu._findings import KINDS as KINDS
from hostnpu._findings import checked_kinds as checked_kinds

FORMAT_VERSION = 1
MEMORY_SAMPLES = 1000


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


class Settings(TypedDict):
    """Those that a process really had. A program can change them before it uses a device."""

    chip: str
    strict: bool
    check: bool
    capacity: int
    card_capacity: int


class _NewerFields(TypedDict, total=False):
    """Reports that are already stored may lack these."""

    settings: Settings


class Record(_NewerFields):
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


class Parting(TypedDict):
    """Where a run's values first differ from those of the run before it, beyond a tolerance."""

    reason: str
    file: str | None
    line: int | None
    source: str


class _NewerRunFields(TypedDict, total=False):
    numerics: str
    parting: Parting | None
    """Only in a run that was compared."""


class Run(_NewerRunFields):
    """The command on one chip. The settings are those of its first process, if it has any."""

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


def describe_settings() -> Settings:
    settings = _settings.read()
    return Settings(
        chip=settings.soc.decode(),
        strict=settings.strict,
        check=settings.check,
        capacity=settings.memory,
        card_capacity=settings.card_memory,
    )


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: KINDS.index(finding["kind"]))


def describe(finding: hostnpu.Finding) -> Finding:
    return Finding(
        kind=finding.kind,
        message=finding.message,
        file=finding.file,
        line=finding.line,
        source=linecache.getline(finding.file or "", finding.line or 0).strip(),
        count=finding.count,
    )
