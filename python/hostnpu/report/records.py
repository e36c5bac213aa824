"""Reads what the processes of a run have left, and says where it cannot be trusted."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_args, get_type_hints

import hostnpu
from hostnpu._findings import finding_at
from hostnpu.report import JOURNAL_SUFFIX, places
from hostnpu.report.merging import identity
from hostnpu.report.model import Record, Settings, describe
from hostnpu.report.native import record_of

_KINDS_BY_NUMBER = get_args(get_type_hints(hostnpu.Finding)["kind"])


def read(path: Path) -> Record:
    """With the findings that came after it was saved, as in a crash or a late exit handler."""
    record: Record = json.loads(path.read_text()) if path.suffix == ".json" else record_of(path)
    journal = path.with_suffix(JOURNAL_SUFFIX)
    fields = journal.read_text("utf-8", errors="replace").split("\0") if journal.exists() else []
    saved = set(map(identity, record["findings"]))
    for number, place, message in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        late = describe(finding_at(_KINDS_BY_NUMBER[int(number)], message, places.parse(place), 1))
        if identity(late) not in saved:
            record["findings"].append(late)
    return record


def departures(asked: Settings, had: Settings, chip_was_named: bool) -> Iterator[str]:
    """How the program has weakened the settings that it was started with."""
    if chip_was_named and had["chip"] != asked["chip"]:
        yield f"the program changed HOSTNPU_CHIP, and ran on {had['chip']}, not {asked['chip']}"
    if asked["strict"] and not had["strict"]:
        yield "the program changed HOSTNPU_STRICT, and did not run in strict mode"


def blind_spots(record: Record) -> Iterator[str]:
    """Why it may lack findings."""
    if not record["settings"]["check"]:
        yield f"process {record['pid']} ran with HOSTNPU_CHECK=0, which records no findings"
    if not record["complete"]:
        yield (
            f"process {record['pid']} ended abruptly, before its last races were looked for "
            "(for a Pool, call close() and join())"
        )
