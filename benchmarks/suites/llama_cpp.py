"""llama.cpp's Ascend backend on hostnpu, beside its CPU backend."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import Case, Work, on_both
from tools.llama_cpp import Engine, write_model

WORK = {
    "Prompt of 128 tokens": ([list(range(128))], 0.7),
    "Decoding 32 tokens": ([[token] for token in range(32)], 0.5),
}


@functools.cache
def model(weights: str) -> tuple[Path, object]:
    """The file lasts as long as the second result."""
    folder = tempfile.TemporaryDirectory()
    return write_model(Path(folder.name, "model.gguf"), "llama", weights, "100M"), folder


def run(weights: str, batches: list[list[int]], device: str) -> Work:
    return functools.partial(Engine(model(weights)[0], device, "auto").logits, batches)


def cases() -> Iterator[Case]:
    for weights in ("F16", "Q8_0", "Q4_0"):
        for name, (batches, target) in WORK.items():
            work = functools.partial(run, weights, batches)
            yield on_both(f"{name}, {weights}", work, None if weights == "Q4_0" else target)
