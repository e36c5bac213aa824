"""What a report holds. `--json` writes exactly this."""

import linecache
from collections.abc import Iterable
from typing import TypedDict, cast

import hostnpu
from hostnpu import _settings
from hostnpu._findings import KINDS as KINDS
from hostnpu._findings import checked_kinds as checked_kinds

FORMAT_VERSION = 1
MEMORY_SAMPLES = 1000


class Line(TypedDict):
    file: str | None
    line: int | None
    source: str


class _Called(Line, total=False):
    library: Line | None
    """The innermost line of an installed package that this line had called."""


class _NewerFindingFields(_Called, total=False):
    known: bool
    """Whether the baseline has it. Only if there is a baseline."""


class Finding(_NewerFindingFields):
    kind: str
    message: str
    count: int


class Wait(_Called):
    """The host's waits for a stream, an event or a device, at one line."""

    count: int


class Steps(TypedDict):
    """Those of all optimisers."""

    count: int
    every: int
    times: list[float]
    """When step `every` ended, step 2 * `every`, and so on."""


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


class Origin(_Called):
    """Where memory was allocated."""

    node: str
    """The autograd node that was running, or nothing."""


class Tensors(Origin):
    """Blocks of one size and use, from one place."""

    use: str
    count: int
    bytes: int
    """Of each."""


class Fit(TypedDict):
    """The answer of a dry run, for one device."""

    device: int
    fits: bool
    offered: int
    needed: int
    """The most that was reserved at any time."""
    allocated: int
    """This and the rest are of the peak: the moment with the most allocated."""
    reserved: int
    origin: Origin
    uses: dict[str, int]
    largest: list[Tensors]


class Traffic(TypedDict):
    name: str
    calls: int
    bytes: int
    largest: int


class _NewerFields(TypedDict, total=False):
    """Reports that are already stored may lack these."""

    settings: Settings
    waits: list[Wait]
    steps: Steps
    fits: list[Fit]
    """This and the next are only in a dry run."""
    collectives: list[Traffic]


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


class Parting(Line):
    """Where a run's values first differ from those of the run before it, beyond a tolerance."""

    reason: str


class _NewerRunFields(TypedDict, total=False):
    dry: bool
    ranks: int | None
    """The size of the job, if one process played one of its ranks."""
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


def fits_of(run: Run) -> list[Fit]:
    return [fit for record in run["processes"] for fit in record.get("fits", ())]


def is_dry(report: Report) -> bool:
    return any(run.get("dry") for run in report["runs"])


def all_findings(report: Report) -> list[Finding]:
    return [finding for run in report["runs"] for finding in findings_of(run)]


def describe_settings() -> Settings:
    settings = _settings.read()
    return Settings(
        chip=settings.soc.decode(),
        strict=settings.strict,
        check=settings.check,
        capacity=settings.memory,
        card_capacity=settings.card_memory,
    )


def new_ones(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if not finding.get("known")]


def by_gravity(finding: Finding) -> int:
    return KINDS.index(finding["kind"])


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=by_gravity)


def sort_of(launch: Operator | Span) -> str:
    """For a reader. The route of a collective is "host", though a card runs it on the device."""
    if launch["name"].startswith("hccl::"):
        return "collective"
    return "host route" if launch["route"] == "host" else launch["route"]


def line_at(file: str | None, line: int | None) -> Line:
    return Line(file=file, line=line, source=linecache.getline(file or "", line or 0).strip())


def _both_lines(item: hostnpu.Finding | hostnpu.Wait) -> dict[str, object]:
    library = line_at(item.library_file, item.library_line) if item.library_file else None
    return {**line_at(item.file, item.line), "library": library}


def describe(finding: hostnpu.Finding) -> Finding:
    own = {"kind": finding.kind, "message": finding.message}
    return cast(Finding, {**own, **_both_lines(finding), "count": finding.count})


def describe_wait(wait: hostnpu.Wait) -> Wait:
    return cast(Wait, {**_both_lines(wait), "count": wait.count})
