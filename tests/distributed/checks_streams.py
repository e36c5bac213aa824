import time

import torch
import torch.distributed as dist
from job import npu, races, same

import hostnpu
from support.blocked_stream import blocked
from support.graphs import captured


def check_traces_show_a_stream_of_their_own(rank, size):
    tensor = npu([[1, 2, 3]])
    with hostnpu.trace() as trace:
        dist.all_reduce(tensor)
        tensor.mul_(tensor)
    collective, operator = trace.launches
    assert collective.name == "hccl::all_reduce"
    assert collective.device == operator.device
    assert collective.stream != operator.stream
    assert list(map(tuple, collective.shapes)) == [(1, 3)]
    assert list(collective.dtypes) == [torch.float32]


def check_use_without_wait_is_a_race_with_the_right_answer(rank, size):
    for use in (torch.neg, torch.atan, torch.Tensor.cpu):
        tensor = npu([3, 4])
        if rank == 1:
            time.sleep(0.1)  # So that rank 0's transfer is still under way when it reads.
        work = dist.all_reduce(tensor, async_op=True)
        result = use(tensor)
        work.wait()
        (race,) = races()
        assert "hccl::all_reduce" in race.message
        assert race.file == __file__
        torch.testing.assert_close(result.cpu(), use(torch.tensor([3.0, 4.0]) * size))
        hostnpu.clear_findings()


def check_overwriting_an_input_is_a_race(rank, size):
    source, output = npu([rank]), npu([0] * size)
    work = dist.all_gather_single(output, source, async_op=True)
    source.neg()
    assert not races()
    source.fill_(-1)
    work.wait()
    assert len(races()) == 1
    same(output, list(range(size)))
    hostnpu.clear_findings()


def check_wait_orders_only_the_current_stream(rank, size):
    tensor, side = npu([1]), torch.npu.Stream()
    work = dist.all_reduce(tensor, async_op=True)
    with torch.npu.stream(side):
        work.wait()
        tensor.neg()
    assert not races()
    tensor.neg()
    assert len(races()) == 1
    torch.npu.synchronize()
    hostnpu.clear_findings()


def check_other_ways_to_wait(rank, size):
    def poll(work):
        while not work.is_completed():
            time.sleep(0.001)

    for wait in (poll, lambda _: torch.npu.synchronize(), lambda work: work.get_future().wait()):
        tensor = npu([1])
        wait(dist.all_reduce(tensor, async_op=True))
        same(tensor, [size])


def check_a_callback_may_wait_for_another_collective(rank, size):
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    same(dist.all_reduce(npu([1]), async_op=True).get_future().then(again).wait(), [size * size])


def check_a_dropped_tensor_is_not_reused_too_soon(rank, size):
    dist.all_reduce(torch.ones(1000, device="npu"), async_op=True)
    for _ in range(2):
        fresh = torch.zeros(1000, device="npu")
        dist.all_reduce(npu([0]), async_op=True)
        same(fresh, torch.zeros(1000))
    torch.npu.synchronize()


def check_the_host_does_not_wait_for_other_ranks(rank, size):
    groups = [dist.group.WORLD, dist.new_group()]
    tensors = [npu([1]), npu([2])]
    order = (0, 1) if rank == 0 else (1, 0)
    works = [dist.all_reduce(tensors[index], group=groups[index], async_op=True) for index in order]
    for work in works:
        work.wait()
    same(torch.cat(tensors), [size, 2 * size])


def check_wait_makes_the_stream_wait_and_not_the_host(rank, size):
    store, tensor = dist.distributed_c10d._get_default_store(), npu([1])
    if rank != 0:
        store.wait(["queued"])
    dist.all_reduce(tensor, async_op=True).wait()
    results = [tensor * 2, tensor.exp().log().round()]
    dist.all_reduce(tensor)
    if rank == 0:
        assert not torch.npu.current_stream().query()
        store.set("queued", "")
    same(torch.cat([*results, tensor]), [2 * size, size, size * size])


def check_a_race_behind_a_wait_has_the_answer_in_program_order(rank, size):
    store, tensor = dist.distributed_c10d._get_default_store(), npu([1])
    if rank != 0:
        store.wait(["raced"])
    dist.all_reduce(tensor, async_op=True).wait()
    doubled = tensor * 2
    with torch.npu.stream(torch.npu.Stream()):
        results = [doubled + 1, doubled.floor()]
    if rank == 0:
        store.set("raced", "")
    torch.npu.synchronize()
    same(torch.cat(results), [2 * size + 1, 2 * size])
    assert len(races()) == 2
    hostnpu.clear_findings()


def check_a_collective_on_a_blocked_stream(rank, size):
    tensor = npu([1])
    with blocked(torch.npu.current_stream()):
        tensor.add_(1)
        dist.all_reduce(tensor, async_op=True).wait()
        dist.all_reduce(tensor)
    same(tensor, [2 * size * size])


def check_collectives_are_captured(rank, size):
    x, gathered = npu([0, 0]), npu([0] * (2 * size))

    def step():
        doubled = x * 2
        dist.all_reduce(doubled)
        dist.all_gather_single(gathered, x, async_op=True).wait()
        return doubled + 1

    graph, y = captured(step)
    for value in (1, 5):
        x.fill_(value + rank)
        graph.replay()
        same(y, [2 * sum(range(value, value + size)) + 1] * 2)
        same(gathered, [value + each for each in range(size) for _ in "ab"])
    assert not races()


def check_a_group_has_options_and_a_name(rank, size):
    from torch_npu._C._distributed_c10d import ProcessGroupHCCL

    options = ProcessGroupHCCL.Options()
    options.hccl_config = {"hccl_buffer_size": 200}
    groups = dist.group.WORLD, dist.new_group(backend="hccl", pg_options=options)
    backends = [group._get_backend(torch.device("npu")) for group in groups]
    assert all(isinstance(backend, ProcessGroupHCCL) for backend in backends)
    assert len({backend.get_hccl_comm_name(rank) for backend in backends}) == 2
