"""What only our backend is asked: every operator case, pools, and the rest of the interface."""

import json

import pytest
import torch

import hostnpu
from operators.cases import Maker, map_tensors
from operators.compare import CASES, tensors_in
from support import run_python
from support.graphs import captured
from support.memory import release_leftovers

pytestmark = pytest.mark.usefixtures("no_earlier_work")


# Indices on the CPU need a blocking upload, which test_capture.py shows to be refused.
@pytest.mark.parametrize("name", [name for name in CASES if name != "Index-cpu-indices"])
def test_a_case_gives_the_same_eagerly_and_by_replay(name):
    case = CASES[name]
    for dtype in case.dtypes[:2]:
        for sample in case.samples(Maker(dtype)):
            eager, static = (map_tensors(lambda x: x.to("npu"), sample) for _ in "ab")
            expected = tensors_in([case.call(*eager), eager])
            graph, results = captured(lambda static=static: case.call(*static))
            graph.replay()
            actual = tensors_in([results, static])
            torch.testing.assert_close(
                *([x.cpu() for x in side] for side in (actual, expected)),
                rtol=0,
                atol=0,
                equal_nan=True,
            )


@pytest.mark.parametrize("function", [torch.sort, torch.cummax, torch.logsumexp, torch.cumprod])
def test_the_host_route_replays(function):
    x = torch.zeros(5, 7).npu()
    graph, results = captured(lambda: function(x, 1))
    x.copy_(values := torch.randn(5, 7))
    with hostnpu.trace() as trace:
        graph.replay()
    assert "host" in {launch.route for launch in trace.launches}
    torch.testing.assert_close(
        map_tensors(torch.Tensor.cpu, tensors_in(results)), tensors_in(function(values, 1))
    )


def test_a_whole_training_step_replays():
    def train(device, steps):
        torch.manual_seed(0)
        model = torch.nn.Sequential(
            torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.LayerNorm(16)
        ).to(device)
        optimizer, x = torch.optim.SGD(model.parameters(), lr=0.1), torch.randn(4, 8).to(device)

        def step():
            optimizer.zero_grad()
            model(x)[:, 0].square().mean().backward()
            optimizer.step()

        run = captured(step)[0].replay if device == "npu" else step
        for _ in range(steps):
            run()
        return [p.detach().cpu() for p in model.parameters()]

    torch.testing.assert_close(train("npu", 3), train("cpu", 3))


def test_a_stream_that_is_not_joined_back_fails_the_end():
    x, side = torch.ones(4).npu(), torch.npu.Stream()

    def fork():
        side.wait_stream(torch.npu.current_stream())
        with torch.npu.stream(side):
            x.neg_()

    with pytest.raises(RuntimeError, match="107025"):
        captured(fork)
    assert x.tolist() == [1] * 4


def test_seeding_is_refused_in_a_capture():
    with pytest.raises(RuntimeError, match="captur"):
        captured(lambda: torch.npu.manual_seed(123))


@pytest.mark.fresh(TASK_QUEUE_ENABLE=2)
def test_the_second_queue_level_cannot_capture():
    with pytest.raises(RuntimeError, match="TASK_QUEUE_ENABLE"):
        captured(list)


def test_a_subclass_sees_both_ends_and_has_its_own_names():
    class Logged(torch.npu.NPUGraph):
        def __init__(self):
            self.tasks, self._graph = [], None

        def capture_begin(self, *arguments, **options):
            self.tasks.append("begin")
            super().capture_begin(*arguments, **options)

        def capture_end(self):
            super().capture_end()
            self.tasks.append("end")

    with torch.npu.graph(graph := Logged(), pool=torch.npu.graph_pool_handle()):
        pass
    assert graph.tasks == ["begin", "end"]


def test_a_dump_lists_the_tasks(tmp_path):
    x = torch.ones(2, 3).npu()
    captured(x.neg)[0].debug_dump(tmp_path / "graph.json")
    (task,) = json.loads((tmp_path / "graph.json").read_text())
    assert (task["name"], task["shapes"]) == ("aclnnNeg", [[2, 3], [2, 3]])


def test_a_pool_keeps_its_segments_while_it_lives():
    release_leftovers()
    before, pool = torch.npu.memory_reserved(), torch.npu.MemPool()
    with torch.npu.use_mem_pool(pool):
        address = torch.empty(1 << 20, device="npu").data_ptr()
    assert [segment["address"] for segment in pool.snapshot()] == [address]
    assert torch.empty(1 << 20, device="npu").data_ptr() != address
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() > before
    del pool
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == before


@pytest.mark.skipif(not hasattr(torch.accelerator, "Graph"), reason="this PyTorch has none")
def test_pytorchs_own_graph_class():
    x, graph = torch.ones(2).npu(), torch.accelerator.Graph()
    with torch.npu.stream(torch.npu.Stream()), graph:
        x.mul_(3)
    graph.replay()
    graph.replay()
    assert x.tolist() == [9, 9]


FORGETS_TO_UPDATE = """
import threading, torch, torch_npu
x, graph = torch.ones(1, 1, 1, 64).half().npu(), torch.npu.NPUGraph()
with torch.npu.graph(graph, auto_dispatch_capture=True):
    out, _ = torch_npu.npu_fused_infer_attention_score(x, x, x, input_layout="BNSD")
graph.replay()
threading.Timer(12, graph.update, [[{"lengths": [1]}]]).start()
print(out.cpu().sum().item())
"""


@pytest.mark.long
def test_a_missing_update_and_an_unknown_name_are_explained():
    ended = run_python("-c", FORGETS_TO_UPDATE)
    assert "update() for each replay" in ended.stderr and "['lengths']" in ended.stderr
    assert ended.stdout == "64.0\n"
