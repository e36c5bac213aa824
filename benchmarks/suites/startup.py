"""What having hostnpu installed costs a program that does not use it."""

import os
import site
import subprocess
import sys
from collections.abc import Iterator

from benchmarks import Case, Work


def python(*arguments: str, **variables: str) -> Work:
    command = [sys.executable, *arguments]
    variables["PYTHONDONTWRITEBYTECODE"] = ""  # An installed package has its bytecode.
    return lambda: subprocess.run(command, env=os.environ | variables, check=True)


def start_up(with_our_file: bool) -> Work:
    """An interpreter's start, with the path files read by hand so that ours can be left out."""
    folder = site.getsitepackages()[0]
    names = sorted(name for name in os.listdir(folder) if name.endswith(".pth"))
    if "hostnpu.pth" not in names:
        raise RuntimeError(f"hostnpu.pth is not in {folder}")
    if not with_our_file:
        names.remove("hostnpu.pth")
    code = f"import site, sys\nsys.path.append({folder!r})\n"
    code += f"for name in {names}: site.addpackage({folder!r}, name, set())"
    return python("-S", "-c", code)


def cases() -> Iterator[Case]:
    yield Case(
        "python, against no hostnpu.pth",
        lambda: start_up(True),
        lambda: start_up(False),
        max_extra_seconds=0.005,
    )
    yield Case(
        "import torch, against HOSTNPU=0",
        lambda: python("-c", "import torch", HOSTNPU="1"),
        lambda: python("-c", "import torch", HOSTNPU="0"),
        target=1 / 1.1,
    )
