"""Checks that each layer of csrc/ includes only what docs/architecture.md lets it see."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# For each folder of csrc/: the other layers and the libraries that it may include.
ALLOWED = {
    "base": set(),
    "kernels": {"base", "Eigen"},
    "runtime": {"base", "kernels"},
    "ops": {"base", "kernels", "runtime"},
    "bridge": {"base", "C headers"},
    "api": {"base", "kernels", "runtime", "ops", "bridge", "C headers"},
    "api/include": {"C headers"},
    "torch": {"C headers", "PyTorch"},
    "torch/aclnn": {"bridge", "C headers", "torch", "PyTorch"},
    "torch/rules": {"bridge", "C headers", "torch", "PyTorch"},
    "torch/programs": {"bridge", "C headers", "torch", "PyTorch"},
    "python": {"C headers", "torch", "PyTorch", "Python"},
    "python/hccl": {"bridge", "python", "C headers", "torch", "PyTorch", "Python"},
}

# By the first part of an included path. Only the quotes tell our torch/ from PyTorch's.
OWNERS = {
    **dict.fromkeys(
        ("acl", "aclnn", "aclnnop", "acldvppop", "hccl", "hostnpu", "hostnpuop"), "C headers"
    ),
    **dict.fromkeys(("Eigen", "eigen3", "unsupported"), "Eigen"),
    **dict.fromkeys(("ATen", "c10", "caffe2", "kineto", "torch"), "PyTorch"),
    **dict.fromkeys(("pybind11", "Python.h"), "Python"),
    **{layer: layer for layer in ALLOWED if layer != "torch"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def violations(csrc: Path, files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        layers = [layer for layer in ALLOWED if file.is_relative_to(csrc / layer)]
        if not layers:
            yield f"{file}: is in no layer that {Path(__file__).name} knows"
            continue
        layer = max(layers, key=len)
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if include := INCLUDE.match(line):
                owner = _owner(quoted=include[1] == '"', path=include[2])
                if owner and owner != layer and owner not in ALLOWED[layer]:
                    yield f"{file}:{number}: csrc/{layer} may not include {include[2]} ({owner})"


def _owner(quoted: bool, path: str) -> str | None:
    """The layer or library that has the header. None stands for the system."""
    first = path.partition("/")[0]
    if ".." in path:
        return "a relative path"
    if quoted and first in ALLOWED:
        return first
    return OWNERS.get(first)
