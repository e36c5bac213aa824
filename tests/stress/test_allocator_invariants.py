"""The caching allocator under random programs, on three streams and two devices."""

import contextlib
import itertools
from typing import NamedTuple

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import run_fresh
from support.blocked_stream import blocked

MIB = 1 << 20
CAPACITY = 96 * MIB


class Live(NamedTuple):
    tensor: torch.Tensor
    stream: torch.Stream
    mark: int  # In the first and the last byte.


def check_segments(segments):
    """Segments are disjoint, and each is tiled by blocks of which no free ones are neighbours."""
    spans = sorted((each["address"], each["address"] + each["total_size"]) for each in segments)
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))
    for segment in segments:
        blocks = segment["blocks"]
        starts = itertools.accumulate((b["size"] for b in blocks), initial=segment["address"])
        assert [block["address"] for block in blocks] == list(starts)[:-1]
        assert ("inactive", "inactive") not in itertools.pairwise(b["state"] for b in blocks)


def check_tensors(segments, live):
    """Each tensor has a block to itself, of its own stream, and has kept its bytes."""
    owners = {
        block["address"]: (block["size"], segment["device"], segment["stream"])
        for segment in segments
        for block in segment["blocks"]
        if block["state"] == "active_allocated"
    }
    assert sorted(owners) == sorted(each.tensor.data_ptr() for each in live)
    for tensor, stream, mark in live:
        size, *owner = owners[tensor.data_ptr()]
        assert owner == [stream.device_index, stream.stream_id]
        assert size % 512 == 0
        assert size >= len(tensor) + 32
        assert tensor[0].item() == tensor[-1].item() == mark


def check_statistics(device, segments, live):
    segments = [each for each in segments if each["device"] == device]
    blocks = [block for each in segments for block in each["blocks"]]
    split = [block for each in segments if len(each["blocks"]) > 1 for block in each["blocks"]]
    active = [block for block in blocks if block["state"] != "inactive"]
    expected = {
        "allocation": sum(each.stream.device_index == device for each in live),
        "active": len(active),
        "segment": len(segments),
        "allocated_bytes": sum(b["size"] for b in blocks if b["state"] == "active_allocated"),
        "active_bytes": sum(block["size"] for block in active),
        "requested_bytes": sum(block["requested_size"] for block in active),
        "reserved_bytes": sum(block["size"] for block in blocks),
        "inactive_split_bytes": sum(b["size"] for b in split if b["state"] == "inactive"),
    }
    stats = torch.npu.memory_stats(device)
    for name, value in expected.items():
        assert value == stats[f"{name}.all.current"] <= stats[f"{name}.all.peak"], name
        assert value == stats[f"{name}.all.allocated"] - stats[f"{name}.all.freed"], name
        assert value == sum(stats[f"{name}.{pool}_pool.current"] for pool in ("small", "large"))
    assert torch.npu.mem_get_info(device) == (CAPACITY - expected["reserved_bytes"], CAPACITY)
    assert stats["reserved_bytes.all.peak"] <= CAPACITY


def check(live):
    segments = torch.npu.memory_snapshot()
    check_segments(segments)
    check_tensors(segments, live)
    for device in range(2):
        check_statistics(device, segments, live)


@contextlib.contextmanager
def unless_full(device):
    """Running out is in order only once every segment that could be given back has been."""
    try:
        yield
    except torch.OutOfMemoryError:
        assert all(s["active_size"] for s in torch.npu.memory_snapshot() if s["device"] == device)


def marked(tensor, stream, mark):
    for end in (0, -1):
        tensor[end].copy_(torch.tensor(mark))
    return Live(tensor, stream, mark)


def take_step(live, mark, action, size, stream, choice):
    if action == "take":
        with torch.npu.stream(stream), unless_full(stream.device_index):
            live.append(marked(torch.empty(size, dtype=torch.uint8, device="npu"), stream, mark))
    elif action == "empty":
        torch.npu.empty_cache()
        assert all(segment["allocated_size"] for segment in torch.npu.memory_snapshot())
    elif not live:
        return
    elif action == "free":
        del live[choice % len(live)]
    elif action == "record":
        live[choice % len(live)].tensor.record_stream(stream)
    elif action == "grow":
        tensor, owner, old_mark = live[choice % len(live)]
        with torch.npu.stream(owner), unless_full(owner.device_index):
            tensor.resize_(len(tensor) + size)[-1].copy_(torch.tensor(old_mark))


def free_behind_a_busy_stream(live, busy):
    """The block must stay out of reach until the stream has caught up."""
    address = live[-1].tensor.data_ptr()
    with blocked(busy):
        live.pop().tensor.record_stream(busy)
        blocks = [block for each in torch.npu.memory_snapshot() for block in each["blocks"]]
        assert [b["state"] for b in blocks if b["address"] == address] == ["active_pending_free"]
        check(live)


def explore(examples):
    streams = [torch.npu.default_stream(0), torch.npu.Stream(0), torch.npu.Stream(1)]
    busy = torch.npu.Stream(0)
    steps = st.tuples(
        st.sampled_from(["take", "take", "take", "free", "free", "record", "grow", "empty"]),
        st.integers(1, 2000) | st.integers(MIB // 2, 2 * MIB) | st.integers(MIB, 70 * MIB),
        st.sampled_from(streams),
        st.integers(0, 99),
    )

    @settings(max_examples=examples, derandomize=True, deadline=None, database=None)
    @given(st.lists(steps, min_size=20, max_size=50))
    def run(program):
        live = []
        try:
            for mark, step in enumerate(program):
                take_step(live, mark, *step)
                check(live)
            if live:
                free_behind_a_busy_stream(live, busy)
        finally:
            live.clear()
        torch.npu.empty_cache()
        assert torch.npu.memory_snapshot() == []
        check(live)

    run()
    return torch.npu.memory_stats(0)["num_ooms"]


@pytest.mark.parametrize("configuration", [None, "max_split_size_mb:24"])
@pytest.mark.parametrize("examples", [10, pytest.param(400, marks=pytest.mark.long)])
def test_invariants_hold_under_any_program(examples, configuration):
    assert run_fresh(explore, examples, memory=CAPACITY, PYTORCH_NPU_ALLOC_CONF=configuration) > 0
