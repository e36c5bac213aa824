"""What a dry run changes in the program's Python side. The runtime does the skipping."""

import importlib
import os

from hostnpu import _settings

VARIABLE = "HOSTNPU_DRY"
LONE_VARIABLE = "HOSTNPU_PRIVATE_LONE_RANK"
"""Set for a process that plays one rank, while the others do not exist."""

_started = False


def start() -> None:
    """Does nothing unless this is a dry run. PyTorch must be imported."""
    global _started
    if _started or not os.environ.get(VARIABLE) or not _settings.is_dry():
        return
    _started = True
    for part in "checkpoints", "uses", *["lone_rank"] * plays_lone_rank():
        importlib.import_module(f"{__name__}.{part}").start()


def plays_lone_rank() -> bool:
    return _started and LONE_VARIABLE in os.environ
