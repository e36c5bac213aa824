"""Each way of training in parallel, against one process on the CPU."""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

ROWS = 8
STEPS = 3


def make_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 16), nn.GELU(), nn.Linear(16, 5), nn.LayerNorm(5))


def whole(tensor):
    return (tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor).cpu()


def train_beside_one_process(wrap, rank=0, size=1):
    """`wrap` makes the model parallel. Each of `size` ranks takes its share of a batch."""
    reference = make_model()
    model = wrap(copy.deepcopy(reference).npu())
    optimizers = [
        torch.optim.SGD(each.parameters(), lr=0.1, momentum=0.9, foreach=False)
        for each in (model, reference)
    ]
    for _ in range(STEPS):
        inputs, targets = torch.randn(ROWS, 6), torch.randn(ROWS, 5)
        expected = nn.functional.mse_loss(reference(inputs), targets)
        expected.backward()
        inputs, targets = (batch.chunk(size)[rank].npu() for batch in (inputs, targets))
        loss = nn.functional.mse_loss(model(inputs), targets)
        loss.backward()

        loss = loss.detach().clone()
        dist.all_reduce(loss, dist.ReduceOp.AVG)
        torch.testing.assert_close(loss.cpu(), expected.detach())
        for ours, theirs in zip(model.parameters(), reference.parameters(), strict=True):
            torch.testing.assert_close(whole(ours.grad), theirs.grad)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()


def shard(model, **options):
    from torch.distributed.fsdp import fully_shard

    for module in (model[0], model[2], model):
        fully_shard(module, **options)
    return model


def check_distributed_data_parallel(rank, size):
    for options in (
        {"device_ids": [torch.npu.current_device()]},
        {"find_unused_parameters": True},
        {"gradient_as_bucket_view": True, "bucket_cap_mb": 1e-4},
    ):
        train_beside_one_process(lambda m, o=options: DistributedDataParallel(m, **o), rank, size)


def check_a_communication_hook(rank, size):
    from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

    def wrap(model):
        model = DistributedDataParallel(model)
        model.register_comm_hook(None, allreduce_hook)
        return model

    train_beside_one_process(wrap, rank, size)


def check_fully_shard(rank, size):
    train_beside_one_process(shard, rank, size)


def check_fully_shard_with_replicas(rank, size):
    mesh = dist.init_device_mesh("npu", (2, size // 2), mesh_dim_names=("replicate", "shard"))
    train_beside_one_process(lambda model: shard(model, mesh=mesh), rank, size)


def check_tensor_parallelism(rank, size):
    from torch.distributed.tensor import parallel

    mesh = dist.init_device_mesh("npu", (size,))
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    train_beside_one_process(lambda model: parallel.parallelize_module(model, mesh, plan))


def check_a_checkpoint_of_two_ranks(rank, size):
    """The job of two ranks saves, and a larger one loads."""
    import torch.distributed.checkpoint as checkpoint

    state = shard(make_model().npu()).state_dict()
    if size == 2:
        checkpoint.save(state, checkpoint_id=os.environ["CHECKPOINT"])
    for tensor in state.values():
        tensor.zero_()
    checkpoint.load(state, checkpoint_id=os.environ["CHECKPOINT"])
    loaded = {name: whole(tensor) for name, tensor in state.items()}
    torch.testing.assert_close(loaded, make_model().state_dict(), rtol=0, atol=0)
