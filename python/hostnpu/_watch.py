"""Watches this process, under either adapter, once `torch.npu` exists."""

import atexit
import multiprocessing.util
import os
import random
import sys
import sysconfig
from importlib.util import find_spec

import torch

from hostnpu import report
from hostnpu._build import import_extension

_FRAMEWORKS = ("torch", "torch_npu", "hostnpu", "hostnpu_standin")
_observer = import_extension("_observer")


def start() -> None:
    os.environ.pop(report.NATIVE_VARIABLE, None)  # Below a native program, this one records itself.
    _give_findings_source_lines()
    torch.npu._lazy_call(_check_the_end_of_a_worker)
    if folder := os.environ.get(report.FOLDER_VARIABLE):
        from hostnpu.report.recorder import Recorder

        torch.npu._lazy_call(lambda: Recorder(folder).start())
    if os.environ.get(report.VALUES_VARIABLE):
        _seed_alike()


def _seed_alike() -> None:
    """Runs that are compared need the same random numbers. The program may still set its own."""
    seed = report.rank() or 0
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    torch.npu.manual_seed_all(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def _give_findings_source_lines() -> None:
    specs = filter(None, map(find_spec, _FRAMEWORKS))
    frameworks = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    tools = [os.path.dirname(os.__file__), sysconfig.get_path("scripts")]
    _observer.watch_program(_as_prefixes(frameworks), _as_prefixes(tools))
    atexit.register(_observer.stop_watching)


def _as_prefixes(folders: list[str]) -> list[bytes]:
    return [os.fsencode(os.path.join(folder, "")) for folder in folders]


def _check_the_end_of_a_worker() -> None:
    """A forked child of multiprocessing skips the exit handler in which the runtime checks."""

    def check() -> None:
        if multiprocessing.parent_process() is not None and not _observer.ends_cleanly():
            sys.stdout.flush()
            os._exit(1)

    multiprocessing.util.Finalize(None, check, exitpriority=-1000)
