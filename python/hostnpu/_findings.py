"""What would go wrong on a card."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from hostnpu._autoload import observer

KINDS = ("race", "chip", "precision", "fallback", "untested")
"""Gravest first."""


class Finding(NamedTuple):
    """One thing that would go wrong, at one line of the program."""

    kind: Literal["chip", "race", "fallback", "precision", "untested"]
    message: str
    file: str | None
    """The innermost frame of the user's own code, or else of an installed package."""
    line: int | None
    count: int  # type: ignore[assignment]
    """How often it happened there."""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.file else ""
        times = f" ({self.count} times)" if self.count > 1 else ""
        return f"{place}{self.kind}: {self.message}{times}"


def findings() -> list[Finding]:
    """The findings of every thread since the start or `clear_findings`, oldest first."""
    return _from_rows(observer().findings()[0])


def ledger() -> tuple[list[Finding], int]:
    """What gates go by: each unexpected finding, cleared or not, and how many were dropped."""
    rows, dropped = observer().ledger()
    return _from_rows(rows), dropped


def _from_rows(rows: list[tuple[Any, ...]]) -> list[Finding]:
    return [
        Finding(kind, text, file, line or None, count) for kind, text, file, line, count in rows
    ]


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
