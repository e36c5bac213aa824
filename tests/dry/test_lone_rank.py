"""One process plays one rank, and the others are taken to do the same."""

import pytest
import torch
import torch.distributed as dist
from torch import nn

import hostnpu
from hostnpu.dry import launcher
from support import run_fresh

GIB = 1 << 30


def as_rank(function, *arguments, ranks=4, rank=0):
    def job():
        torch.npu.set_device(rank % 8)
        dist.init_process_group("hccl")
        return function(*arguments)

    return run_fresh(job, dry=1, **launcher.environment(True, ranks, rank, "--"))


@pytest.mark.parametrize("rank", [0, 3])
def test_small_collectives_answer_as_if_all_ranks_were_alike(rank):
    def collectives():
        own = torch.tensor([1, 2, 3, 4], device="npu")
        total, largest, gathered, part, swapped = (own.clone() for _ in range(5))
        dist.all_reduce(total)
        dist.all_reduce(largest, dist.ReduceOp.MAX)
        gathered = own.new_empty(16)
        dist.all_gather_into_tensor(gathered, own)
        dist.reduce_scatter_tensor(part[:1], own)
        dist.all_to_all_single(swapped, own)
        dist.broadcast(own, 1)
        objects, settings = [None] * 4, [{"seed": rank}]
        dist.all_gather_object(objects, "mine")
        dist.broadcast_object_list(settings, 0)
        on_cpu = [None] * 4
        dist.all_gather_object(on_cpu, "mine", group=dist.new_group(backend="gloo"))
        dist.barrier(device_ids=[rank])
        values = [each.tolist() for each in (total, largest, gathered, part[:1], own)]
        return values, objects + on_cpu, settings

    assert as_rank(collectives, rank=rank) == (
        [[4, 8, 12, 16], [1, 2, 3, 4], [1, 2, 3, 4] * 4, [4 * (rank + 1)], [1, 2, 3, 4]],
        ["mine"] * 8,
        [{"seed": rank}],
    )


def test_a_wrong_call_is_still_refused():
    def gather_into_too_little():
        dist.all_gather_into_tensor(torch.empty(6, device="npu"), torch.ones(2, device="npu"))
        torch.npu.synchronize()

    with pytest.raises(RuntimeError, match="6 elements where 4 ranks of 2 need 8"):
        as_rank(gather_into_too_little)


def replicated(model):
    return nn.parallel.DistributedDataParallel(model.to_empty(device="npu"))


def sharded(model):
    from torch.distributed.fsdp import fully_shard

    for part in *model, model:
        fully_shard(part)
    return model.to_empty(device="npu")


def split(model):
    from torch.distributed.tensor import parallel

    styles = [parallel.ColwiseParallel(), parallel.RowwiseParallel()] * 2
    mesh = dist.init_device_mesh("npu", (dist.get_world_size(),))
    plan = {str(place): style for place, style in enumerate(styles)}
    return parallel.parallelize_module(model, mesh, plan).to_empty(device="npu")


@pytest.mark.parametrize(
    ("parallelize", "resident", "collectives"),
    [
        # The weights and Adam's two moments, and the buckets of DDP.
        (replicated, 4 * 4, {"all_reduce"}),
        (sharded, 3 * 4 / 16, {"all_gather", "reduce_scatter"}),
        (split, 3 * 4 / 16, {"all_reduce"}),
    ],
)
def test_ways_to_train_four_gibibytes_on_sixteen_ranks(parallelize, resident, collectives):
    def train():
        layers = (nn.Linear(2**14, 2**14, bias=False, device="meta") for _ in range(4))
        model = parallelize(nn.Sequential(*layers))
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(3):
            with hostnpu.trace() as trace:
                model(torch.ones(8, 2**14, device="npu")).sum().backward()
                optimizer.step()
                optimizer.zero_grad()
        names = {each.name[6:] for each in trace.launches if each.name.startswith("hccl::")}
        kinds = {each.kind for each in hostnpu.findings()}
        return torch.npu.memory_allocated() / GIB, names, kinds - {"assumed"}

    assert as_rank(train, ranks=16) == (pytest.approx(resident, rel=0.01), collectives, set())
