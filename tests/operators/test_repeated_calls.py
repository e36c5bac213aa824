"""A repeated call is looked up. It must do all that the first one did."""

import ctypes
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import hostnpu
from support import acl
from support.processes import resident_bytes

from .c_arguments import real

REPEATS = 3
MIB = 1 << 20


def both(*shape):
    values = torch.randn(shape)
    return values, values.npu()


CALLS = {
    "add": lambda x, y: x + y,
    "the same tensor twice": lambda x, y: x * x,
    "number": lambda x, y: x * 3,
    "in place": lambda x, y: x.sub_(y),
    "out": lambda x, y: torch.add(x, y, out=y),
    "transposed": lambda x, y: x.t() - y,
    "cat": lambda x, y: torch.cat([y, x, y], 1),
    "copy": lambda x, y: x.copy_(y.t()),
    "cast": lambda x, y: x.half(),
    "matmul": lambda x, y: x[None] @ y,
    "several results": lambda x, y: torch.cat(torch.native_layer_norm(x, [4], y[0], None, 0.1), 1),
    "no elements": lambda x, y: x[:0] + y[4:],
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_call_works_on_its_own_tensors(call):
    kept = []
    for start in range(REPEATS):
        (x, our_x), (y, our_y) = both(8, 4), both(8, 4)
        rows = slice(start, start + 4)
        kept.append((call(our_x[rows], our_y[4:]), our_x, our_y))
        torch.testing.assert_close([t.cpu() for t in kept[-1]], [call(x[rows], y[4:]), x, y])


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_keeps_no_reference_and_drops_none(call):
    x, y = torch.ones(4, 4, device="npu"), torch.ones(4, 4, device="npu")
    for _ in range(REPEATS):
        call(x, y)
        assert (x._use_count(), y._use_count()) == (1, 1)


def test_calls_that_differ_in_one_thing_are_not_confused():
    x = torch.arange(-8, 8).view(4, 4)
    ours = x.npu()
    calls = [lambda t, n=number: t * n for number in (1, 1.0, True, 2, 0.0, -0.0)]
    calls += [lambda t, d=dim: t.sum(d) for dim in (0, 1, (0, 1))]
    calls += [lambda t: t + t, lambda t: t + t.t(), lambda t: t + t[0], lambda t: t + t.float()]
    calls += [lambda t: torch.add(t, t, alpha=2), lambda t: t + torch._neg_view(t)]
    for call in calls * REPEATS:
        got, expected = call(ours).cpu(), call(x)
        assert got.dtype == expected.dtype and got.numpy().tobytes() == expected.numpy().tobytes()


def test_the_default_dtype_counts():
    x = torch.arange(1, 5, device="npu")
    try:
        for dtype in [torch.float32, torch.float16] * REPEATS:
            torch.set_default_dtype(dtype)
            assert (x / x).dtype == dtype
    finally:
        torch.set_default_dtype(torch.float32)


def test_overlap_is_still_refused():
    x = torch.ones(16, device="npu")
    for _ in range(REPEATS):
        x[:4].add_(x[8:12])
        with pytest.raises(RuntimeError, match="single memory location"):
            x[:4].add_(x[2:6])


def test_an_input_under_the_output_is_still_copied_first():
    x, ours = both(32, 32)
    for _ in range(REPEATS):
        torch.mm(ours, ours.clone(), out=torch.empty_like(ours))
    # Its storage is another object, so only the addresses tell.
    alias = torch.from_dlpack(ours)
    torch.mm(ours, ours.clone(), out=alias)
    torch.testing.assert_close(ours.cpu(), x @ x, rtol=1e-4, atol=1e-4)


def test_a_shrunken_storage_is_still_refused():
    x = torch.ones(6, device="npu")
    for _ in range(REPEATS):
        x.neg()
    x.untyped_storage().resize_(4)
    with pytest.raises(RuntimeError, match="resized or freed"):
        x.neg()


def test_a_lazy_clone_still_gets_its_own_memory():
    for _ in range(REPEATS):
        x = torch.ones(6, device="npu")
        assert x._lazy_clone().add_(1).sum() == 12 and x.sum() == 6


def test_a_bad_index_is_still_an_index_error():
    weight = torch.ones(3, 2, device="npu")
    for _ in range(REPEATS):
        F.embedding(torch.tensor([2]).npu(), weight)
    with pytest.raises(IndexError):
        F.embedding(torch.tensor([3]).npu(), weight)


def test_each_call_draws_new_numbers():
    x = torch.empty(8, device="npu")
    assert len({tuple(x.uniform_().tolist()) for _ in range(REPEATS)}) == REPEATS


def test_each_call_resizes_its_output_and_warns():
    x = torch.ones(6, device="npu")
    for _ in range(REPEATS):
        out = torch.empty(2, device="npu")
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always")
            torch.add(x, x, out=out)
        assert out.tolist() == [2] * 6 and "was resized" in str(heard[0].message)


@pytest.mark.usefixtures("no_earlier_work")
def test_each_call_is_checked_for_races():
    x = torch.ones(6, device="npu")
    for _ in range(REPEATS):
        x.neg_()
    assert not hostnpu.findings()
    with torch.npu.stream(torch.npu.Stream()):
        x.neg_()
    assert [finding.kind for finding in hostnpu.findings()] == ["race"]


@pytest.mark.usefixtures("no_earlier_work")
def test_each_call_meets_the_rules():
    x = torch.ones([1] * 9, device="npu")
    for _ in range(REPEATS):
        hostnpu.clear_findings()
        x.neg()
        assert [finding.kind for finding in hostnpu.findings()] == ["chip"]


def test_each_call_is_traced_and_captured():
    x = torch.zeros(6, device="npu")
    with hostnpu.trace() as trace:
        for _ in range(REPEATS):
            x.add_(1)
    assert [launch.name for launch in trace.launches] == ["aclnnInplaceAdds"] * REPEATS
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        x.add_(1)
        x.add_(1)
    assert x.tolist() == [REPEATS] * 6
    graph.replay()
    assert x.tolist() == [REPEATS + 2] * 6


@pytest.mark.fresh(numerics="card")
def test_a_change_of_hf32_counts():
    exact = 1 + 2**-20
    x, one = torch.full((1, 1), exact).npu(), torch.ones(1, 1).npu()
    for allowed in [False, False, True, True] * 2:
        torch.npu.matmul.allow_hf32 = allowed
        assert (x @ one).item() == (1 if allowed else exact)


@pytest.mark.fresh(dry=1)
def test_a_dry_run_still_computes_only_what_is_small():
    small, large = torch.ones(4, device="npu"), torch.empty(1 << 30, device="npu")
    before = resident_bytes()
    for _ in range(REPEATS):
        assert (small + small).tolist() == [2] * 4
        assert (large + large).shape == large.shape
    assert resident_bytes() - before < 256 * MIB


@pytest.mark.fresh(numerics="card")
def test_a_change_of_saturation_counts():
    x = torch.tensor(60000, dtype=torch.float16).npu()
    source, out = acl.Tensor.of(np.float16([60000])), acl.Tensor.of(np.float16([0]))
    for mode, expected in [(0, 65504), (1, np.inf)] * REPEATS:
        acl.call("aclrtSetDeviceSatMode", mode)
        acl.run("aclnnMul", source, source, out)
        assert out.read()[0] == (x * x).item() == expected


@pytest.mark.fresh
def test_a_relaunch_from_c():
    x, y = acl.Tensor.of(np.float32([1, 4])), acl.Tensor.of(np.float32([9, 16]))
    out = real(2)
    size, executor, launched = ctypes.c_uint64(), ctypes.c_void_p(), ctypes.c_bool()
    acl.call("aclnnSqrtGetWorkspaceSize", x, out, ctypes.byref(size), ctypes.byref(executor))

    def arguments(*addresses):
        packed = (ctypes.c_void_p * len(addresses))(*addresses)
        return None, 0, executor, packed, len(addresses), None, ctypes.byref(launched)

    for source, roots in ((y, [3, 4]), (x, [1, 2])):
        acl.call("hostnpuRelaunchExecutor", *arguments(source.data, out.data))
        acl.call("aclrtSynchronizeStream", None)
        assert launched and out.read().tolist() == roots
    for unfit in (out.data.value + 4, x.data.value + 1):
        acl.call("hostnpuRelaunchExecutor", *arguments(unfit, out.data))
        assert not launched
    assert "has 2 tensors" in acl.failure("hostnpuRelaunchExecutor", *arguments(x.data)).message


@pytest.mark.fresh
@pytest.mark.parametrize("side", [200, pytest.param(1000, marks=pytest.mark.long)])
def test_different_shapes_do_not_grow_the_cache(side):
    """The axis without elements keeps the results from taking memory."""
    x = torch.empty(0, device="npu")

    def launch(rows):
        for row in rows:
            for column in range(side):
                x.view(0, row, column).neg()

    launch(range(side, side + 20))
    before = resident_bytes()
    launch(range(side))
    assert resident_bytes() - before < 4 * MIB
