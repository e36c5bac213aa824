"""Keeps a dry run from saving values that it did not compute, and from harming real checkpoints."""

import atexit
import contextlib
import functools
import importlib
import importlib.util
import io
import os
import re
import shutil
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

# Resuming takes the folder with the highest number.
_NUMBERED = re.compile(r".*(checkpoint|ckpt|step|epoch|iter)\D?\d+", re.IGNORECASE)
SET_ASIDE = "dry-run."

_made_here: set[str] = set()
_markers: set[str] = set()


def start() -> None:
    torch.save = torch.serialization.save = _with_marker(torch.save)
    torch.load = torch.serialization.load = _refusing_markers(torch.load)
    if importlib.util.find_spec("safetensors"):
        # Its writer is native, and the module for PyTorch may have taken it already.
        importlib.import_module("safetensors")
        for name in {"safetensors", "safetensors.torch"}.intersection(sys.modules):
            sys.modules[name].serialize_file = _serialize_marker  # type: ignore[attr-defined]
    sys.addaudithook(_audit)
    atexit.register(clear_away)


def _with_marker(save: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(save)
    def save_marker(obj: object, f: Any, *arguments: Any, **options: Any) -> None:
        if isinstance(f, io.BytesIO):  # Pickling a tensor comes here.
            save(obj, f, *arguments, **options)
        else:
            _write_marker(f)

    return save_marker


def _refusing_markers(load: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(load)
    def load_real(f: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(f, (str, os.PathLike)) and _resolved(f) in _markers:
            raise RuntimeError(f"hostnpu: cannot load {str(f)!r}, since a dry run saves nothing")
        return load(f, *arguments, **options)

    return load_real


def _serialize_marker(tensor_dict: object, filename: Any, metadata: object = None) -> None:
    _write_marker(filename)


def _write_marker(target: Any) -> None:
    """The program may go on to move the file, or to look for it."""
    name = None
    if hasattr(target, "write"):
        target.write(MARKER)
        name = getattr(target, "name", None)
    elif not os.path.exists(target):
        Path(target).write_bytes(MARKER)
        name = target
    if isinstance(name, (str, bytes, os.PathLike)):
        _markers.add(_resolved(name))
    _C.report_assumption("A dry run saves no checkpoint, so this one was not written.")


def clear_away() -> None:
    """Leaves nothing that a later run could try to resume from."""
    for marker in map(Path, _markers):
        with contextlib.suppress(FileNotFoundError), marker.open("rb") as file:
            if file.read(len(MARKER)) == MARKER:
                marker.unlink()
    for marker in map(Path, list(_markers)):
        ours = [each for each in marker.parents if str(each) in _made_here]
        numbered = [each for each in ours if _NUMBERED.fullmatch(each.name) and each.exists()]
        if not numbered:
            continue
        aside = numbered[-1].with_name(SET_ASIDE + numbered[-1].name)
        with contextlib.suppress(FileNotFoundError):  # Another rank may be quicker.
            if aside.exists():
                shutil.rmtree(aside)
            numbered[-1].rename(aside)


def _is_real_checkpoint(path: str) -> bool:
    if path in _made_here or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    if path.endswith(_INDEXES):
        neighbours = [*Path(path).parent.glob("*"), *Path(path).parent.glob("*/*")]
        others = (name for name in map(str, neighbours) if not name.endswith(_INDEXES))
        return any(map(_is_real_checkpoint, others))
    with open(path, "rb") as file:
        return _CHECKPOINT_START.match(file.read(9)) is not None


def _resolved(path: Any, folder: int | None = None) -> str:
    within = "" if folder in (None, -1) else f"/proc/self/fd/{folder}"
    return os.path.realpath(os.path.join(within, os.fsdecode(path)))


def _protect(path: Any, verb: str, folder: int | None = None) -> None:
    if isinstance(path, int):
        return
    found = _resolved(path, folder)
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
    elif event == "os.mkdir":
        _protect(arguments[0], "replace", arguments[2])
    elif event == "os.remove":
        _protect(arguments[0], "delete", arguments[1])
    elif event == "os.rename":
        _protect(arguments[0], "move", arguments[2])
        _protect(arguments[1], "replace", arguments[3])
        source, target = (
            _resolved(arguments[0], arguments[2]),
            _resolved(arguments[1], arguments[3]),
        )
        moved = {each for each in _markers if Path(each).is_relative_to(source)}
        _markers.update(target + each.removeprefix(source) for each in moved)
    elif event == "shutil.rmtree":
        # Before anything is gone, and although the caller may have asked to ignore errors.
        for file in Path(os.fsdecode(arguments[0])).rglob("*"):
            if not file.is_symlink():
                _protect(file, "delete")
