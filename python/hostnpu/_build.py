"""The extensions, which only work with the PyTorch that they were built for."""

import importlib
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_REBUILD = (
    'Rebuild it from its source: pip install "setuptools>=77" cmake ninja cmeel-eigen==3.4.1 '
    "tomli && pip install --no-build-isolation --force-reinstall --no-deps ."
)


def import_extension(name: str) -> ModuleType:
    import torch

    check_build(torch.__version__)
    return importlib.import_module(f"hostnpu.{name}")


def check_build(running: str) -> None:
    """PyTorch's C++ interface changes between releases, so a stale extension could crash."""
    spec = find_spec("hostnpu._C")
    if spec is None or spec.origin is None:
        raise ImportError(f"hostnpu has no extension for this Python. {_REBUILD}")
    built = Path(spec.origin).with_name("_torch_version.txt").read_text().strip()
    # Builds of one release, such as +cpu and +cu130, share their interface.
    if built.partition("+")[0] != running.partition("+")[0]:
        raise ImportError(
            f"hostnpu was built for PyTorch {built}, but {running} is installed. {_REBUILD}"
        )
