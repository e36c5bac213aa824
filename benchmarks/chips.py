"""Times a case on another chip. A process has one chip for life, so each gets a process."""

import functools
import importlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import torch

from benchmarks.harness import Result, measure


def measure_on(chip: str, name: str, seconds: float) -> Result:
    """`name` is the case's `suite/name`."""
    return _process(chip).submit(_measure, name, seconds).result()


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
