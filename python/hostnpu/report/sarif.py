"""Findings as SARIF 2.1.0, which a code host can show on a pull request."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hostnpu import _settings
from hostnpu._text import printable
from hostnpu.report import glossary, merging, text
from hostnpu.report.baseline import entry_of
from hostnpu.report.model import KINDS, Finding, Line, gravest_first, new_ones

_LEVELS = {"race": "error", "chip": "error", "untested": "note"}
# In a message, brackets would make a link, and braces a placeholder.
_LITERAL = str.maketrans({"[": r"\[", "]": r"\]", "\\": "\\\\", "{": "{{", "}": "}}"})


def render(findings: Iterable[Finding], folder: Path, script: str | None = None) -> str:
    """Paths start at the top of the checkout that `folder` is in. `script` stands in for a finding
    without a line, as a code host shows no result that lacks a file."""
    folder = folder.resolve()
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": glossary.KINDS[kind]},
            "defaultConfiguration": {"level": _level(kind)},
        }
        for kind in KINDS
    ]
    shown = gravest_first(merging.summed(new_ones(findings)))
    run = {
        "tool": {"driver": {"name": "hostnpu" + " dry run" * _settings.is_dry(), "rules": rules}},
        "results": [_result(finding, root, script) for finding in shown],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _level(kind: str) -> str:
    return _LEVELS.get(kind, "warning")


def _result(finding: Finding, root: Path, script: str | None) -> dict[str, Any]:
    library = finding.get("library")
    message = f"{finding['message']} ({text.via(library)})" if library else finding["message"]
    fingerprint = hashlib.sha256(json.dumps(entry_of(finding, root)).encode()).hexdigest()
    has_file = finding["file"] and not finding["file"].startswith("<")
    place = finding if has_file else Line(file=script, line=1, source="")
    return {
        "ruleId": finding["kind"],
        "level": _level(finding["kind"]),
        "message": {"text": printable(message).translate(_LITERAL)},
        "locations": _locations(place, root),
        "relatedLocations": _locations(library, root) if library else [],
        "partialFingerprints": {"hostnpu/v1": fingerprint},
        "occurrenceCount": finding["count"],
    }


def _locations(place: Line, root: Path) -> list[dict[str, Any]]:
    if not place["file"]:
        return []
    path = Path(place["file"]).resolve()
    inside = path.is_relative_to(root)
    uri = quote(os.fsencode(path.relative_to(root))) if inside else path.as_uri()
    region = {"startLine": max(place["line"] or 1, 1)}
    return [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}]
