"""The caching allocator: torch_npu's sizes, the statistics, and running out."""

import re
import time

import pytest
import torch

import hostnpu
from support.blocked_stream import blocked
from support.processes import resident_bytes

MIB = 1 << 20


def take(size, device="npu"):
    return torch.empty(size, dtype=torch.uint8, device=device)


@pytest.mark.fresh
def test_rounding_and_segments():
    for size, allocated, reserved in [
        (0, 0, 0),
        (480, 512, 2 * MIB),
        (512, 1024, 2 * MIB),
        (MIB - 32, MIB, 2 * MIB),
        (MIB, MIB + 512, 20 * MIB),
        (9 * MIB, 9 * MIB + 512, 20 * MIB),
        (10 * MIB, 10 * MIB + 512, 12 * MIB),
        (11 * MIB, 12 * MIB, 12 * MIB),  # The rest is too small to split off.
    ]:
        tensor = take(size)
        assert (torch.npu.memory_allocated(), torch.npu.memory_reserved()) == (allocated, reserved)
        assert torch.npu.memory_reserved(1) == 0
        del tensor
        assert (torch.npu.memory_allocated(), torch.npu.memory_reserved()) == (0, reserved)
        torch.npu.empty_cache()
    assert torch.npu.max_memory_allocated() == torch.accelerator.max_memory_allocated() == 12 * MIB
    assert torch.npu.max_memory_reserved() == 20 * MIB
    assert re.search(r"reserved_bytes.all +0 +20,971,520", torch.npu.memory_summary())
    torch.npu.reset_peak_memory_stats()
    assert torch.npu.max_memory_allocated() == 0


@pytest.mark.fresh(chip="950")
def test_the_950_adds_no_padding():
    _tensor = take(512)
    assert torch.npu.memory_allocated() == 512


@pytest.mark.fresh(memory="128MiB")
def test_out_of_memory():
    kept = torch.arange(4.0).npu()
    take(100 * MIB)
    assert torch.npu.mem_get_info() == (24 * MIB, 128 * MIB)
    larger = take(110 * MIB)  # Fits only once the cache is emptied.
    with pytest.raises(torch.OutOfMemoryError) as error:
        take(30 * MIB)
    assert str(error.value).startswith(
        "NPU out of memory. Tried to allocate 32.00 MiB (NPU 0; 128.00 MiB total capacity; "
        "110.00 MiB already allocated; 110.00 MiB current active; 14.00 MiB free; "
        "114.00 MiB reserved in total by PyTorch)"
    )
    assert "max_split_size_mb" in str(error.value)
    assert torch.npu.memory_stats()["num_ooms"] == 1
    take(30 * MIB, "npu:1")
    del larger
    take(30 * MIB)
    assert (kept * 2).tolist() == [0, 2, 4, 6]


@pytest.mark.fresh(memory="128MiB")
def test_memory_fraction():
    torch.npu.set_per_process_memory_fraction(0.25)
    take(30 * MIB)
    with pytest.raises(torch.OutOfMemoryError, match="128.00 MiB free; 32.00 MiB allowed; "):
        take(32 * MIB)
    with pytest.raises(ValueError, match="from 0 to 1"):
        torch.npu.set_per_process_memory_fraction(1.5)
    torch.npu.set_per_process_memory_fraction(1.0)
    take(120 * MIB)


@pytest.mark.fresh(PYTORCH_NPU_ALLOC_CONF="max_split_size_mb:32")
def test_an_oversize_block_is_not_split():
    take(63 * MIB)
    _small = take(11 * MIB)
    assert torch.npu.memory_reserved() == (64 + 12) * MIB
    _large = take(50 * MIB)
    assert torch.npu.memory_allocated() == (64 + 12) * MIB


@pytest.mark.fresh(PYTORCH_NO_NPU_MEMORY_CACHING=1)
def test_without_caching():
    tensor = torch.ones(1000, device="npu")
    assert torch.npu.memory_reserved() == 4096
    assert tensor.sum().item() == 1000
    del tensor
    free, total = torch.npu.mem_get_info()
    assert free == total


@pytest.mark.fresh
def test_a_block_belongs_to_its_stream():
    address = take(100).data_ptr()
    with torch.npu.stream(torch.npu.Stream()):
        assert take(100).data_ptr() != address
    assert take(100).data_ptr() == address


@pytest.mark.fresh
def test_record_stream_defers_reuse():
    side = torch.npu.Stream()
    tensor = take(100)
    address = tensor.data_ptr()
    with blocked(side):
        tensor.record_stream(side)
        del tensor
        assert take(100).data_ptr() != address
        stats = torch.npu.memory_stats()
        assert (stats["allocated_bytes.all.current"], stats["active_bytes.all.current"]) == (0, 512)
    assert take(100).data_ptr() == address


@pytest.mark.fresh(chip="310P")
def test_record_stream_does_not_use_up_the_chips_events():
    side = torch.npu.Stream()
    tensors = [take(1) for _ in range(3000)]
    for tensor in tensors:
        tensor.record_stream(side)
    del tensor, tensors
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == 0


@pytest.mark.fresh
@pytest.mark.parametrize("limit", [1, 7, 64])
def test_history_is_bounded_and_keeps_the_peak(limit):
    before = time.monotonic_ns()
    hostnpu.record_memory_history(limit)
    assert not torch.npu.is_initialized()
    for step in range(1000):
        take(11 * MIB if step == 333 else 100)
    history = hostnpu.memory_history()
    assert limit // 2 <= len(history) <= limit
    assert max(sample.allocated for sample in history) == 12 * MIB
    assert history[-1].reserved == 14 * MIB
    times = [before, *(sample.time_ns for sample in history), time.monotonic_ns()]
    assert times == sorted(times)
    hostnpu.record_memory_history(0)
    take(1)
    assert hostnpu.memory_history() == []


@pytest.mark.fresh
def test_a_merged_sample_starts_when_its_memory_was_first_held():
    hostnpu.record_memory_history(2)
    _weights = take(MIB)
    loaded = time.monotonic_ns()
    for step in range(8):
        take((2 + step) * MIB)
    assert hostnpu.memory_history()[0].time_ns <= loaded


@pytest.mark.fresh(memory="64GiB", devices=8)
def test_resident_memory():
    (torch.ones(16) * 2).tolist()
    before = resident_bytes()
    for device in range(8):
        (torch.ones(16, device=f"npu:{device}") * 2).tolist()
    _untouched = take(1 << 30)
    assert resident_bytes() - before < 50_000_000
