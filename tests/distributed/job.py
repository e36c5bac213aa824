"""Runs many checks in one distributed job, because each rank takes seconds to start.

As a script this is a rank: `job.py FOLDER MODULE...` calls every `check_*(rank, size)` of the
modules, and writes what happened to FOLDER. A race finding fails a check.
"""

import importlib
import json
import os
import sys
import traceback
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional

import hostnpu


def checks(*modules):
    return {
        f"{module.removeprefix('checks_')}.{name.removeprefix('check_')}": function
        for module in modules
        for name, function in vars(importlib.import_module(module)).items()
        if name.startswith("check_")
    }


def failures(folder, size, name):
    outcomes = [json.loads((folder / f"{rank}.json").read_text())[name] for rank in range(size)]
    return "\n".join(f"rank {rank}: {text}" for rank, text in enumerate(outcomes) if text)


def races():
    return [finding for finding in hostnpu.findings() if finding.kind == "race"]


def npu(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype).npu()


def same(tensor, expected):
    assert tensor.is_npu
    if not isinstance(expected, torch.Tensor):
        expected = torch.tensor(expected, dtype=tensor.dtype)
    torch.testing.assert_close(tensor.cpu(), expected, rtol=0, atol=0)


def give_older_pytorch_the_new_names():
    def gather_single(tensor, output, dst):
        dist.gather(tensor, None if output is None else list(output), dst)

    if not hasattr(dist, "all_gather_single"):
        dist.all_gather_single = dist.all_gather_into_tensor
        dist.reduce_scatter_single = dist.reduce_scatter_tensor
        functional.all_gather_single = functional.all_gather_tensor
        functional.reduce_scatter_single = functional.reduce_scatter_tensor
    if not hasattr(dist, "gather_single"):
        dist.gather_single = gather_single


def main(folder, *modules):
    give_older_pytorch_the_new_names()
    torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl", timeout=timedelta(seconds=45))
    outcomes = {}
    for name, check in checks(*modules).items():
        hostnpu.clear_findings()
        try:
            check(dist.get_rank(), dist.get_world_size())
            assert not races(), races()
            outcomes[name] = ""
        except BaseException:  # pytest's failures are not Exceptions.
            outcomes[name] = traceback.format_exc()
            print(outcomes[name], file=sys.stderr)
    Path(folder, f"{dist.get_rank()}.json").write_text(json.dumps(outcomes))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
