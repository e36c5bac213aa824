"""The files that `hostnpu run` writes. Each is checked before the script starts."""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path

from hostnpu.report import page, rank, sarif
from hostnpu.report.baseline import Baseline
from hostnpu.report.model import Report, all_findings


def planned(
    arguments: argparse.Namespace, command: list[str], baseline: Baseline | None
) -> dict[Path, Callable[[Report], str]]:
    """Each report to write, with the function that gives its text."""
    files: dict[Path, Callable[[Report], str]] = {}
    kept = [Path(command[0]), *([baseline.path] if baseline else [])]
    formats = {"json": _as_json, "html": page.render, "sarif": _as_sarif}
    for option, render in formats.items():
        if (given := getattr(arguments, option)) is None:
            continue
        if given.suffix == ".py":
            raise ValueError(
                f"the report {str(given)!r} would overwrite a script: --{option} takes the name of "
                "a file to write"
            )
        path = _writable(given)
        if path.resolve() in map(Path.resolve, [*kept, *files]):
            raise ValueError(
                f"the report {str(path)!r} would overwrite the script, a report or the baseline"
            )
        files[path] = render
    return files


def _as_sarif(report: Report) -> str:
    script = report["command"][0]
    return sarif.render(all_findings(report), Path.cwd(), None if script == "-m" else script)


def _as_json(report: Report) -> str:
    return json.dumps(report, indent=1) + "\n"


def _writable(path: Path) -> Path:
    """Under torchrun, each rank gets a file of its own: report.rank0.html."""
    path = Path(os.path.expanduser(path))
    if rank() is not None and not path.is_dir():
        path = path.with_name(f"{path.stem}.rank{rank()}{path.suffix}")
    existed = os.path.lexists(path)
    try:
        path.open("a").close()
    except OSError as error:
        raise ValueError(_cannot_write(path, error)) from None
    if not existed:
        path.unlink()
    return path


def save(path: Path, content: str) -> str:
    """Gives the message for a failure, which must not cost the summary or the other file."""
    try:
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        return f"hostnpu run: {_cannot_write(path, error)}\n"
    return ""


def _cannot_write(path: Path, error: OSError) -> str:
    return f"cannot write the report {str(path)!r}: {error.strerror}"
