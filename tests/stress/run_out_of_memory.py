"""Fails each allocation of a training step in turn, and prints how many there were.

Needs failing_malloc.c preloaded and caching off, so that every tensor and workspace asks it.
The arguments name models of `support.models`. With none, the small network is trained.
"""

import contextlib
import ctypes
import sys

import torch

import hostnpu
from support.training import Training

allocations_left = ctypes.c_int.in_dll(ctypes.CDLL(None), "allocations_left")


class ModelTraining(Training):
    def __init__(self, name):
        from support import models

        model, batch = models.to_device(*models.build(name))
        self.network, self.loss = model, lambda: model(**batch).loss


@contextlib.contextmanager
def running_out_after(count):
    allocations_left.value = count
    try:
        yield
    finally:
        allocations_left.value = -1


def runs_out(training, count):
    try:
        with running_out_after(count):
            training.step()
    except torch.OutOfMemoryError as error:
        assert str(error).startswith("NPU out of memory"), error
        return True
    return False


def await_autograd():
    """Its thread lets go of a failed pass only after the caller has got the error."""
    torch.empty(0, device="npu", requires_grad=True).backward(torch.empty(0, device="npu"))


def fail_each_allocation(training):
    network = training.network
    start = {name: value.cpu() for name, value in network.state_dict().items()}
    before = training.weights()
    held = torch.npu.memory_allocated()
    torch.npu.reset_accumulated_memory_stats()
    training.step()
    allocations = torch.npu.memory_stats()["allocation.all.allocated"]
    after = training.weights()
    assert not torch.equal(after, before)

    for count in range(allocations):
        network.load_state_dict(start)
        assert runs_out(training, count), f"allocation {count} failed unnoticed"
        assert torch.equal(training.weights(), before), f"allocation {count} harmed a weight"
        network.zero_grad()
        await_autograd()
        assert torch.npu.memory_allocated() == held, f"allocation {count} leaked"
        training.step()
        assert torch.equal(training.weights(), after), f"allocation {count} spoilt the next step"
    assert not runs_out(training, allocations)
    return allocations


if __name__ == "__main__":
    for training in map(ModelTraining, sys.argv[1:]) if sys.argv[1:] else [Training()]:
        print(fail_each_allocation(training))
    assert not [finding for finding in hostnpu.findings() if finding.kind == "race"]
