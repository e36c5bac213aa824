"""Places in a program: as the runtime writes them, and as they are in any checkout."""

import os
import re
from pathlib import Path

from hostnpu._findings import Place

_TEXT = re.compile(r"(.*?):(-?\d+)(?: via (.*):(-?\d+))?", re.DOTALL)
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/", re.DOTALL)


def parse(text: str) -> Place:
    """Of "train.py:12", or of "train.py:12 via trainer.py:340"."""
    if not (match := _TEXT.fullmatch(text)):
        return None, None, None, None
    return match[1], int(match[2]), match[3], int(match[4]) if match[4] else None


def in_package(file: str) -> str:
    """The name without the folder that its package is installed in, if it has one."""
    return _INSTALLED.sub("", file)


def portable(file: str, root: Path) -> str:
    if file.startswith("<") or in_package(file) != file:
        return in_package(file)
    return os.path.relpath(os.path.realpath(file), os.path.realpath(root))
