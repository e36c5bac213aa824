"""What would go wrong on a card."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from hostnpu._autoload import observer

KINDS = ("race", "chip", "precision", "fallback", "slow", "untested", "assumed")
"""Gravest first."""

Place = tuple[str | None, int | None, str | None, int | None]
"""The user's file and line, and the library's."""


class _Fields(NamedTuple):
    kind: Literal["chip", "race", "fallback", "precision", "untested", "slow", "assumed"]
    message: str
    file: str | None
    """The innermost frame of the user's own code, or else of an installed package."""
    line: int | None
    count: int  # type: ignore[assignment]
    """How often it happened there."""


class Finding(_Fields):
    """One thing that would go wrong, at one line of the program. It unpacks into five fields."""

    library_file: str | None = None
    """The innermost frame of an installed package that the user's line had called."""
    library_line: int | None = None

    def __str__(self) -> str:
        via = f" via {self.library_file}:{self.library_line}" if self.library_file else ""
        place = f"{self.file}:{self.line}{via}: " if self.file else ""
        times = f" ({self.count} times)" if self.count > 1 else ""
        return f"{place}{self.kind}: {self.message}{times}"


class Wait(NamedTuple):
    """How often one line of the program has made the host wait. The places are as in `Finding`."""

    file: str | None
    line: int | None
    library_file: str | None
    library_line: int | None
    count: int  # type: ignore[assignment]


def finding_at(kind: Any, message: str, place: Place, count: int) -> Finding:
    finding = Finding(kind, message, place[0], place[1], count)
    finding.library_file, finding.library_line = place[2:]
    return finding


def waits() -> list[Wait]:
    """The host's waits for a stream, an event or a device since the start, most frequent first."""
    every = (Wait._make((*place, count)) for place, count in observer().waits())
    return sorted(every, key=lambda wait: (-wait.count, wait.file or "", wait.line or 0))


def findings() -> list[Finding]:
    """The findings of every thread since the start or `clear_findings`, oldest first."""
    return _from_rows(observer().findings()[0])


def ledger() -> tuple[list[Finding], int]:
    """What gates go by: each unexpected finding, cleared or not, and how many were dropped."""
    rows, dropped = observer().ledger()
    return _from_rows(rows), dropped


def _from_rows(rows: list[tuple[Any, ...]]) -> list[Finding]:
    return [finding_at(*row) for row in rows]


def dropped_findings() -> int:
    """How many reports were left out because the limit on findings had been reached."""
    return int(observer().findings()[1])


def clear_findings() -> None:
    """Forgets the findings, so that each is listed, and warned of, again when it recurs.

    Reports and gates still have them. `expect_findings` is what excuses one.
    """
    observer().clear_findings()


@contextlib.contextmanager
def expect_findings(*kinds: str | Iterable[str]) -> Iterator[None]:
    """Keeps findings of these kinds, or of any, out of reports and gates within the block.

    It holds for all threads. `findings()` still lists them, and strict mode still raises.
    """
    groups = (each.replace(",", " ").split() if isinstance(each, str) else each for each in kinds)
    names = [name for group in groups for name in group] if kinds else KINDS
    with contextlib.ExitStack() as stack:
        for kind in checked_kinds("expect_findings", names):
            observer().set_expecting(kind, True)
            stack.callback(observer().set_expecting, kind, False)
        yield


def checked_kinds(option: str, names: Iterable[str]) -> set[str]:
    """A misspelt kind must not let a job pass that was meant to fail."""
    kinds = {str(name).lower() for name in names}
    if unknown := kinds.difference(KINDS):
        raise ValueError(f"{option} has {min(unknown)!r}, but accepts {', '.join(KINDS)}")
    return kinds
