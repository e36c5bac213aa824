"""What would go wrong on a card."""

import os
import sysconfig
from importlib.util import find_spec
from typing import Literal, NamedTuple

from hostnpu._autoload import extension

_FRAMEWORKS = ("torch", "hostnpu", "hostnpu_standin")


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
    rows, _ = extension().findings()
    return [
        Finding(kind, text, file, line or None, count) for kind, text, file, line, count in rows
    ]


def dropped_findings() -> int:
    """How many reports were left out because the limit on findings had been reached."""
    return int(extension().findings()[1])


def clear_findings() -> None:
    """Forgets the findings, so that each is listed, and warned of, again when it recurs."""
    extension().clear_findings()


def watch_program() -> None:
    """Gives the runtime's findings source lines and Python warnings from now on."""
    specs = filter(None, map(find_spec, _FRAMEWORKS))
    frameworks = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    tools = [os.path.dirname(os.__file__), sysconfig.get_path("scripts")]
    extension().watch_program(_as_prefixes(frameworks), _as_prefixes(tools))


def _as_prefixes(folders: list[str]) -> list[bytes]:
    return [os.fsencode(os.path.join(folder, "")) for folder in folders]
