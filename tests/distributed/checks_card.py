"""What a card does with collectives. They run in strict mode, and under the vendor's adapter."""

import warnings
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from job import npu, same

import hostnpu
from support.waits import waiting


def check_tags_are_ignored(rank, size):
    first, second = npu([1.0 - rank]), npu([2.0 - 2 * rank])
    if rank == 0:
        dist.send(first, 1, tag=7)
        dist.send(second, 1, tag=8)
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            dist.recv(first, 0, tag=8)
            dist.recv(second, 0, tag=7)
    same(torch.cat([first, second]), [1, 2])


def check_a_timeout_does_not_make_the_host_wait(rank, size):
    x = npu([1])
    with waiting() as wait:
        dist.all_reduce(x, async_op=True).wait(timedelta(seconds=30))
    assert not wait.waited
    hostnpu.clear_findings()
    same(x, [size])


def check_an_average_needs_floats(rank, size):
    x = npu([2], torch.int32)
    with pytest.raises(RuntimeError):
        dist.all_reduce(x, dist.ReduceOp.AVG)
    torch.npu.synchronize()  # The vendor's adapter fails with the sum under way.


def check_dtypes_without_a_product(rank, size):
    reductions = (
        dist.all_reduce,
        lambda x, op: dist.reduce(x, 0, op),
        lambda x, op: dist.reduce_scatter(x.clone(), [x] * size, op),
    )
    for dtype in (torch.int16, torch.bfloat16):
        for reduce in reductions:
            with pytest.raises(RuntimeError):
                reduce(npu([2], dtype), dist.ReduceOp.PRODUCT)
                torch.npu.synchronize()  # Behind the vendor's queue, the error comes here.
            torch.npu.synchronize()  # Its adapter fails with a copy of the inputs under way.


def check_a_coalesced_reduction_has_one_dtype(rank, size):
    with pytest.raises(RuntimeError, match="ERR02002"):
        dist.group.WORLD.allreduce_coalesced([npu([1]), npu([1], torch.float16)]).wait()


def check_all_gather_into_transposed_outputs(rank, size):
    outputs = [torch.zeros(3, 2).npu().T for _ in range(size)]
    dist.all_gather(outputs, torch.arange(6.0).view(2, 3).npu() + rank)
    for other, output in enumerate(outputs):
        same(output, torch.arange(6.0).view(2, 3) + other)


def check_channels_last_tensors(rank, size):
    def image(offset, device="npu"):
        return (torch.arange(24.0).view(1, 2, 3, 4) + offset).to(device).permute(0, 3, 1, 2)

    x = image(rank)
    dist.broadcast(x, 0)
    same(x, image(0, "cpu"))
    dist.all_reduce(x)
    same(x, image(0, "cpu") * size)
    x = image(rank)
    dist.send(x, 1) if rank == 0 else dist.recv(x, 0)
    same(x, image(0, "cpu"))


def check_transposed_inputs_are_refused(rank, size):
    with pytest.raises(RuntimeError, match="contiguous"):
        dist.all_reduce(torch.ones(2, 3).npu().T)


def check_scatter_needs_even_parts(rank, size):
    if rank == 0:
        alone = dist.new_group([0], use_local_synchronization=True)
        with pytest.raises(ValueError):
            dist.scatter(npu([0]), [npu([1, 2])], 0, alone)
