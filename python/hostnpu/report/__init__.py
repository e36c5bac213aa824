"""The report of `hostnpu run`.

The command only supervises. Each Python process below it that uses a device records itself
(`recorder`) into a folder that the command names in the environment, so a script runs exactly as
under `python`, its child processes are covered, and a crash still leaves its last record.
For a native program the runtime writes a log there instead (`native`).
"""

import os

FOLDER_VARIABLE = "HOSTNPU_RECORD_FOLDER"
NATIVE_VARIABLE = "HOSTNPU_NATIVE_FOLDER"
VALUES_VARIABLE = "HOSTNPU_VALUES_FOLDER"
JOURNAL_SUFFIX = ".journal"


def rank() -> int | None:
    """This process's rank, if a launcher such as torchrun made it one of several."""
    number = os.environ.get("RANK", "")
    return int(number) if number.isdecimal() and os.environ.get("WORLD_SIZE", "1") != "1" else None
