"""Run by test_extras.py with the extra `triton`."""

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra.cann import extension

import hostnpu


@pytest.fixture(autouse=True)
def _alone():
    torch.manual_seed(0)
    torch.npu.synchronize()
    hostnpu.clear_findings()


@triton.autotune([triton.Config({"BLOCK": 24}), triton.Config({"BLOCK": 16})], key=["count"])
@triton.jit
def multiply_add(x, y, out, count, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < count
    a, b = tl.load(x + places, inside), tl.load(y + places, inside)
    tl.store(out + places, tl.where(a > b, a * b + a, -b), inside)


def launch(x, y, out, count=None):
    count = count or out.numel()
    multiply_add[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](x, y, out, count)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_arithmetic_rounds_as_pytorchs(dtype):
    x, y = torch.randn(2, 100).to(dtype)
    out = torch.empty_like(x).npu()
    with hostnpu.trace() as trace:
        launch(x.npu(), y.npu(), out)
    assert torch.equal(out.cpu(), torch.where(x > y, x * y + x, -y))
    assert "multiply_add" in [each.name for each in trace.launches]


def test_bfloat16_in_products_sums_casts_and_atomics():
    @triton.jit
    def kernel(x, product, sums, total, flag):
        places = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
        block = tl.load(x + places)
        tl.store(product + places, tl.dot(block, block))
        tl.store(
            sums + tl.arange(0, 16),
            tl.sum(block, 1),
            (tl.arange(0, 16) >= 0) & (tl.load(flag) != 0.0),
        )
        tl.atomic_add(total, tl.max(block))

    x = torch.randn(16, 16).bfloat16()
    results = [torch.ones(shape).bfloat16().npu() for shape in ((16, 16), 16, 1)]
    kernel[(1,)](x.npu(), *results, torch.ones(1).npu())
    expected = (x.float() @ x.float()).bfloat16(), x.float().sum(1).bfloat16(), 1 + x.max()[None]
    torch.testing.assert_close([each.cpu() for each in results], list(expected))


def test_an_access_outside_a_tensor_is_named_and_not_made():
    x, out = torch.ones(40).npu(), torch.zeros(30).npu()
    with pytest.raises(RuntimeError, match="store through out reaches bytes 96 to 160.*has 120"):
        launch(x, x, out, count=40)
    assert out[24:].tolist() == [0] * 6
    with pytest.raises(ValueError, match="y cannot be accessed"):
        launch(x, x.cpu(), x)


def test_host_memory_must_be_pinned():
    @triton.jit
    def fill(to):
        tl.store(to + tl.arange(0, 4), 1.0)

    with pytest.raises(ValueError, match="argument to cannot be accessed"):
        fill[(1,)](torch.zeros(4))
    pinned = torch.zeros(4).pin_memory()
    fill[(1,)](pinned)
    torch.npu.synchronize()
    assert pinned.tolist() == [1] * 4


def test_loaded_addresses_are_followed_and_checked():
    @triton.jit
    def kernel(table, out):
        pointers = tl.load(table + tl.arange(0, 2)).to(tl.pointer_type(tl.float32))
        tl.store(out + tl.arange(0, 2), tl.load(pointers))

    small, large, out = (
        torch.full([1], 3.0).npu(),
        torch.full([1 << 22], 4.0).npu(),
        torch.zeros(2).npu(),
    )
    kernel[(1,)](torch.tensor([small.data_ptr(), large.data_ptr()]).npu(), out)
    assert out.tolist() == [3, 4]
    with pytest.raises(RuntimeError, match="load at 0x40 is outside"):
        kernel[(1,)](torch.tensor([small.data_ptr(), 64]).npu(), out)


def test_only_what_it_touches_can_race():
    x, out = torch.ones(100).npu(), torch.zeros(100).npu()
    torch.npu.synchronize()
    with torch.npu.stream(torch.npu.Stream()):
        launch(x, x, out, count=50)
    out[50:].neg_()
    x.abs()
    assert not hostnpu.findings()
    with (
        hostnpu.expect_findings("race"),
        pytest.warns(UserWarning, match="multiply_add.*may still be writing"),
    ):
        out[49:].neg_()


def test_it_is_captured():
    x, out, graph = torch.zeros(30).npu(), torch.zeros(30).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        launch(x + 1, x, out)
    assert not out.any()
    x.fill_(2)
    graph.replay()
    assert out.tolist() == [9] * 30
    assert not hostnpu.findings()


def test_parts_of_a_block():
    @triton.jit
    def kernel(x):
        block = tl.load(x + tl.arange(0, 8))
        part = extension.extract_slice(block, (1,), (3,), (2,)) + extension.get_element(block, (7,))
        tl.store(x + tl.arange(0, 8), extension.insert_slice(block, part, (0,), (3,), (1,)))

    kernel[(1,)](x := torch.arange(8.0).npu())
    assert x.tolist() == [8, 10, 12, 3, 4, 5, 6, 7]
