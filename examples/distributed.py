"""Trains a small network on several simulated devices, as one would on Ascend cards.

torchrun --standalone --nproc-per-node 2 examples/distributed.py

docs/distributed.md has the commands for more ranks and for two machines.
"""

import os

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl")
    torch.manual_seed(dist.get_rank())  # Each rank draws other data.

    network = nn.Sequential(nn.Linear(8, 64), nn.GELU(), nn.Linear(64, 1))
    model = DistributedDataParallel(network.npu())
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)

    for step in range(101):
        inputs = torch.randn(32, 8, device="npu")
        loss = nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            mean = loss.detach()
            dist.all_reduce(mean, dist.ReduceOp.AVG)
            if dist.get_rank() == 0:
                print(f"step {step:3}: mean loss {mean.item():.4f}")

    dist.destroy_process_group()


if __name__ == "__main__":
    main()
