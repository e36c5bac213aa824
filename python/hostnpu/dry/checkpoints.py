"""Keeps a dry run from saving values that it did not compute, and from harming real checkpoints."""

import functools
import importlib
import importlib.util
import io
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from hostnpu import _C

MARKER = b"This is no checkpoint. A dry run of hostnpu wrote it, and computed no weights.\n"

# How files with tensors begin: torch.save and numpy.savez, a pickle, numpy.save, safetensors, GGUF.
_CHECKPOINT_START = re.compile(
    rb"PK\x03\x04|\x80[\x02-\x05]|\x93NUMPY|.{5}\0\0\0\{|GGUF", re.DOTALL
)
# Text that describes the checkpoint beside it.
_INDEXES = (".index.json", "/trainer_state.json", "/latest")
_WRITING = os.O_WRONLY | os.O_RDWR

_made_here: set[str] = set()


def start() -> None:
    torch.save = torch.serialization.save = _with_marker(torch.save)
    if importlib.util.find_spec("safetensors"):
        # Its writer is native, and the module for PyTorch may have taken it already.
        importlib.import_module("safetensors")
        for name in {"safetensors", "safetensors.torch"}.intersection(sys.modules):
            sys.modules[name].serialize_file = _serialize_marker  # type: ignore[attr-defined]
    sys.addaudithook(_audit)


def _with_marker(save: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(save)
    def save_marker(obj: object, f: Any, *arguments: Any, **options: Any) -> None:
        if isinstance(f, io.BytesIO):  # Pickling a tensor comes here.
            save(obj, f, *arguments, **options)
        else:
            _write_marker(f)

    return save_marker


def _serialize_marker(tensor_dict: object, filename: Any, metadata: object = None) -> None:
    _write_marker(filename)


def _write_marker(target: Any) -> None:
    outcome = "It wrote a line of text in its place."
    if hasattr(target, "write"):
        target.write(MARKER)
    elif os.path.exists(target):
        outcome = "It left the file that was there as it was."
    else:
        Path(target).write_bytes(MARKER)
    _C.report_assumption(f"A dry run saves no checkpoint. {outcome}")


def _is_real_checkpoint(path: str) -> bool:
    if path in _made_here or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    if path.endswith(_INDEXES):
        neighbours = [*Path(path).parent.glob("*"), *Path(path).parent.glob("*/*")]
        others = (name for name in map(str, neighbours) if not name.endswith(_INDEXES))
        return any(map(_is_real_checkpoint, others))
    with open(path, "rb") as file:
        return _CHECKPOINT_START.match(file.read(9)) is not None


def _protect(path: Any, verb: str, folder: int | None = None) -> None:
    if isinstance(path, int):
        return
    within = "" if folder in (None, -1) else f"/proc/self/fd/{folder}"
    found = os.path.realpath(os.path.join(within, os.fsdecode(path)))
    if not os.path.lexists(found):
        _made_here.add(found)
    elif _is_real_checkpoint(found):
        raise PermissionError(
            f"hostnpu: a dry run may not {verb} {found!r}, which looks like a checkpoint. "
            "Give the dry run an output folder of its own."
        )


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if (event == "open" and arguments[2] & _WRITING) or event == "os.truncate":
        _protect(arguments[0], "write to")
    elif event == "os.remove":
        _protect(arguments[0], "delete", arguments[1])
    elif event == "os.rename":
        _protect(arguments[0], "move", arguments[2])
        _protect(arguments[1], "replace", arguments[3])
    elif event == "shutil.rmtree":
        # Before anything is gone, and although the caller may have asked to ignore errors.
        for file in Path(os.fsdecode(arguments[0])).rglob("*"):
            if not file.is_symlink():
                _protect(file, "delete")
