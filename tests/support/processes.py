"""Forking this process, and measuring it."""

import multiprocessing
import os
from pathlib import Path

FORK_ERROR = "Cannot re-initialize NPU in forked subprocess"


def in_forked_child(function):
    """The result, or the error's text."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def answer():
        try:
            sender.send(function())
        except RuntimeError as error:
            sender.send(str(error))

    child = context.Process(target=answer)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    return receiver.recv()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
