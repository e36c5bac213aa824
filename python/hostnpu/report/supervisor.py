"""Runs a Python command on one chip, and gathers the records of its processes."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hostnpu.report import FOLDER_VARIABLE
from hostnpu.report.model import Record

_FORWARDED = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def supervise(
    arguments: Sequence[str], settings: Mapping[str, str]
) -> tuple[int, list[Record], bool]:
    """The exit status as a shell gives it, the records, and whether we were asked to stop."""
    with tempfile.TemporaryDirectory(prefix="hostnpu-") as folder:
        environment = {**os.environ, **settings, FOLDER_VARIABLE: folder}
        child = subprocess.Popen([sys.executable, *arguments], env=environment, close_fds=False)
        stopped = _wait(child)
        records: list[Record] = [
            json.loads(path.read_text()) for path in Path(folder).glob("*.json")
        ]
    records.sort(key=lambda record: (record["rank"] or 0, record["pid"]))
    status = child.returncode
    return status if status >= 0 else 128 - status, records, stopped


def _wait(child: subprocess.Popen[bytes]) -> bool:
    """Outlives the signals that would end us, so that the report is still written."""
    stopped = False
    watched = _FORWARDED | {signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    try:
        while child.poll() is None:
            received = signal.sigwaitinfo(watched)
            if received.si_signo in _FORWARDED:
                stopped = True
                # One from the terminal has no sender, and has reached the child too.
                if received.si_pid != 0:
                    child.send_signal(received.si_signo)
        while signal.sigtimedwait(_FORWARDED, 0):
            stopped = True
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return stopped
