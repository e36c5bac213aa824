"""Many threads, and many launches."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import hostnpu
from support.processes import resident_bytes
from support.training import Training, weights_after

THREADS = 8
MIB = 1 << 20


@pytest.mark.fresh(strict=1)
@pytest.mark.parametrize("rounds", [3, pytest.param(300, marks=pytest.mark.long)])
def test_eight_threads_on_their_own_streams_over_two_devices(rounds):
    """Each trains a network, and passes tensors round a ring with the waits that a card needs."""
    inboxes = [queue.Queue() for _ in range(THREADS)]
    start = threading.Barrier(THREADS)

    def work(rank):
        start.wait()  # So that they also initialise the device together.
        stream = torch.npu.Stream(rank // 2 % 2)
        with torch.npu.stream(stream):
            training = Training()
            token = torch.zeros(1000).pin_memory().to("npu", non_blocking=True)
            for turn in range(rounds):
                training.step()
                inboxes[(rank + 1) % THREADS].put((token + rank, stream.record_event()))
                token, ready = inboxes[rank].get(timeout=60)
                reader = torch.npu.current_stream(token.device)
                reader.wait_event(ready)
                token.record_stream(reader)
                token = token.to(stream.device, copy=True)
                if turn % THREADS == rank:
                    torch.npu.empty_cache()
            return training.weights(), token.unique().item()

    with ThreadPoolExecutor(THREADS) as pool:
        results = list(pool.map(work, range(THREADS)))
    expected = weights_after(rounds)
    for rank, (weights, token) in enumerate(results):
        assert torch.equal(weights, expected)
        assert token == sum((rank - turn - 1) % THREADS for turn in range(rounds))
    assert {finding.kind for finding in hostnpu.findings()} <= {"untested"}
    torch.npu.empty_cache()
    assert torch.npu.memory_snapshot() == []


def one_operator():
    x = torch.ones(16, device="npu")
    return lambda: x * x, 1


def two_streams_and_both_routes():
    """The host never waits, so the checker has to forget by itself."""
    main, side = torch.npu.current_stream(), torch.npu.Stream()
    x = torch.ones(16, device="npu")

    def launch():
        side.wait_stream(main)
        with torch.npu.stream(side):
            y = (x * x).sin() + x
        main.wait_stream(side)
        y.record_stream(main)
        x.copy_(y.cos()).clamp_(0, 1).neg_().abs_()

    return launch, 8


def a_race_in_every_turn():
    side, x = torch.npu.Stream(), torch.ones(4096, 4, device="npu")
    rows = iter(range(1 << 30))

    def launch():
        row = x[next(rows) % len(x)].neg_()
        with torch.npu.stream(side):
            row.neg_().neg_().neg_()

    return launch, 4


@pytest.mark.long
@pytest.mark.fresh
@pytest.mark.parametrize(
    "program", [one_operator, two_streams_and_both_routes, a_race_in_every_turn]
)
def test_resident_memory_is_flat_over_a_million_launches(program):
    launch, count = program()
    with hostnpu.trace() as trace:
        launch()
    assert len(trace.launches) == count
    for _ in range(50_000 // count):
        launch()
    before = resident_bytes()
    for _ in range(1_000_000 // count):
        launch()
    growth = resident_bytes() - before
    print(f"{program.__name__}: resident memory grew by {growth} bytes")
    assert growth < MIB
    raced = any(finding.kind == "race" for finding in hostnpu.findings())
    assert raced == (program is a_race_in_every_turn)
