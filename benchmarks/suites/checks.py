"""What the race checker costs. A process reads its settings once, so each side has its own."""

import contextlib
import functools
import multiprocessing
import os
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

import torch

from benchmarks import Case, Work
from benchmarks.suites.models import llama_step

Prepare = Callable[[str], Work]


def small_layers_step(device: str) -> Work:
    """Nearly all launch overhead, which is the worst case."""
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(2, 8, 16).to(device)

    def step() -> None:
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def serve(requests: Connection, prepare: Prepare, check: bool) -> None:
    os.environ["HOSTNPU_CHECK"] = str(int(check))
    torch.set_num_threads(1)  # Idle threads spin, and would take the other side's cores.
    work = prepare("npu")
    with contextlib.suppress(EOFError):
        while requests.recv():
            work()
            requests.send(True)


def in_process(prepare: Prepare, check: bool) -> Work:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=serve, args=(theirs, prepare, check), daemon=True).start()
    theirs.close()  # So that a failure there is an EOFError here.

    def work() -> None:
        ours.send(True)
        ours.recv()

    work()
    return work


def upload(pinned: bool) -> Work:
    source = torch.ones(64 << 20, dtype=torch.int8, pin_memory=pinned)
    return functools.partial(source.to("npu").copy_, source)


def fill_columns(count: int, rounds: int) -> Work:
    """Two streams take alternate columns, so each launch is checked against the other's log."""
    streams = torch.npu.Stream(), torch.npu.Stream()
    columns = torch.empty(8, count, device="npu").unbind(1)

    def work() -> None:
        for _ in range(rounds):
            for index, column in enumerate(columns):
                torch.npu.set_stream(streams[index % 2])
                column.zero_()
            torch.npu.synchronize()
        torch.npu.set_stream(torch.npu.default_stream())

    return work


def cases() -> Iterator[Case]:
    yield Case(
        "blocking upload of 64 MiB, pinned against pageable",
        functools.partial(upload, True),
        functools.partial(upload, False),
        target=1 / 1.5,
    )
    yield Case(
        "10,000 columns on two streams, against 10 times 1,000",
        functools.partial(fill_columns, 10_000, 1),
        functools.partial(fill_columns, 1_000, 10),
        target=1 / 2,
    )
    for name, prepare in (("Llama", llama_step), ("tiny transformer", small_layers_step)):
        yield Case(
            f"{name} training step, against HOSTNPU_CHECK=0",
            functools.partial(in_process, prepare, True),
            functools.partial(in_process, prepare, False),
            target=1 / 1.1,
        )
