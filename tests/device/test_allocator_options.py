"""The allocator's options, its history, and memory that comes from elsewhere."""

import ctypes
import pickle
from pathlib import Path

import pytest
import torch
import torch_npu
from torch.cuda import _memory_viz

from support import allocation_pattern, run_fresh
from support.extensions import build_library
from support.training import weights_after

MIB = 1 << 20


def block(size):
    return torch.empty(size, dtype=torch.uint8, device="npu")


@pytest.mark.parametrize("options", allocation_pattern.FIGURES)
def test_each_option_reserves_what_the_vendors_allocator_does(options):
    settings = allocation_pattern.settings(options)
    assert run_fresh(allocation_pattern.figures, **settings) == allocation_pattern.FIGURES[options]


@pytest.mark.fresh(PYTORCH_NPU_ALLOC_CONF="large_segment_size_mb:40")
def test_blocks_of_a_few_mebibytes_share_a_segment_of_the_chosen_size():
    block(4 * MIB)
    assert torch.npu.memory_reserved() == 40 * MIB


def test_expandable_segments_change_no_value():
    weights = run_fresh(weights_after, 2, PYTORCH_NPU_ALLOC_CONF="expandable_segments:True")
    assert torch.equal(weights, weights_after(2))


@pytest.mark.fresh(memory="200MiB")
def test_an_expandable_segment_gives_back_its_holes_and_keeps_the_rest():
    torch.npu.memory._set_allocator_settings("expandable_segments:True")
    first, hole, last = (block(size * MIB).fill_(size) for size in (30, 100, 31))
    del hole
    torch.npu.empty_virt_addr_cache()
    assert [part["total_size"] // MIB for part in torch.npu.memory_snapshot()] == [40, 60]
    assert torch.npu.mem_get_info()[0] == 100 * MIB
    assert first.eq(30).all() and last.eq(31).all()


@pytest.mark.fresh
@pytest.mark.parametrize(
    ("entry", "accepted"),
    [
        ("segment_size_mb:600", "from 20 to 512"),
        ("garbage_collection_threshold:1", "between 0 and 1"),
        ("roundup_power2_divisions:3", "a power of two"),
        ("roundup_power2_divisions:[256]", "a power of two"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(entry, accepted):
    with pytest.raises(RuntimeError, match=f"{entry.partition(':')[0]} accepts .*{accepted}"):
        torch.npu.memory._set_allocator_settings(f"large_segment_size_mb:64,{entry}")
    block(2 * MIB)
    assert torch.npu.memory_reserved() == 20 * MIB


@pytest.mark.fresh
def test_pytorchs_viewer_reads_a_snapshot(tmp_path):
    torch.npu.memory._record_memory_history()
    kept = block(3 * MIB)
    block(100)
    torch.npu.memory._dump_snapshot(tmp_path / "memory.pickle")
    torch.npu.memory._record_memory_history(None)

    snapshot = pickle.loads((tmp_path / "memory.pickle").read_bytes())
    events = snapshot["device_traces"][0]
    assert [(event["action"], event["size"]) for event in events] == [
        *[("segment_alloc", 20 * MIB), ("alloc", 3 * MIB), ("segment_alloc", 2 * MIB)],
        *[("alloc", 100), ("free_requested", 100), ("free_completed", 100)],
    ]
    assert events[1]["addr"] == kept.data_ptr()
    assert [frame["name"] for frame in events[1]["frames"][:1]] == ["block"]
    assert "total_reserved: 22.0MiB" in _memory_viz.segsum(snapshot)
    assert "cudaMalloc" in _memory_viz.trace(snapshot)
    assert torch.npu.memory._snapshot()["device_traces"][0] == []


@pytest.mark.fresh
def test_the_history_keeps_the_newest_events():
    torch.npu.memory._record_memory_history(context=None, max_entries=2)
    kept = [block(size) for size in (1, 2, 3)]
    events = torch.npu.memory._snapshot()["device_traces"][0]
    assert [(event["size"], event["frames"]) for event in events] == [(2, []), (len(kept), [])]
    with pytest.raises(ValueError, match="enabled is True; it accepts None, 'state', 'all'"):
        torch.npu.memory._record_memory_history(True)


@pytest.fixture(scope="module")
def plugged(tmp_path_factory):
    source = Path(__file__).with_name("plugged_allocator.c")
    return build_library(source, tmp_path_factory.mktemp("plugged"))


@pytest.mark.fresh
def test_a_plugged_allocator_replaces_the_cache(plugged):
    allocator = torch.npu.NPUPluggableAllocator(plugged, "plugged_alloc", "plugged_free")
    torch.npu.change_current_allocator(allocator)
    values = torch.arange(10.0, device="npu") * 2
    assert values.tolist() == list(range(0, 20, 2))
    assert (ctypes.CDLL(plugged).plugged_bytes(), torch.npu.memory_reserved()) == (40, 0)
    with pytest.raises(RuntimeError, match="once the device has been used"):
        torch.npu.change_current_allocator(allocator)


@pytest.mark.fresh
def test_a_pool_takes_its_segments_from_a_plugged_allocator(plugged):
    allocator = torch.npu.NPUPluggableAllocator(plugged, "plugged_alloc", "plugged_free")
    pool = torch.npu.MemPool(allocator.allocator())
    with torch.npu.use_mem_pool(pool):
        inside = block(100)
    block(3 * MIB)
    assert ctypes.CDLL(plugged).plugged_bytes() == 2 * MIB
    del inside, pool
    torch.npu.empty_cache()
    assert ctypes.CDLL(plugged).plugged_bytes() == 0


@pytest.mark.fresh(memory="8MiB")
def test_swapped_memory_takes_no_capacity():
    swapped = torch_npu.empty_with_swapped_memory([4, MIB], dtype=torch.float32, device="npu:0")
    assert torch.equal(swapped.fill_(3).cpu(), torch.full((4, MIB), 3.0))
    assert swapped.is_npu and torch.npu.mem_get_info() == (8 * MIB, 8 * MIB)


@pytest.mark.fresh
def test_raw_blocks_and_pinned_memory_are_counted():
    address = torch.npu.caching_allocator_alloc(400)
    assert torch.npu.memory_stats_as_nested_dict()["allocated_bytes"]["all"]["current"] == 512
    torch.npu.caching_allocator_delete(address)
    assert torch.npu.memory_allocated() == 0
    with pytest.raises(RuntimeError, match="invalid device pointer"):
        torch.npu.caching_allocator_delete(address)

    torch.empty(MIB, dtype=torch.uint8, pin_memory=True)
    torch.npu.host_empty_cache()
    stats = torch.npu.host_memory_stats()
    assert [stats[f"allocated_bytes.{when}"] for when in ("peak", "current")] == [MIB, 0]
    torch.npu.reset_peak_host_memory_stats()
    torch.npu.reset_accumulated_host_memory_stats()
    assert not any(torch.npu.host_memory_stats().values())
