import contextlib

import pytest
import torch
import torch.distributed as dist
from job import npu, same
from torch.distributed import ReduceOp

import hostnpu


@contextlib.contextmanager
def raises(*parts):
    """Also shows that the group is still in step afterwards."""
    with pytest.raises(RuntimeError) as caught:
        yield
    for part in parts:
        assert part in str(caught.value), caught.value
    count = npu([1])
    dist.all_reduce(count)
    same(count, [dist.get_world_size()])


def check_a_float_on_one_rank_and_integers_on_the_others(rank, size):
    metric = npu([1], torch.float32 if rank == 0 else torch.int32)
    with raises(
        "rank 0: hccl::all_reduce(float32[1], op=SUM)",
        *(f"rank {each}: hccl::all_reduce(int32[1], op=SUM)" for each in range(1, size)),
    ):
        dist.all_reduce(metric)
    same(metric, [1])


def check_different_sizes(rank, size):
    length = 4 if rank == 1 else 3
    calls = [
        dist.all_reduce,
        lambda tensor: dist.broadcast(tensor, 0),
        lambda tensor: dist.all_reduce(tensor, async_op=True).wait() and tensor.cpu(),
        lambda tensor: dist.all_reduce(tensor, async_op=True).get_future().wait(),
        lambda tensor: dist.all_gather([tensor.clone() for _ in range(size)], tensor),
        lambda tensor: dist.all_gather_single(npu([0] * 3 * size), tensor),
        lambda tensor: dist.reduce_scatter_single(tensor, npu([0] * 3 * size)),
    ]
    for call in calls:
        with raises("do not match", "float32[3]", "float32[4]"):
            call(npu([0] * length))


def check_different_dtypes_of_one_width(rank, size):
    with raises("rank 0: hccl::broadcast(float16[2], root=0)", "rank 1: hccl::broadcast(bfloat16"):
        dist.broadcast(npu([1, 2], torch.bfloat16 if rank else torch.float16), 0)


def check_different_collectives(rank, size):
    with raises("rank 0: hccl::barrier()", "rank 1: hccl::all_reduce("):
        dist.all_reduce(npu([1])) if rank else dist.barrier(device_ids=[0])


def check_different_options(rank, size):
    with raises("op=SUM", "op=MAX"):
        dist.all_reduce(npu([1]), ReduceOp.MAX if rank else ReduceOp.SUM)
    with raises("root=0", "root=1"):
        dist.broadcast(npu([1]), rank)


def check_splits_that_do_not_match(rank, size):
    splits = [2 if rank == 0 else 1] + [1] * (size - 1)
    with raises("Rank 0 sends 2 elements to rank 1, which expects 1"):
        sent = [1, 2, *splits[2:]] if rank == 0 else splits
        dist.all_to_all_single(npu([0] * size), npu([0] * sum(sent)), [1] * size, sent)
    with raises("rank 0: hccl::all_to_all(", "but the splits [2, 1"):
        dist.all_to_all_single(npu([0] * size), npu([0] * size), splits, splits)


def check_a_message_that_the_receiver_does_not_expect(rank, size):
    for expected, shown in [(npu([0]), "float32[1]"), (npu([0, 0], torch.int32), "int32[2]")]:
        with raises("hccl::send(float32[2])", f"hccl::recv({shown})"):
            dist.recv(expected, rank ^ 1) if rank % 2 else dist.send(npu([1, 2]), rank ^ 1)


def check_refusals_send_nothing(rank, size):
    """Only rank 0 makes these calls, so one that reached the others would break the next sum."""
    ones = npu([[1, 1], [1, 1]], torch.int32)
    refusals = [
        (lambda: dist.all_reduce(torch.ones(1)), "cpu"),
        (lambda: dist.all_gather([torch.ones(1)] * size, npu([1])), "must be on the NPU"),
        (lambda: dist.all_reduce(npu([1], torch.uint64)), "Unsupported data type uint64"),
        (lambda: dist.reduce(npu([1], torch.uint64), 0), "ERR02007 DIST"),
        (lambda: dist.all_reduce(ones, ReduceOp.BAND), "Cannot use ReduceOp.BAND"),
        (lambda: dist.all_reduce(ones, ReduceOp.BOR), "Cannot use ReduceOp.BOR"),
        (lambda: dist.all_reduce(ones, ReduceOp.BXOR), "Cannot use ReduceOp.BXOR"),
        (lambda: dist.all_reduce(ones, dist._make_nccl_premul_sum(2.0)), "floating-point"),
        (lambda: dist.all_reduce(ones.t()), "must be contiguous"),
        (lambda: dist.send(ones[:, 0], 1), "must be contiguous"),
        (lambda: dist.all_reduce(torch.eye(2).to_sparse().npu()), "dense|Sparse"),
        (lambda: dist.broadcast(ones, group_src=size), "must be a rank from 0 to"),
        (lambda: dist.recv(ones), "any source"),
        (lambda: dist.all_gather([ones.to("npu:1")] * size, ones), "on one device"),
    ]
    for call, message in refusals:
        if rank == 0:
            with pytest.raises(RuntimeError, match=message):
                call()
        total = npu([rank])
        dist.all_reduce(total)
        same(total, [sum(range(size))])


def check_the_others_learn_of_a_refusal_when_that_rank_goes_on(rank, size):
    with pytest.raises(RuntimeError, match="Unsupported data type uint64"):
        dist.all_reduce(npu([1], torch.int64 if rank else torch.uint64))
    dist.barrier(device_ids=[torch.npu.current_device()])


def kinds():
    return [finding.kind for finding in hostnpu.findings()]


def check_a_reduction_in_float64_is_a_finding(rank, size):
    total = npu([1 + 2**-40], torch.float64)
    dist.all_reduce(total)
    same(total, [size * (1 + 2**-40)])
    assert kinds() == ["chip"]


def check_a_tensor_is_free_after_a_failed_call(rank, size):
    for finish in (lambda call: call(), lambda call: call(async_op=True).get_future().wait()):
        tensor = npu([1] * (rank + 1))
        with pytest.raises(RuntimeError, match="do not match"):
            finish(lambda tensor=tensor, **options: dist.all_reduce(tensor, **options))
        same(tensor.add_(1), [2] * (rank + 1))


def check_ranks_that_share_a_device_get_a_finding(rank, size):
    dist.all_reduce(npu([1]))
    assert kinds() == []
    total = torch.ones(1, device="npu:0")
    dist.all_reduce(total)
    same(total, [size])
    assert kinds() == ["chip"] * (size - 1)
