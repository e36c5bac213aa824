"""The backends `npu` and `npugraphs`. test_as_the_wheel.py has what the wheel can run too."""

import pytest
import torch

import hostnpu

pytestmark = pytest.mark.usefixtures("no_earlier_work")


@pytest.fixture(autouse=True)
def _forget_graphs():
    yield
    torch.compiler.reset()


@pytest.fixture
def replays(monkeypatch):
    graphs, replay = [], torch.npu.NPUGraph.replay
    monkeypatch.setattr(torch.npu.NPUGraph, "replay", lambda g: (graphs.append(g), replay(g)))
    return graphs


def graphed(function, **options):
    return torch.compile(function, backend="npugraphs", fullgraph=True, **options)


def test_npu_traces_both_passes():
    x = torch.tensor([1.0, 2.0], device="npu", requires_grad=True)
    y = torch.compile(lambda x: (x * x).sum(), backend="npu", dynamic=False)(x)
    y.backward()
    assert "Compiled" in y.grad_fn.name()
    assert x.grad.tolist() == [2, 4]


def test_each_size_runs_once_and_then_replays_one_graph(replays):
    function = graphed(lambda x, y: x * y + 1, dynamic=True)
    for value in range(4):
        for size in 2, 3:
            x = torch.full((size,), value).npu()
            assert function(x, x[:1].expand(size)).tolist() == [value * value + 1] * size
    assert (len(replays), len(set(replays))) == (6, 2)
    assert hostnpu.findings() == []


def test_training_settles_on_its_graphs_and_updates_buffers(replays):
    norm, reference = torch.nn.BatchNorm1d(2).npu(), torch.nn.BatchNorm1d(2)
    function = graphed(norm)
    for batch in torch.randn(5, 4, 2):
        for model, run, x in (norm, function, batch.npu()), (reference, reference, batch):
            model.zero_grad()
            run(x).exp().sum().backward()
        torch.testing.assert_close(norm.weight.grad.cpu(), reference.weight.grad)
    torch.testing.assert_close(norm.state_dict(), reference.state_dict(), check_device=False)
    assert (len(replays), len(set(replays))) == (8, 2)
    assert [each for each in hostnpu.findings() if each.kind == "race"] == []


def test_a_replay_draws_new_numbers():
    function, x = graphed(lambda x: x + torch.rand_like(x)), torch.zeros(1).npu()
    values = {function(x).item() for _ in range(4)}
    assert len(values) == 4


@pytest.mark.parametrize("calls_before", [0, 3])
def test_an_old_result_is_refused_also_as_an_input(calls_before):
    function, x = graphed(lambda x: x + 1), torch.zeros(1).npu()
    for _ in range(calls_before):
        function(x)
    with pytest.raises(RuntimeError, match="overwritten by a subsequent run"):
        function(function(x))
    assert function(function(x).clone()).item() == 2


def test_marked_steps_keep_their_results(monkeypatch):
    monkeypatch.setattr(hostnpu._compile, "marked_steps", 0)
    function, x = graphed(lambda x: x + 1), torch.zeros(1).npu()
    for _ in range(3):
        torch.compiler.npugraph_mark_step_begin()
        first = function(x)
        assert (function(first).item(), first.item()) == (2, 1)


def test_a_graph_with_the_cpu_in_it_is_not_captured(replays, caplog):
    function = graphed(lambda x: x.cpu() + 1)
    assert [function(torch.ones(1).npu()).item() for _ in range(3)] == [2] * 3
    assert replays == []
    assert "without capture" in caplog.text
