"""Copies between the host and a device, and between devices."""

import itertools

import pytest
import torch

import hostnpu
from support.blocked_stream import blocked

PATHS = [("cpu", "npu:0"), ("npu:0", "cpu"), ("npu:0", "npu:1")]
SHAPE = (4, 6)
LAYOUTS = {
    "contiguous": lambda base: base[:24].view(SHAPE),
    "offset": lambda base: base[5:29].view(SHAPE),
    "permuted": lambda base: base[:24].view(6, 4).t(),
    "strided": lambda base: base.view(8, 12)[1::2, ::2],
}
BROADCAST = {"row": lambda base: base[:6], "expanded": lambda base: base[7].expand(SHAPE)}
DTYPES = sorted(
    {d for d in vars(torch).values() if isinstance(d, torch.dtype) and "qint" not in str(d)}
    - {torch.quint8, torch.quint4x2, torch.quint2x4},
    key=str,
)


@pytest.mark.parametrize(("origin", "target"), PATHS)
@pytest.mark.parametrize("pinned", [False, True])
def test_every_pair_of_layouts_is_a_plain_transfer(origin, target, pinned):
    def place(tensor, device):
        return tensor.pin_memory() if pinned and device == "cpu" else tensor.to(device, copy=True)

    values = torch.randn(96)
    for read, write in itertools.product((LAYOUTS | BROADCAST).values(), LAYOUTS.values()):
        expected = torch.zeros(96)
        source, destination = place(values, origin), place(expected, target)
        write(expected).copy_(read(values))
        with hostnpu.trace() as trace:
            write(destination).copy_(read(source), non_blocking=pinned)
        torch.npu.synchronize()
        assert torch.equal(destination.cpu(), expected)
        assert trace.launches == []


@pytest.mark.parametrize(("origin", "target"), PATHS)
@pytest.mark.parametrize("non_blocking", [False, True])
def test_conjugate_and_negative_bits(origin, target, non_blocking):
    views = [lambda x: x, torch.conj, torch._neg_view, lambda x: torch._neg_view(x.conj())]
    values = torch.randn(5, dtype=torch.complex64)
    for read, write in itertools.product(views, views):
        expected = torch.zeros_like(values)
        destination = expected.to(target, copy=True)
        if target == "cpu":
            destination = destination.pin_memory()
        write(expected).copy_(read(values))
        write(destination).copy_(read(values.to(origin)), non_blocking=non_blocking)
        torch.npu.synchronize()
        assert torch.equal(destination.cpu(), expected)


@pytest.mark.fresh(chip="310P", strict=1)
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_any_dtype_and_rank_moves_on_any_chip():
    for dtype in DTYPES:
        raw = torch.randint(0, 2 if dtype == torch.bool else 256, (2,) * 9 + (16,)).byte()
        moved = raw.view(dtype).to("npu:0").transpose(0, 8)[:, 1].to("npu:1")
        assert moved.dtype == dtype
        assert torch.equal(moved.cpu().view(torch.uint8), raw.transpose(0, 8)[:, 1]), dtype
    assert hostnpu.findings() == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_where_a_dtype_converts(layout):
    host = LAYOUTS[layout](torch.randn(96))
    device = host.npu()
    for source, target in ((host, "npu"), (device, "cpu"), (device, "npu:1")):
        for non_blocking in (False, True):
            with hostnpu.trace() as trace:
                result = source.to(target, torch.float16, non_blocking=non_blocking)
            torch.npu.synchronize()
            assert torch.equal(result.cpu(), host.half())
            on_device = non_blocking or target == "npu:1"
            assert [launch.name for launch in trace.launches] == ["aclnnCast"] * on_device


def test_float8_converts_on_the_host_even_without_blocking():
    values = torch.randn(8)
    with hostnpu.trace() as trace:
        moved = values.pin_memory().to("npu", torch.float8_e5m2, non_blocking=True)
    assert trace.launches == []
    assert torch.equal(moved.cpu().float(), values.to(torch.float8_e5m2).float())


@pytest.mark.fresh(chip="310P")
def test_bfloat16_on_a_chip_without_it():
    values = torch.randn(8)
    assert torch.equal(values.to("npu", torch.bfloat16).cpu(), values.bfloat16())
    with pytest.raises(RuntimeError, match="DT_BFLOAT16"):
        values.to("npu", torch.bfloat16, non_blocking=True)


def test_strides_and_float64_survive_a_move():
    images = torch.randn(2, 3, 4, 5, dtype=torch.float64).to(memory_format=torch.channels_last)
    moved = images.npu()
    assert (moved.stride(), moved.dtype) == (images.stride(), torch.float64)
    assert torch.equal(moved.cpu(), images)


@pytest.mark.parametrize(("origin", "target"), PATHS)
def test_bad_copies_change_nothing(origin, target):
    destination = torch.zeros(3).to(target)
    with pytest.raises(RuntimeError, match="must match"):
        destination.copy_(torch.ones(4).to(origin))
    with pytest.raises(RuntimeError, match="more than one element of the written-to tensor"):
        destination.expand(2, 3).copy_(torch.ones(2, 3).to(origin))
    emptied = torch.ones(3).to(origin)
    emptied.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="needs 12 bytes of storage"):
        destination.copy_(emptied)
    assert destination.tolist() == [0, 0, 0]
    assert torch.empty(0, 3).to(origin).to(target).shape == (0, 3)


@pytest.mark.parametrize("value", [True, -(2**62), 0.1, 1 - 2j])
def test_item(value):
    host = torch.tensor([0, value], dtype=torch.float64 if value == 0.1 else None)
    assert host.npu()[1].item() == value


def test_a_pinned_transfer_does_not_wait_for_the_stream():
    pinned = torch.arange(4.0).pin_memory()
    assert pinned.is_pinned()
    assert pinned[1:].is_pinned()
    assert not pinned.clone().is_pinned()
    stream = torch.npu.current_stream()
    with blocked(stream):
        back = pinned.to("npu", non_blocking=True).to("cpu", non_blocking=True)
        assert not stream.query()
    assert back.is_pinned()
    assert back.tolist() == [0, 1, 2, 3]


@pytest.mark.fresh
def test_a_pinned_buffer_is_not_reused_during_its_transfer():
    with blocked(torch.npu.current_stream()):
        pinned = torch.ones(4).pin_memory()
        address = pinned.data_ptr()
        moved = pinned[1:].to("npu", non_blocking=True)
        del pinned
        other = torch.zeros(4).pin_memory()
        assert other.data_ptr() != address
    assert moved.tolist() == [1, 1, 1]
    assert torch.zeros(4).pin_memory().data_ptr() == address
    if hasattr(torch.accelerator, "empty_host_cache"):  # Not in PyTorch 2.10.
        torch.accelerator.empty_host_cache()
    assert other.tolist() == [0, 0, 0, 0]
    assert hostnpu.findings() == []


def test_dlpack_shares_memory():
    original = torch.arange(6.0).view(2, 3).to("npu:1")
    shared = torch.from_dlpack(original.t())
    shared.mul_(2)
    assert (shared.device, shared.stride()) == (original.device, (1, 3))
    assert original.tolist() == [[0, 2, 4], [6, 8, 10]]
