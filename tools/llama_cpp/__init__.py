"""Drives the llama.cpp that `make client-llama_cpp` builds, for its tests and its benchmark."""

import os
import pickle
import subprocess
import weakref
from pathlib import Path
from typing import Any

import hostnpu._sdk

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "build/clients/llama_cpp"
PYTHON = CLIENT / "bin/python"
PROGRAMS = CLIENT / "default/bin"
SOURCE = CLIENT / "source/vendor/llama.cpp"


def environment(graphs: bool = False) -> dict[str, str]:
    """With `graphs`, the backend is the one built with USE_ACL_GRAPH."""
    libraries = [CLIENT / "graphs/bin"] * graphs + [hostnpu._sdk.prefix() / "lib64"]
    return os.environ | {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "GGML_NO_BACKTRACE": "1",  # Otherwise ggml starts a debugger when it aborts.
        "LLAMA_CPP_LIB_PATH": str(PROGRAMS),
        "PYTHONPATH": os.pathsep.join(map(str, [CLIENT / "source", SOURCE / "gguf-py"])),
    }


def write_model(path: Path, family: str, weights: str, size: str) -> Path:
    script = Path(__file__).with_name("random_model.py")
    subprocess.run([PYTHON, script, path, family, weights, size], env=environment(), check=True)
    return path


class Engine:
    """A model in a process of its own, which has no PyTorch. `flash` is on, off or auto."""

    def __init__(self, model: Path, device: str, flash: str, graphs: bool = False) -> None:
        command: list[Any] = [PYTHON, Path(__file__).with_name("engine.py"), model, device, flash]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, env=environment(graphs), stdin=pipe, stdout=pipe)
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout
        weakref.finalize(self, process.communicate)

    def logits(self, batches: list[list[int]]) -> Any:
        """Starts a new sequence, and gives the logits that follow each batch of it."""
        pickle.dump(batches, self._requests)
        self._requests.flush()
        return pickle.load(self._answers)
