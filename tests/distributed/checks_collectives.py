"""Every rank can make every rank's input, so it works out the expected values on the CPU."""

import itertools
import warnings

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from job import npu, same
from torch.distributed import ReduceOp

import hostnpu

FLOATS = (torch.float16, torch.bfloat16, torch.float32)
INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def data(rank, *shape, dtype=torch.float32):
    """Small integers, whose sums and products are exact in every dtype that can hold them."""
    generator = torch.Generator().manual_seed(rank)
    return torch.randint(-3 if dtype.is_signed else 0, 4, shape, generator=generator).to(dtype)


def stacked(size, *shape, dtype=torch.float32):
    return torch.stack([data(rank, *shape, dtype=dtype) for rank in range(size)])


def blank(*shape, dtype=torch.float32):
    return torch.full(shape, 99).to(dtype).npu()


def check_the_backend_is_named(rank, size):
    assert dist.is_hccl_available()
    assert dist.get_backend() == "hccl"
    assert dist.get_default_backend_for_device("npu") == "hccl"


def check_all_reduce(rank, size):
    """Up to 1,024 bytes travel with the comparison of the calls, and more go through Gloo."""
    for dtype, rows in itertools.product(FLOATS + INTEGERS, (5, 32, 33)):
        inputs = stacked(size, rows, 8, dtype=dtype).double()
        expectations = [
            (ReduceOp.SUM, inputs.sum(0)),
            (ReduceOp.AVG, inputs.mean(0)),
            (ReduceOp.PRODUCT, inputs.prod(0)),
            (ReduceOp.MIN, inputs.amin(0)),
            (ReduceOp.MAX, inputs.amax(0)),
        ]
        for op, expected in expectations:
            tensor = data(rank, rows, 8, dtype=dtype).npu()
            dist.all_reduce(tensor, op)
            same(tensor, (expected if dtype in FLOATS else expected.long()).to(dtype))


def check_a_small_sum_has_the_same_bits_on_every_rank(rank, size):
    terms = torch.randn(size, 64, generator=torch.Generator().manual_seed(0))
    tensor = terms[rank].npu()
    dist.all_reduce(tensor)
    assert torch.equal(tensor.cpu(), sum(terms))


def check_all_reduce_of_odd_tensors(rank, size):
    for shape, dtype in [((), torch.int64), ((0, 3), torch.float32), ((3,), torch.complex64)]:
        tensor = data(rank, *shape, dtype=dtype).npu()
        dist.all_reduce(tensor)
        same(tensor, stacked(size, *shape, dtype=dtype).sum(0))

    whole = data(rank, 3, 300_001).npu()
    dist.all_reduce(whole[1])
    expected = data(rank, 3, 300_001)
    expected[1] = stacked(size, 3, 300_001).sum(0)[1]
    same(whole, expected)


def check_premultiplied_sum(rank, size):
    for factor in (rank + 0.5, npu([rank + 0.5])):
        tensor = data(rank, 6).npu()
        dist.all_reduce(tensor, dist._make_nccl_premul_sum(factor))
        same(tensor, sum(data(each, 6) * (each + 0.5) for each in range(size)))


def check_reduce_leaves_the_other_ranks_alone(rank, size):
    tensor = data(rank, 9).npu()
    dist.reduce(tensor, dst=1)
    same(tensor, stacked(size, 9).sum(0) if rank == 1 else data(rank, 9))


def check_broadcast_carries_any_dtype(rank, size):
    for dtype in (*FLOATS, *INTEGERS, torch.float64, torch.complex64):
        tensor = data(rank, 2, 5, dtype=dtype).npu()
        dist.broadcast(tensor, src=size - 1)
        same(tensor, data(size - 1, 2, 5, dtype=dtype))


def check_all_gather(rank, size):
    outputs = [blank(each + 1, 2) for each in range(size)]
    dist.all_gather(outputs, data(rank, rank + 1, 2).npu())
    for each, output in enumerate(outputs):
        same(output, data(each, each + 1, 2))

    output = blank(size * 3, 2, dtype=torch.float64)
    dist.all_gather_single(output, data(rank, 3, 2, dtype=torch.float64).npu())
    same(output, stacked(size, 3, 2, dtype=torch.float64).flatten(0, 1))

    in_place = blank(size, 4)
    in_place[rank] = data(rank, 4).npu()
    dist.all_gather_single(in_place, in_place[rank])
    same(in_place, stacked(size, 4))


def check_gather(rank, size):
    outputs = [blank(3) for _ in range(size)] if rank == 1 else None
    dist.gather(data(rank, 3).npu(), outputs, dst=1)
    output = blank(size, 3) if rank == 0 else None
    dist.gather_single(data(rank, 3).npu(), output, dst=0)
    if rank < 2:
        same(torch.stack(outputs) if rank == 1 else output, stacked(size, 3))


def check_scatter(rank, size):
    output = blank(3)
    dist.scatter(output, list(stacked(size, 3).npu()) if rank == 1 else None, src=1)
    same(output, data(rank, 3))


def check_reduce_scatter(rank, size):
    output = blank(rank + 1)
    dist.reduce_scatter(output, [data(rank, each + 1).npu() for each in range(size)], ReduceOp.MAX)
    same(output, stacked(size, rank + 1).amax(0))

    source, output = data(rank, size, 5).npu(), blank(5)
    dist.reduce_scatter_single(output, source, ReduceOp.AVG)
    same(output, stacked(size, size, 5).mean(0)[rank])
    same(source, data(rank, size, 5))

    dist.reduce_scatter_single(source[rank], source)
    same(source[rank], stacked(size, size, 5).sum(0)[rank])


def check_all_to_all(rank, size):
    source, output = data(rank, size, 3).npu(), blank(size, 3)
    dist.all_to_all_single(output, source)
    same(output, stacked(size, size, 3)[:, rank])
    dist.all_to_all_single(source, source)
    same(source, stacked(size, size, 3)[:, rank])

    def part(sender, receiver):
        return data(sender * size + receiver, (sender + 2 * receiver) % 3, 2)

    sent = [part(rank, each) for each in range(size)]
    expected = [part(each, rank) for each in range(size)]
    output = blank(*torch.cat(expected).shape)
    splits = [len(rows) for rows in expected], [len(rows) for rows in sent]
    dist.all_to_all_single(output, torch.cat(sent).npu(), *splits)
    same(output, torch.cat(expected))

    outputs = [blank(*rows.shape) for rows in expected]
    dist.all_to_all(outputs, [rows.npu() for rows in sent])
    same(torch.cat(outputs), torch.cat(expected))


def check_barrier_waits_for_every_rank(rank, size):
    store = dist.distributed_c10d._get_default_store()
    store.add("arrived", 1)
    dist.barrier(device_ids=[torch.npu.current_device()])
    assert store.add("arrived", 0) == size


def check_send_and_receive(rank, size):
    if rank % 2 == 0:
        dist.send(data(rank, 4).npu(), rank + 1)
    else:
        output = blank(2, 2)
        assert dist.recv(output, rank - 1) == rank - 1
        same(output.view(4), data(rank - 1, 4))


def check_tags_that_do_not_match_are_a_finding(rank, size):
    first, second = blank(1), blank(1)
    works = [dist.isend(npu([1]), rank ^ 1, tag=7), dist.isend(npu([2]), rank ^ 1, tag=2**31 - 1)]
    dist.recv(first, rank ^ 1, tag=2**31 - 1)
    dist.recv(second, rank ^ 1, tag=7)
    for work in works:
        work.wait()
    same(torch.cat([first, second]), [1, 2])
    assert [finding for finding in hostnpu.findings() if "ignores tags" in finding.message]


def check_batched_ring(rank, size):
    for step in (1, 0):
        outputs = [blank(100_000), blank(3)]
        batch = [
            dist.P2POp(dist.isend, data(rank, len(output)).npu(), (rank + step) % size)
            for output in outputs
        ]
        batch += [dist.P2POp(dist.irecv, output, (rank - step) % size) for output in outputs]
        for work in dist.batch_isend_irecv(batch):
            work.wait()
        for output in outputs:
            same(output, data((rank - step) % size, len(output)))


def check_coalesced_forms(rank, size):
    for device in (None, torch.device("npu")):
        tensors = [data(rank, 2).npu(), data(rank, 3, dtype=torch.int64).npu()]
        with dist._coalescing_manager(device=device, async_ops=True) as batch:
            for tensor in tensors:
                dist.all_reduce(tensor)
        batch.wait()
        same(tensors[0], stacked(size, 2).sum(0))
        same(tensors[1], stacked(size, 3, dtype=torch.int64).sum(0))

    gathered, scattered = [blank(size, 2), blank(size, 3)], [blank(2), blank(3)]
    with dist._coalescing_manager():
        for output in gathered:
            dist.all_gather_single(output, data(rank, output.size(1)).npu())
    with dist._coalescing_manager():
        for output in scattered:
            dist.reduce_scatter_single(output, data(rank, size, len(output)).npu())
    lists = [[blank(2), blank(3)] for _ in range(size)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        dist.all_gather_coalesced(lists, [data(rank, 2).npu(), data(rank, 3).npu()])
    for index, length in enumerate((2, 3)):
        same(gathered[index], stacked(size, length))
        same(scattered[index], stacked(size, size, length).sum(0)[rank])
        same(torch.stack([outputs[index] for outputs in lists]), stacked(size, length))


def check_object_forms(rank, size):
    everyone = [{"rank": "x" * each} for each in range(size)]
    gathered = [None] * size
    dist.all_gather_object(gathered, everyone[rank])
    assert gathered == everyone

    gathered = [None] * size if rank == 1 else None
    dist.gather_object(everyone[rank], gathered, dst=1)
    assert gathered == (everyone if rank == 1 else None)

    objects = [everyone[rank]]
    dist.broadcast_object_list(objects, src=1)
    assert objects == [everyone[1]]

    dist.scatter_object_list(objects, everyone if rank == 0 else None, src=0)
    assert objects == [everyone[rank]]

    (dist.recv_object_list if rank % 2 else dist.send_object_list)(objects, rank ^ 1)
    assert objects == [everyone[rank & ~1]]


def check_functional_forms(rank, size):
    world, inputs = dist.group.WORLD, stacked(size, size, 2)
    tensor = inputs[rank].npu()
    same(functional.all_reduce(tensor, "avg", world) + 0, inputs.mean(0))
    same(functional.broadcast(tensor, 1, world) + 0, inputs[1])
    same(functional.all_gather_single(tensor, 1, world) + 0, torch.cat(list(inputs), 1))
    same(functional.reduce_scatter_single(tensor, "sum", 0, world)[0] + 0, inputs.sum(0)[rank])
    same(functional.all_to_all_single(tensor, None, None, world) + 0, inputs[:, rank])
    for result in functional.all_reduce_coalesced([tensor, tensor], "max", world):
        same(result + 0, inputs.amax(0))
    same(tensor, inputs[rank])


def check_subgroups(rank, size):
    for members in ([size - 1], list(range(1, size)), [0, size - 1]):
        group = dist.new_group(members)
        if rank not in members:
            continue
        assert dist.get_backend(group) == "hccl"
        total, last = npu([rank + 1]), npu([rank])
        dist.all_reduce(total, group=group)
        dist.broadcast(last, src=size - 1, group=group)
        same(torch.cat([total, last]), [sum(members) + len(members), size - 1])
        dist.destroy_process_group(group)


def check_a_group_for_both_devices(rank, size):
    group = dist.new_group(backend="cpu:gloo,npu:hccl")
    for device in ("cpu", "npu"):
        tensor = torch.ones(2, device=device)
        dist.all_reduce(tensor, group=group)
        assert tensor.tolist() == [size, size]


def check_many_asynchronous_calls(rank, size):
    tensors = [npu([rank, index]) for index in range(50)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    for work in reversed(works):
        assert work.wait()
    same(torch.stack(tensors), [[sum(range(size)), index * size] for index in range(50)])


def check_extremes_keep_a_nan_from_any_rank(rank, size):
    values = torch.randn(size, size + 8, generator=torch.Generator().manual_seed(0))
    values.fill_diagonal_(torch.nan)
    values[0, -1], values[-1, -2] = torch.inf, -torch.inf
    for dtype in FLOATS:
        for op, reduce in (dist.ReduceOp.MAX, torch.amax), (dist.ReduceOp.MIN, torch.amin):
            result = values[rank].to(dtype).npu()
            dist.all_reduce(result, op)
            expected = reduce(values.to(dtype), 0)
            torch.testing.assert_close(result.cpu(), expected, rtol=0, atol=0, equal_nan=True)
