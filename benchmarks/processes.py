"""Times a case in a process of its own: a process has one chip and one adapter for life."""

import functools
import importlib
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from benchmarks.harness import Result, measure

ROOT = Path(__file__).parents[1]
VENDOR_PYTHON = ROOT / "build/clients/vendor/bin/python"


def measure_on(chip: str, name: str, seconds: float) -> Result:
    """`name` is the case's `suite/name`."""
    return _process(chip).submit(_measure, name, seconds).result()


def measure_under_vendor(name: str, seconds: float) -> Result:
    """Both sides run in the environment that `make client-vendor` sets up."""
    command: list[str | Path] = [
        VENDOR_PYTHON,
        "-m",
        "hostnpu",
        "run",
        "--vendor",
        "-m",
        __name__,
        name,
        str(seconds),
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(f"{name} failed under the vendor's adapter:\n{done.stderr.decode()}")
    result: Result = pickle.loads(done.stdout)
    return result


@functools.cache
def _process(chip: str) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, initializer=os.putenv, initargs=("HOSTNPU_CHIP", chip))


def _measure(name: str, seconds: float) -> Result:
    suite, _, own = name.partition("/")
    cases = importlib.import_module(f"benchmarks.suites.{suite}").cases()
    torch.manual_seed(0)
    result = measure(next(case for case in cases if case.name == own), seconds)
    torch.npu.empty_cache()
    return result


if __name__ == "__main__":
    pickle.dump(_measure(sys.argv[1], float(sys.argv[2])), sys.stdout.buffer)
