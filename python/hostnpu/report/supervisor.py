"""Runs commands, and gathers the records of their processes."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hostnpu import _sdk
from hostnpu.report import FOLDER_VARIABLE, NATIVE_VARIABLE
from hostnpu.report.model import Record
from hostnpu.report.native import is_native
from hostnpu.report.records import read

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Supervisor:
    """Within its `with` block, the signals that would end us end only the command.

    The block has to cover writing the report too: torchrun stops every rank when one has failed.
    """

    def __enter__(self) -> "Supervisor":
        self._stopped = False
        # A blocked signal is kept even if it is ignored, as SIGHUP is under nohup.
        self._stopping = {each for each in _STOPPING if signal.getsignal(each) != signal.SIG_IGN}
        self._watched = self._stopping | {signal.SIGCHLD}
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._watched)
        return self

    def __exit__(self, *exception: object) -> None:
        self.was_stopped()
        self._restore_mask()

    def was_stopped(self) -> bool:
        while signal.sigtimedwait(self._stopping, 0):
            self._stopped = True
        return self._stopped

    def run(self, command: Sequence[str], settings: Mapping[str, str]) -> tuple[int, list[Record]]:
        """The exit status as a shell gives it, and the records."""
        with tempfile.TemporaryDirectory(prefix="hostnpu-", ignore_cleanup_errors=True) as folder:
            program, own = [sys.executable, *command], {FOLDER_VARIABLE: folder}
            if is_native(command[0]):
                program = [os.path.abspath(command[0]), *command[1:]]
                own |= {NATIVE_VARIABLE: folder, "LD_LIBRARY_PATH": _sdk.library_path()}
            child = subprocess.Popen(
                program,
                env={**os.environ, **settings, **own},
                close_fds=False,
                preexec_fn=self._restore_mask,
            )
            self._wait(child)
            records = [
                read(path) for end in ("json", "native") for path in Path(folder).glob(f"*.{end}")
            ]
        records.sort(key=lambda record: (record["rank"] or 0, record["pid"]))
        status = child.returncode
        return status if status >= 0 else 128 - status, records

    def _wait(self, child: subprocess.Popen[bytes]) -> None:
        while child.poll() is None:
            received = signal.sigwaitinfo(self._watched)
            if received.si_signo in self._stopping:
                self._stopped = True
                # One from the terminal has no sender, and has reached the child too.
                if received.si_pid != 0:
                    child.send_signal(received.si_signo)

    def _restore_mask(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
