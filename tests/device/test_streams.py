"""Streams, events and threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import hostnpu
from support.blocked_stream import blocked


@pytest.mark.parametrize("name", ["event", "stream"])
def test_a_wait_takes_its_argument_by_name(name):
    main, side = torch.npu.current_stream(), torch.npu.Stream()
    x = torch.ones(4, device="npu")
    hostnpu.clear_findings()
    getattr(side, f"wait_{name}")(**{name: main.record_event() if name == "event" else main})
    with torch.npu.stream(side):
        assert (x + 1).tolist() == [2] * 4
    assert hostnpu.findings() == []


def test_a_stream_context_selects_stream_and_device():
    side = torch.npu.Stream("npu:1")
    with hostnpu.trace() as trace, torch.npu.stream(side):
        assert torch.npu.current_stream() == torch.accelerator.current_stream() == side
        assert torch.npu.current_stream(0) == torch.npu.default_stream(0)
        torch.empty(2, device="npu").fill_(1)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.npu.current_stream, 1).result() == torch.npu.default_stream(1)
    assert [(launch.device, launch.stream) for launch in trace.launches] == [(1, side.stream_id)]
    assert torch.npu.current_device() == 0
    assert torch.npu.current_stream(1) == torch.npu.default_stream(1)
    with torch.npu.stream(None), torch.Stream("npu") as generic:
        assert torch.npu.current_stream() == generic


def test_streams_come_from_bounded_pools():
    assert len({torch.npu.Stream() for _ in range(100)}) == 32
    assert (torch.npu.Stream().priority, torch.npu.Stream(priority=-1).priority) == (0, -1)


def test_an_event_carries_order_to_another_stream():
    producer, consumer = torch.npu.Stream(), torch.npu.Stream()
    tensor = torch.ones(4).npu()
    assert torch.npu.Event().query()
    with blocked(producer):
        with torch.npu.stream(producer):
            tensor.fill_(2)
        event = producer.record_event()
        consumer.wait_event(event)
        with torch.npu.stream(consumer):
            tensor.mul_(3)
        assert not event.query()
        assert not consumer.query()
        assert torch.npu.default_stream().query()
    torch.npu.current_stream().wait_stream(consumer)
    assert tensor.tolist() == [6] * 4
    assert isinstance(event, torch.npu.Event)
    assert event.query()


def test_a_copy_between_devices_orders_both_streams():
    source = torch.ones(4).npu(0)
    with blocked(torch.npu.current_stream(0)):
        source.fill_(2)
        doubled = source.to("npu:1") * 2
        assert not torch.npu.current_stream(1).query()
    assert doubled.tolist() == [4] * 4


@pytest.mark.fresh(ASCEND_LAUNCH_BLOCKING=1)
def test_launch_blocking_leaves_nothing_to_race():
    tensor = torch.ones(4).npu()
    with torch.npu.stream(torch.npu.Stream()):
        tensor.fill_(2)
    tensor.lgamma_()
    with torch.npu.stream(torch.npu.Stream()):
        assert tensor.tolist() == [0] * 4
    assert [finding for finding in hostnpu.findings() if finding.kind == "race"] == []


def test_elapsed_time():
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    time.sleep(0.02)
    end.record()
    end.synchronize()
    assert 20 <= start.elapsed_time(end) < 20_000
    with pytest.raises(ValueError, match="must be recorded"):
        start.elapsed_time(torch.npu.Event(enable_timing=True))
    untimed = torch.npu.current_stream().record_event()
    with pytest.raises((RuntimeError, ValueError), match="enable_timing"):
        start.elapsed_time(untimed)


def test_an_event_stays_on_its_device():
    event = torch.npu.Event()
    event.record(torch.npu.current_stream(1))
    event.wait()
    with pytest.raises(RuntimeError, match="An event of npu:1 cannot be recorded on .* npu:0"):
        event.record()


def test_backward_runs_on_the_streams_of_forward():
    side = torch.npu.Stream()
    weight = torch.full((4,), 3.0).npu().requires_grad_()
    with torch.npu.stream(side):
        result = (weight * weight).to("npu:1")
        with hostnpu.trace() as trace:
            result.backward(torch.ones(4).to("npu:1"))
        assert weight.grad.tolist() == [6] * 4
    assert {launch.stream for launch in trace.launches if launch.device == 0} == {side.stream_id}


def thread_count():
    return len(list(Path("/proc/self/task").iterdir()))


@pytest.mark.fresh
@pytest.mark.parametrize("threads", [1, 3])
def test_kernels_take_pytorchs_threads(threads):
    torch.set_num_threads(threads)
    values = torch.randn(1 << 22)
    expected = values * values
    before = thread_count()
    moved = values.npu()
    assert torch.equal((moved * moved).cpu(), expected)
    assert thread_count() == before
    mapped = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
    assert len({p for p in mapped if p.name.startswith(("libgomp", "libomp", "libiomp"))}) == 1


@pytest.mark.fresh
def test_a_large_kernel_alone_starts_pytorchs_pool():
    torch.set_num_threads(3)
    values = torch.empty(1 << 22, device="npu")
    before = thread_count()
    values.fill_(1)
    assert thread_count() == before + 2


def test_large_kernels_from_many_threads_and_from_autograd():
    values = torch.randn(1 << 20)

    def gradient(device):
        leaf = values.to(device).requires_grad_()
        (leaf * leaf).backward(leaf.detach())
        return leaf.grad.cpu()

    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(gradient, ["npu:0", "npu:1"] * 4):
            assert torch.equal(result, values * values * 2)
