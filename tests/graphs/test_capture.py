"""Capture and replay. The vendor's adapter runs these tests too."""

import re

import pytest
import torch
import torch_npu

import hostnpu
from support.graphs import captured
from support.memory import release_leftovers


@pytest.fixture(autouse=True)
def _alone():
    torch.npu.synchronize()
    hostnpu.clear_findings()


def test_a_capture_runs_nothing_and_a_replay_reads_its_inputs_anew():
    x, total = torch.ones(8, 8).npu(), torch.zeros(8, 8).npu()
    assert not torch.npu.is_current_stream_capturing()

    def step():
        assert torch.npu.is_current_stream_capturing()
        total.add_(1)
        return (x @ x).atan() * 2

    graph, y = captured(step)
    assert total.sum().item() == 0
    for count in (1, 2):
        values = torch.randn(8, 8)
        x.copy_(values)
        graph.replay()
        torch.testing.assert_close(y.cpu(), (values @ values).atan() * 2)
        assert total[0, 0].item() == count
    assert not hostnpu.findings()


def test_cpu_scalars_are_baked_in_and_pinned_memory_is_not():
    x, factor, pinned = torch.zeros(2).npu(), torch.tensor(2.0), torch.ones(2).pin_memory()
    graph, y = captured(lambda: x.copy_(pinned, non_blocking=True) * factor)
    factor.fill_(100)
    pinned.fill_(3)
    graph.replay()
    assert y.tolist() == [6, 6]


def test_each_replay_draws_what_an_eager_call_would():
    x = torch.ones(1000).npu()

    def draw():
        return torch.rand_like(x), torch.randn_like(x), torch.nn.functional.dropout(x)

    graph, results = captured(draw)
    torch.manual_seed(5)
    expected = [[each.cpu() for each in draw()] for _ in range(2)]
    torch.manual_seed(5)
    for eager in expected:
        graph.replay()
        torch.testing.assert_close([each.cpu() for each in results], eager, rtol=0, atol=0)
    assert not torch.equal(expected[0][0], expected[1][0])


WAITS = {
    "item": lambda x: x.sum().item(),
    "cpu": lambda x: x.cpu(),
    "condition": lambda x: bool(x[0]),
    "nonzero": lambda x: x.nonzero(),
    "mask": lambda x: x[x > 0],
    "unique": lambda x: x.unique(),
    "upload": lambda x: torch.tensor([1], device="npu"),
    "list index": lambda x: x[[0, 1]],
    "synchronize": lambda x: torch.npu.synchronize(),
    "fallback": lambda x: torch.special.zeta(x, x),
}


@pytest.mark.parametrize("name", WAITS)
def test_what_needs_the_host_is_refused_and_the_device_stays_usable(name):
    x = torch.ones(4).npu()
    # The vendor's adapter raises again as a failed capture ends, and then stays on its stream.
    with (
        torch.npu.stream(torch.npu.current_stream()),
        hostnpu.expect_findings("fallback"),
        pytest.raises(RuntimeError) as raised,
    ):
        captured(lambda: WAITS[name](x))
    assert re.search("107027|107030", f"{raised.value} {raised.value.__context__}")
    graph, y = captured(lambda: x + 1)
    graph.replay()
    assert y.tolist() == [2] * 4


def test_another_stream_can_join():
    x, side = torch.ones(4).npu(), torch.npu.Stream()

    def fork():
        main = torch.npu.current_stream()
        side.wait_stream(main)
        with torch.npu.stream(side):
            y = x * 2
        main.wait_stream(side)
        return y

    graph, y = captured(lambda: fork() + 1)
    graph.replay()
    assert y.tolist() == [3] * 4
    assert not hostnpu.findings()


def test_misuse_is_an_error():
    graph, x = torch.npu.NPUGraph(), torch.ones(1).npu()
    with pytest.raises(RuntimeError, match="capture"):
        graph.replay()
    with pytest.raises(RuntimeError, match="default stream"):
        graph.capture_begin()
    graph, _ = captured(x.neg)
    with pytest.raises(RuntimeError, match="auto_dispatch_capture"):
        graph.update([{}])
    with torch.npu.stream(torch.npu.Stream()), pytest.raises(RuntimeError, match="already"):
        graph.capture_begin()


def test_a_pool_outlives_empty_cache_until_its_graphs_are_gone():
    x = torch.ones(1 << 20).npu()
    release_leftovers()
    before = torch.npu.memory_reserved()
    first, _ = captured(lambda: (x + 1).neg_().shape)
    held = torch.npu.memory_reserved()
    second, _ = captured(lambda: (x + 2).shape, pool=first.pool())
    assert torch.npu.memory_reserved() == held > before
    first.reset()
    torch.npu.empty_cache()
    second.replay()
    assert torch.npu.memory_reserved() == held
    second.reset()
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == before
    assert not hostnpu.findings()


def test_a_replay_races_like_any_launch():
    x = torch.ones(4).npu()
    graph, _ = captured(x.neg_)
    with torch.npu.stream(torch.npu.Stream()):
        graph.replay()
    with hostnpu.expect_findings("race"), pytest.warns(UserWarning, match="may still be writing"):
        x.abs()
        torch.npu.synchronize()


def test_a_freed_input_is_a_finding_and_a_weak_reference_to_the_pool_is_none():
    inputs = [torch.ones(4).npu()]
    graph, weak = captured(lambda: torch_npu._C._weak_ref_tensor(inputs[0] * 2))
    graph.replay()
    assert weak.tolist() == [2] * 4
    assert not hostnpu.findings()
    inputs.clear()
    with hostnpu.expect_findings("race"), pytest.warns(UserWarning, match="has been freed"):
        graph.replay()


def attention_problem():
    query = torch.randn(2, 4, 1, 64).half()
    key, value = torch.randn(2, 2, 4, 16, 64).half()
    on_device = query.npu(), key.npu(), value.npu()
    options = {"num_heads": 4, "input_layout": "BNSD", "scale": 0.125}

    def expected(length):
        operands = query, key[:, :, :length], value[:, :, :length]
        return torch.nn.functional.scaled_dot_product_attention(*(x.float() for x in operands))

    return on_device, options, expected


def test_a_replay_waits_for_the_update_of_its_group():
    operands, options, expected = attention_problem()
    out, lse = torch.empty_like(operands[0]), torch.empty(1).half().npu()
    updated, updater = torch.npu.ExternalEvent(), torch.npu.Stream()

    def attend(length):
        torch_npu.npu_fused_infer_attention_score.out(
            *operands, **options, actual_seq_lengths_kv=[length], out=[out, lse]
        )

    def step():
        stream = torch.npu.current_stream()
        updated.wait(stream)
        updated.reset(stream)
        torch.npu.graph_task_group_begin(stream)
        attend(16)
        return torch.npu.graph_task_group_end(stream), out * 2

    graph, (group, doubled) = captured(step)
    for length in (3, 11):
        graph.replay()
        with torch.npu.stream(updater):
            torch.npu.graph_task_update_begin(updater, group)
            attend(length)
            torch.npu.graph_task_update_end(updater)
            updated.record(updater)
        torch.testing.assert_close(doubled.cpu().float(), 2 * expected(length), rtol=0, atol=5e-3)
    assert not hostnpu.findings()


def test_attention_calls_become_groups_by_themselves():
    operands, options, expected = attention_problem()

    def attend():
        return torch_npu.npu_fused_infer_attention_score(
            *operands, **options, actual_seq_lengths_kv=[16]
        )[0]

    graph, results = captured(lambda: [attend(), attend()], auto_dispatch_capture=True)
    for lengths in ([5], [2, 9]):
        graph.update([{"actual_seq_lengths_kv": [length]} for length in lengths])
        graph.replay()
        for result, length in zip(results, lengths * 2, strict=False):
            torch.testing.assert_close(result.cpu().float(), expected(length), rtol=0, atol=3e-3)
    assert not hostnpu.findings()


def test_graphed_modules_train_like_the_cpu():
    def train(device):
        torch.manual_seed(0)
        layers = [
            torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh()).to(device) for _ in "ab"
        ]
        optimizer = torch.optim.SGD([p for layer in layers for p in layer.parameters()], lr=0.1)
        batches = torch.randn(3, 4, 8).to(device)
        if device == "npu":
            samples = (batches[0].clone(),), (batches[0].clone().requires_grad_(),)
            layers = torch.npu.make_graphed_callables(tuple(layers), samples)
        for batch in batches:
            optimizer.zero_grad()
            layers[1](layers[0](batch)).square().mean().backward()
            optimizer.step()
        return [p.detach().cpu() for layer in layers for p in layer.parameters()]

    torch.testing.assert_close(train("npu"), train("cpu"))
