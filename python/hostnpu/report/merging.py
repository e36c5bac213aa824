"""Findings and waits of several processes, each stated once."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from hostnpu.report.model import Finding, Run, Wait, by_gravity

_Counted = TypeVar("_Counted", Finding, Wait)


class Merged(NamedTuple):
    finding: Finding
    """Its count is that of all processes."""
    ranks: list[int]
    runs: list[Run]


def identity(item: Finding | Wait) -> tuple[Any, ...]:
    library = item.get("library")
    inner = (library["file"], library["line"]) if library else None
    return item.get("kind"), item.get("message"), item["file"], item["line"], inner


def summed(items: Iterable[_Counted]) -> list[_Counted]:
    sums: dict[tuple[Any, ...], _Counted] = {}
    for item in items:
        if (key := identity(item)) in sums:
            sums[key]["count"] += item["count"]
        else:
            sums[key] = item.copy()
    return list(sums.values())


def findings(runs: Sequence[Run]) -> list[Merged]:
    """The gravest first, and within a kind the most frequent."""
    seen = [(f, r["rank"], run) for run in runs for r in run["processes"] for f in r["findings"]]
    merged = {identity(each): Merged(each, [], []) for each in summed(f for f, _, _ in seen)}
    for finding, rank, run in seen:
        _, ranks, its_runs = merged[identity(finding)]
        if rank is not None and rank not in ranks:
            ranks.append(rank)
        if not its_runs or its_runs[-1] is not run:
            its_runs.append(run)
    return sorted(merged.values(), key=lambda m: (by_gravity(m.finding), -m.finding["count"]))


def waits(run: Run) -> list[Wait]:
    """The most frequent first."""
    every = summed(wait for record in run["processes"] for wait in record.get("waits", ()))
    return sorted(every, key=lambda wait: -wait["count"])
