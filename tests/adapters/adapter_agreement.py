"""Compares the outcomes of the two adapters, and keeps a record of the vendor's."""

import dataclasses
import json
import lzma
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from adapter_case import Outcome, difference
from adapter_differences import reason_for
from adapter_run import read

from support import run_python

HERE = Path(__file__).parent
RECORD = HERE / "vendor_outcomes.json.xz"
SAMPLES = 2
OURS = {"HOSTNPU": 1, "strict": 1, "vendor": None}


def outcomes(folder, share=1, **settings):
    """Of the scenarios, and of every `share`-th entry of PyTorch's. Two processes run them."""

    def run(half):
        file = folder / f"{half}.pickle"
        path = os.pathsep.join(map(str, (HERE, HERE.parent)))
        run_python(
            HERE / "adapter_run.py", file, SAMPLES, half, 2, share, PYTHONPATH=path, **settings
        )
        return read(file)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, (0, 1))
    return first | second


@dataclasses.dataclass
class Agreement:
    compared: int
    gaps: int
    differences: dict

    @property
    def rate(self):
        return 1 - len(self.differences) / self.compared

    @property
    def unlisted(self):
        return {name: text for name, text in self.differences.items() if not reason_for(name)}


def compare(ours, theirs):
    """A case that meets a gap of hostnpu under the vendor's adapter says nothing about a card."""
    shared = sorted(ours.keys() & theirs.keys())
    names = [name for name in shared if not theirs[name].is_gap]
    differences = {name: text for name in names if (text := difference(ours[name], theirs[name]))}
    return Agreement(len(names), len(shared) - len(names), differences)


def write_record(theirs):
    kept = {name: (x.summary, x.launches) for name, x in sorted(theirs.items()) if not x.is_gap}
    RECORD.write_bytes(lzma.compress(json.dumps(kept).encode()))


def read_record():
    kept = json.loads(lzma.decompress(RECORD.read_bytes()))
    return {name: Outcome(summary, launches=launches) for name, (summary, launches) in kept.items()}
