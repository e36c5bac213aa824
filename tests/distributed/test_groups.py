"""Groups that break, or that need settings of their own. Their ranks are forked, which is quick."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

from support import Crashed, run_fresh


def join(path, body, rank, size, backend):
    store = dist.FileStore(path, size)
    dist.init_process_group(backend, store=store, rank=rank, world_size=size)
    dist.group.WORLD.set_timeout(timedelta(seconds=60))
    return body(rank, store)


@pytest.fixture
def ranks(tmp_path):
    """Calls `body(rank, store)` on each rank, and gives a future for each."""

    def start(body, size=2, backend="hccl", **settings):
        path, settings = str(tmp_path / "store"), {"GLOO_SOCKET_IFNAME": "lo", **settings}
        with ThreadPoolExecutor(size) as pool:
            return [
                pool.submit(run_fresh, join, path, body, rank, size, backend, **settings)
                for rank in range(size)
            ]

    return start


def results(futures):
    return [future.result() for future in futures]


def test_hccl_is_the_default(ranks):
    def body(rank, store):
        tensor = torch.ones(1, device="npu")
        dist.all_reduce(tensor)
        return dist.get_backend_config(), tensor.item()

    assert results(ranks(body, backend=None)) == [("npu:hccl", 2)] * 2


@pytest.mark.parametrize("call", ["all_reduce", "recv", "under_way"])
def test_the_others_raise_when_a_rank_is_killed(ranks, call):
    def body(rank, store):
        tensor = torch.ones(1 << 22, device="npu")
        dist.all_reduce(tensor)
        store.set(f"ready {rank}", "")
        if rank == 2:
            store.wait(["ready 0", "ready 1"])
            if call == "under_way":
                dist.all_reduce(tensor, async_op=True)
                time.sleep(0.005)
            os.kill(os.getpid(), signal.SIGKILL)
        with pytest.raises(dist.DistBackendError, match="Another rank may have ended"):
            for _ in range(2):
                dist.recv(tensor, 2) if call == "recv" else dist.all_reduce(tensor)
        with pytest.raises(dist.DistBackendError, match="can no longer be used"):
            dist.all_reduce(tensor)
        dist.destroy_process_group()
        return (tensor[:1] * 0).item()

    *survivors, victim = ranks(body, size=3)
    assert isinstance(victim.exception(), Crashed)
    assert results(survivors) == [0, 0]


def test_a_silent_rank_makes_the_others_time_out(ranks):
    def body(rank, store):
        if rank == 1:
            return store.wait(["done"])
        dist.group.WORLD.set_timeout(timedelta(milliseconds=300))
        with pytest.raises(RuntimeError, match="timeout of 300 ms"):
            dist.all_reduce(torch.ones(1, device="npu"))
        store.set("done", "")

    results(ranks(body))


def test_a_blocking_wait_has_a_timeout_and_can_be_repeated(ranks):
    def body(rank, store):
        if rank == 1:
            store.wait(["late"])
        tensor = torch.ones(1, device="npu")
        work = dist.all_reduce(tensor, async_op=True)
        if rank == 0:
            with pytest.raises(RuntimeError, match="timed out after 20 ms"):
                work.wait(timedelta(milliseconds=20))
            store.set("late", "")
        work.wait()
        return tensor.item()

    assert results(ranks(body, TORCH_HCCL_BLOCKING_WAIT=1)) == [2, 2]


@pytest.mark.parametrize(
    ("chip", "dtype", "op"),
    [
        ("310P", torch.int64, "SUM"),
        *(("310P", torch.int16, op) for op in ("PRODUCT", "MIN", "MAX")),
        ("910", torch.int16, "SUM"),
    ],
)
def test_reductions_that_an_older_chip_refuses(ranks, chip, dtype, op):
    def body(rank, store):
        with pytest.raises(RuntimeError, match=f"Unsupported data type.*{chip}.*{op} takes"):
            dist.all_reduce(torch.ones(1, dtype=dtype).npu(), getattr(dist.ReduceOp, op))

    results(ranks(body, size=1, chip=chip, strict=1))


def test_an_abort_cancels_a_receive(ranks):
    def body(rank, store):
        if rank == 1:
            return store.wait(["done"])
        work = dist.irecv(torch.ones(1, device="npu"), 1)
        time.sleep(0.05)
        dist.group.WORLD.abort()
        with pytest.raises(RuntimeError, match="shut down"):
            work.wait()
        store.set("done", "")

    results(ranks(body))


def test_a_shutdown_lets_a_send_finish(ranks):
    def body(rank, store):
        tensor = torch.full((1,), rank + 5, device="npu")
        if rank == 0:
            dist.isend(tensor, 1)
        else:
            time.sleep(0.1)
            dist.recv(tensor, 0)
        dist.destroy_process_group()
        return tensor.item()

    assert results(ranks(body)) == [5, 5]


def test_the_950_reduces_64_bit_types(ranks):
    def body(rank, store):
        def reduced(value, dtype, op):
            tensor = torch.tensor([value], dtype=dtype).npu()
            dist.all_reduce(tensor, op)
            return tensor.cpu().item()

        ops = dist.ReduceOp
        unsigned = [
            reduced((2**63 + 4, 2)[rank], torch.uint64, op)
            for op in (ops.SUM, ops.AVG, ops.MIN, ops.MAX)
        ]
        return reduced((1, 2**-40)[rank], torch.float64, ops.SUM), *unsigned

    expected = 1 + 2**-40, 2**63 + 6, 2**62 + 3, 2, 2**63 + 4
    assert results(ranks(body, chip="950")) == [expected] * 2


def test_a_chip_without_bfloat16_does_not_reduce_it(ranks):
    def body(rank, store):
        with pytest.raises(RuntimeError, match="Unsupported data type bfloat16"):
            dist.all_reduce(torch.empty(1, dtype=torch.bfloat16, device="npu"))

    results(ranks(body, size=1, chip="310P"))


def test_strict_mode_refuses_a_use_without_wait(ranks):
    def body(rank, store):
        tensor = torch.ones(1, device="npu")
        work = dist.all_reduce(tensor, async_op=True)
        with pytest.raises(RuntimeError, match="hccl::all_reduce"):
            tensor.neg()
        work.wait()
        return tensor.neg().item()

    assert results(ranks(body, strict=1)) == [-2, -2]
