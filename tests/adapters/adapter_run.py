"""`adapter_run.py FILE COUNT PART PARTS SHARE [PATTERN]` runs cases under the adapter that the
environment selects, and stores their outcomes.

COUNT is the number of samples of each kind. It takes every scenario and one in SHARE of PyTorch's
entries, if their names have PATTERN, and runs one of PARTS parts of those.
"""

import contextlib
import multiprocessing
import pickle
import re
import sys
import warnings
import zlib
from pathlib import Path

import torch
from adapter_case import Outcome, observe


def read(file):
    outcomes = {}
    with open(file, "rb") as stored, contextlib.suppress(EOFError):
        while True:
            outcomes.update(pickle.load(stored))
    return outcomes


def run(file, makers, count, position):
    torch.set_num_threads(1)
    torch.npu.set_compile_mode(jit_compile=False)
    done = set(read(file))
    with open(file, "ab", buffering=0) as stored:
        while position.value < len(makers):
            for case in makers[position.value](count):
                if case.name not in done:
                    done.add(case.name)
                    torch.npu.config.allow_internal_format = " tiled" in case.name
                    stored.write(pickle.dumps({case.name: Outcome("crashes")}))
                    stored.write(pickle.dumps({case.name: observe(case)}))
            position.value += 1


def main(file, count, part, parts, share, pattern=""):
    import adapter_samples
    import adapter_scenarios

    warnings.simplefilter("ignore")
    entries = adapter_scenarios.entries() | {
        name: maker
        for name, maker in adapter_samples.entries().items()
        if zlib.crc32(name.encode()) % int(share) == 0
    }
    makers = [entries[name] for name in entries if re.search(pattern, name)]
    makers = makers[int(part) :: int(parts)]
    Path(file).write_bytes(b"")
    # A crash costs one case: a new child goes on after it.
    context = multiprocessing.get_context("fork")
    position = context.Value("i", 0, lock=False)
    while position.value < len(makers):
        child = context.Process(target=run, args=(file, makers, int(count), position))
        child.start()
        child.join()
        assert child.exitcode < 0 or position.value == len(makers)


if __name__ == "__main__":
    main(*sys.argv[1:])
