"""The host route queues its work as any launch does. test_op_db.py compares the values at large."""

import pytest
import torch

import hostnpu
from support.blocked_stream import blocked


@pytest.fixture
def stream():
    return torch.npu.current_stream()


def test_a_call_returns_before_it_has_run(stream):
    x = torch.arange(6.0).view(2, 3)
    on_device, out = x.npu(), torch.empty(0, device="npu")
    with blocked(stream), hostnpu.trace() as trace:
        results = on_device.expm1(), *on_device.sort(descending=True), torch.erf(on_device, out=out)
        on_device.atan_()
        assert not stream.query()
    assert {launch.route for launch in trace.launches} == {"host"}
    expected = x.expm1(), *x.sort(descending=True), x.erf(), x.atan()
    torch.testing.assert_close([each.cpu() for each in (*results, on_device)], list(expected))


def test_cpu_arguments_are_read_at_the_call(stream):
    x, index, value = torch.zeros(3).npu(), torch.tensor([1]), torch.tensor(5.0)
    with blocked(stream):
        x.index_put_([index], value)
        larger = torch.maximum(x, value)
        index.fill_(2), value.fill_(7)
    assert (x.tolist(), larger.tolist()) == ([0, 5, 0], [5, 5, 5])


def test_random_numbers_are_those_of_an_idle_stream(stream):
    def draw():
        torch.npu.manual_seed(3)
        return [torch.empty(5, device="npu").exponential_(), torch.randperm(9, device="npu")]

    expected = draw()
    with blocked(stream):
        actual = draw()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_an_error_of_the_kernel_comes_with_the_next_wait(stream):
    x, index = torch.ones(3).npu(), torch.tensor([7]).npu()
    with pytest.raises(RuntimeError, match="aten::index_select: .*out of"), blocked(stream):
        x.index_select(0, index)
    assert x.sum().item() == 3


@pytest.mark.fresh
def test_a_queued_call_is_checked_for_races():
    x = torch.ones(3, device="npu")
    side = torch.npu.Stream()
    with (
        blocked(side),
        torch.npu.stream(side),
        pytest.warns(UserWarning, match="race.*aten::expm1"),
    ):
        x.expm1()
