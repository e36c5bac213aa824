"""Package metadata under the name torch_npu, which diffusers asks for before it uses an NPU."""

import importlib.metadata
from os import PathLike
from pathlib import Path

from . import FOLDER, NAME

_ENTRY_POINTS = f"""\
[torch_dynamo_backends]
npu = {NAME}.dynamo:npu
npugraphs = {NAME}.dynamo.npugraphs:npugraphs
"""


def version() -> str:
    """PyTorch's release, as the vendor numbers its own."""
    return importlib.metadata.version("torch").partition("+")[0]


class StandInDistribution(importlib.metadata.Distribution):
    """It lists no files, so an installer that replaces it removes none of ours."""

    def read_text(self, filename: str) -> str | None:
        if filename == "entry_points.txt":
            return _ENTRY_POINTS
        if filename != "METADATA":
            return None
        return (
            f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {version()}\n"
            "Summary: hostnpu's stand-in for torch_npu\n"
        )

    def locate_file(self, path: str | PathLike[str]) -> Path:
        return Path(FOLDER, path)
