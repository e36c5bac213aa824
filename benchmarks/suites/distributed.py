"""All-reduce between two processes on loopback, beside plain Gloo on CPU tensors."""

import atexit
import functools
import multiprocessing
import os
from collections.abc import Iterator
from multiprocessing.connection import Connection

import torch
import torch.distributed as dist

from benchmarks import Case, Work, on_both


def cases() -> Iterator[Case]:
    yield on_both("all_reduce 64 MB (Gloo)", functools.partial(all_reduce, 64 << 20), target=0.8)
    yield on_both("all_reduce 4 B (Gloo)", functools.partial(all_reduce, 4), target=0.7)


def all_reduce(size: int, device: str) -> Work:
    partner, tensor = start_partner(), zeros(size, device)

    def work() -> None:
        partner.send((size, device))
        dist.all_reduce(tensor)

    return work


@functools.lru_cache(maxsize=2)
def zeros(size: int, device: str) -> torch.Tensor:
    return torch.zeros(size // 4, device=device)


@functools.cache
def start_partner() -> Connection:
    """Makes this process rank 0. Rank 1 joins each all-reduce that it is told of."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    context = multiprocessing.get_context("spawn")
    orders, partner = context.Pipe(duplex=False)
    context.Process(target=follow, args=(store.port, orders), daemon=True).start()
    join(store, 0)
    atexit.register(dist.destroy_process_group)
    return partner


def follow(port: int, orders: Connection) -> None:
    join(dist.TCPStore("127.0.0.1", port), 1)
    while True:
        dist.all_reduce(zeros(*orders.recv()))


def join(store: dist.Store, rank: int) -> None:
    torch.npu.set_device(rank)
    dist.init_process_group("cpu:gloo,npu:hccl", store=store, rank=rank, world_size=2)
