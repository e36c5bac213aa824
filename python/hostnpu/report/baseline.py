"""A file of the findings that a project knows of, so that only new ones fail a gate."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hostnpu._findings import checked_kinds
from hostnpu.report.model import Finding
from hostnpu.report.places import in_package, portable
from hostnpu.report.reading import check_keys, read_text

VERSION = 1

# A race names its other half in brackets. Sizes, addresses and streams change from run to run.
_PLACE_IN_MESSAGE = re.compile(r" \((?:[/<.]|[^\s()]+\.py:).*?:\d+\)")
_NUMBER = re.compile(r"(?<![\w.])(?:0x[0-9a-f]+|\d+(?:[.,]\d+)*(?:e[+-]?\d+)?)(?!\w)")


class Entry(NamedTuple):
    """What tells a finding from others, and stays when lines move or the checkout does."""

    file: str
    source: str
    kind: str
    library: str
    message: str


def _spaced(text: str) -> str:
    return " ".join(text.split())


def entry_of(finding: Finding, root: Path) -> Entry:
    library = finding.get("library")
    return Entry(
        file=portable(finding["file"], root) if finding["file"] else "",
        source=_spaced(finding["source"]),
        kind=finding["kind"],
        library=in_package(library["file"] or "") if library else "",
        message=_NUMBER.sub("#", _PLACE_IN_MESSAGE.sub("", _spaced(finding["message"]))),
    )


class Baseline:
    def __init__(self, path: Path, updates: bool) -> None:
        """One that is to be updated is read too: a file of another sort must not be overwritten."""
        self.path = path.expanduser().absolute()
        self.updates = updates
        if not self.path.parent.is_dir() or not (updates or self.path.exists()):
            raise ValueError(
                f"there is no baseline {str(path)!r}. To write it into a folder that exists, use "
                "--update-baseline, or --npu-update-baseline in pytest"
            )
        try:
            self._entries = _parse(read_text(self.path)) if self.path.exists() else set()
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the baseline {str(path)!r}: {error}") from None

    def mark(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            finding["known"] = self.updates or entry_of(finding, self.path.parent) in self._entries

    def render(self, findings: Iterable[Finding]) -> str:
        entries = sorted({entry_of(finding, self.path.parent) for finding in findings})
        content = {"version": VERSION, "findings": [entry._asdict() for entry in entries]}
        return json.dumps(content, indent=2) + "\n"


def _parse(text: str) -> set[Entry]:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    check_keys("it", content, ("version", "findings"), required=True)
    if content["version"] != VERSION:
        raise ValueError(f"its version is {content['version']!r}, but must be the number {VERSION}")
    if not isinstance(content["findings"], list):
        raise ValueError("its findings must be a list")
    return {_entry(f"finding {n}", each) for n, each in enumerate(content["findings"], 1)}


def _entry(name: str, fields: Any) -> Entry:
    check_keys(name, fields, Entry._fields, required=True)
    for key, value in fields.items():
        if not isinstance(value, str):
            raise ValueError(f"the {key} of {name} is {value!r}, but must be a string")
    (kind,) = checked_kinds(f"the kind of {name}", [fields["kind"].strip()])
    texts = {key: _spaced(fields[key]) for key in ("source", "message")}
    return Entry(**fields)._replace(kind=kind, **texts)
