"""Which findings fail a run. Options and pyproject.toml decide it alike for both tools."""

from pathlib import Path
from typing import NamedTuple

from hostnpu import _settings
from hostnpu._findings import KINDS
from hostnpu.report import project
from hostnpu.report.baseline import Baseline

UNNAMED_KINDS = frozenset(KINDS) - {"slow", "assumed"}
"""Those that a gate fails on if it names none. A kind that is added later never joins them."""


class Gate(NamedTuple):
    kinds: frozenset[str]
    baseline: Baseline | None


def set_up(
    folder: Path,
    *,
    fail_on: set[str],
    fail_on_findings: bool,
    excuses: list[str],
    baseline: Path | None,
    update_baseline: bool,
) -> Gate:
    """Also puts the excuses in force. Options add to the project's, and replace the rest."""
    settings = project.find(folder)
    _settings.excuse([*settings.excuses, *excuses])
    kinds = frozenset(fail_on or settings.fail_on)
    path = baseline or settings.baseline
    if update_baseline and path is None:
        raise ValueError(
            "there is no baseline to update. Name one, as an option or in pyproject.toml"
        )
    if update_baseline and not _settings.read().check:
        raise ValueError("cannot update the baseline, because HOSTNPU_CHECK=0 records no findings")
    if update_baseline and _settings.is_dry():
        raise ValueError("cannot update the baseline in a dry run, which misses some findings")
    return Gate(
        kinds=kinds | UNNAMED_KINDS if fail_on_findings else kinds,
        baseline=Baseline(path, update_baseline) if path else None,
    )
