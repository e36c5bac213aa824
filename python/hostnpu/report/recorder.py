"""Records this process for `hostnpu run`."""

import atexit
import contextlib
import json
import multiprocessing.util
import os
import sys
import threading
import time
import traceback
from pathlib import Path

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import hostnpu
from hostnpu import _findings, _settings, report, vendor
from hostnpu._autoload import observer
from hostnpu._text import size
from hostnpu.report.model import (
    MEMORY_SAMPLES,
    Memory,
    Record,
    describe,
    describe_settings,
    describe_wait,
)
from hostnpu.report.steps import StepLog
from hostnpu.report.tally import Tally

# Often enough that a trace never fills up, and a crash loses little.
PERIOD_SECONDS = 0.5
PROGRESS_SECONDS = 10.0


def _uncaught_error() -> str | None:
    error = getattr(sys, "last_value", None)
    if error is None:
        return None
    # A syntax error's place comes first, indented.
    lines = "".join(traceback.format_exception_only(error)).splitlines()
    heading = next(line for line in lines if not line.startswith(" "))
    # An operator's refusal gives its reason on a later line.
    reason = next((line for line in lines if "EZ1001" in line and line != heading), None)
    return f"{heading}. {reason.strip()}" if reason else heading


class Recorder:
    def __init__(self, folder: str) -> None:
        self._pid = os.getpid()
        self._start_ns = time.monotonic_ns()
        # A long job may see a process number again.
        self._path = Path(folder, f"{self._pid}-{self._start_ns}.json")
        self._lock = threading.Lock()
        self._complete = False
        self._tally = Tally()
        self._steps = StepLog()
        self._next_progress = PROGRESS_SECONDS
        self._trace = hostnpu.Trace()
        hostnpu.record_memory_history(MEMORY_SAMPLES)

    def start(self) -> None:
        """Saves at once: a process that leaves no record would count as one without a device."""
        self._save(complete=False)
        if self._path.exists():
            observer().start_journal(os.fsencode(self._path.with_suffix(report.JOURNAL_SUFFIX)))
        if folder := os.environ.get(report.VALUES_VARIABLE):
            log = Path(folder, f"{report.rank() or 0:06}-{self._start_ns:020}")
            observer().start_value_log(os.fsencode(log))
        register_optimizer_step_post_hook(self._note_step)
        threading.Thread(target=self._save_periodically, name="hostnpu", daemon=True).start()
        atexit.register(self.finish)
        # A forked child of multiprocessing runs these, but not atexit.
        multiprocessing.util.Finalize(None, self.finish, exitpriority=-100)

    def finish(self) -> None:
        if os.getpid() == self._pid:
            self._save(complete=True)

    def _note_step(self, *_call: object) -> None:
        if not torch.compiler.is_compiling():  # Reading the clock would break the graph.
            self._steps.add(self._seconds(time.monotonic_ns()))

    def _save_periodically(self) -> None:
        while not self._complete:
            time.sleep(PERIOD_SECONDS)
            self._save(complete=False)

    def _save(self, complete: bool) -> None:
        # The folder is gone if this process has outlived the command.
        with self._lock, contextlib.suppress(FileNotFoundError):
            if self._complete:
                return
            self._complete = complete
            self._count_launches()
            partial = self._path.with_suffix(".partial")
            record = self._record()
            partial.write_text(json.dumps(record))
            partial.replace(self._path)
            if "fits" in record and not complete:
                self._show_progress(record)

    def _show_progress(self, record: Record) -> None:
        if record["seconds"] < self._next_progress:
            return
        self._next_progress = record["seconds"] + PROGRESS_SECONDS
        peak = max((fit["needed"] for fit in record["fits"]), default=0)
        sys.stderr.write(
            f"hostnpu: dry run, {record['seconds']:.0f} s: {sum(record['launches'].values()):,} "
            f"launches, {record['steps']['count']:,} steps, at most {size(peak)} reserved\n"
        )

    def _seconds(self, time_ns: int) -> float:
        return max(time_ns - self._start_ns, 0) / 1e9

    def _count_launches(self) -> None:
        for launch in self._trace.drain():
            times = self._seconds(launch.start_ns), launch.duration_ns / 1e9
            self._tally.add(launch.name, launch.route, launch.device, launch.stream, *times)

    def _record(self) -> Record:
        findings, dropped = _findings.ledger()
        record = Record(
            settings=describe_settings(),
            rank=report.rank(),
            pid=self._pid,
            complete=self._complete,
            error=_uncaught_error() if self._complete else None,
            seconds=self._seconds(time.monotonic_ns()),
            findings=[describe(finding) for finding in findings],
            dropped_findings=dropped,
            waits=[describe_wait(wait) for wait in hostnpu.waits()],
            steps=self._steps.steps(),
            launches=self._tally.launches(),
            operators=self._tally.operators(),
            streams=self._tally.streams(),
            memory=[use for use in map(self._memory, range(torch.npu.device_count())) if use],
        )
        if _settings.is_dry() and not vendor.is_on():
            from hostnpu.dry import answer

            ran_out = "OutOfMemoryError" in (record["error"] or "").partition(":")[0]
            record["fits"] = [answer.fit(use, ran_out) for use in record["memory"]]
            record["collectives"] = answer.collectives()
        return record

    def _memory(self, device: int) -> Memory | None:
        """From the history, which keeps its peaks even if the script resets PyTorch's."""
        samples = hostnpu.memory_history(device)
        if not any(sample.reserved for sample in samples):
            return None
        return Memory(
            device=device,
            peak_allocated=max(sample.allocated for sample in samples),
            peak_reserved=max(sample.reserved for sample in samples),
            history=[(self._seconds(when), used, held) for when, used, held in samples],
        )
