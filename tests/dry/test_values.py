"""What a dry run computes, and what a program gets for the rest."""

import operator

import pytest
import torch
import torch.nn.functional as F

import hostnpu
from support.findings import here, races
from support.processes import resident_bytes

pytestmark = pytest.mark.fresh(dry=1)

GIB = 1 << 30


def unknown(*shape):
    count = torch.Size(shape).numel()
    return torch.rand(count + 2**15, device="npu")[:count].view(shape)


def assumptions():
    return [each for each in hostnpu.findings() if each.kind == "assumed"]


def test_bookkeeping_is_computed_beside_what_is_skipped():
    mask = torch.arange(40_000).view(4, -1) % 7 != 0
    hidden = unknown(4, 10_000, 64)
    on_device = mask.npu()
    assert torch.equal(on_device.cumsum(-1).cpu(), mask.cumsum(-1))
    assert torch.equal(on_device.nonzero().cpu(), mask.nonzero())
    assert hidden[on_device].shape == (mask.sum(), 64)
    assert hidden.masked_select(on_device[..., None]).shape == (mask.sum() * 64,)
    assert (torch.tensor([3.0, 4.0]).npu().norm() * 2).item() == 10
    assert assumptions() == []


def test_an_unknown_value_reads_as_zero_and_its_line_is_listed():
    values = unknown(3, 5) + 1
    read, line = values.cpu(), here()
    assert not read.any() and not values.mT.to("cpu", torch.float64).any()
    assert [each.line for each in assumptions()] == [line, line + 1]


def test_a_programs_checks_of_its_loss_pass():
    hidden = unknown(512, 512)
    loss = hidden.sum() / hidden.mean()
    assert loss.isfinite() and not loss.isnan() and loss < 1e4
    assert hidden.isfinite().all() and not hidden.isnan().any()
    assert torch.equal(hidden, hidden * 1)


def test_knowledge_follows_writes_and_ends_with_the_tensor():
    source = unknown(100)
    values = source.clone()
    values[10:20] = 7
    assert values[10:20].tolist() == [7] * 10 and assumptions() == []
    values[::2] = 1
    assert values[30:40].tolist() == [0] * 10 and len(assumptions()) == 1
    address = values.data_ptr()
    del values
    order = torch.empty(50, dtype=torch.long, device="npu")
    assert order.data_ptr() == address
    order[torch.arange(50).flip(0).npu()] = torch.arange(50).npu()
    assert order.tolist() == list(range(49, -1, -1))


def test_tokens_are_spread_evenly_over_experts():
    chosen = unknown(4096, 16).topk(2).indices
    counts = [len(torch.where(mask)[0]) for mask in F.one_hot(chosen, 16).permute(2, 1, 0)]
    assert counts == [4096 * 2 // 16] * 16
    assert any("aten::nonzero" in each.message for each in assumptions())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: (x >= 0).nonzero(),
        lambda x: x[x >= 0],
        lambda x: x[:, x[0] >= 0],
        lambda x: x.masked_select(x[0] >= 0),
        lambda x: x.unique(return_inverse=True, return_counts=True),
        lambda x: x.unique(dim=1, return_inverse=True),
        lambda x: x.unique_consecutive(return_counts=True),
        lambda x: (x[0] * 0).long().bincount(minlength=9),
        lambda x: x.repeat_interleave((x[0] >= 0).long(), dim=1),
    ],
)
def test_other_sizes_are_those_of_distinct_values_and_full_masks(call):
    def layouts(results):
        results = [results] if isinstance(results, torch.Tensor) else results
        return [(each.shape, each.dtype) for each in results]

    assert layouts(call(unknown(6, 7))) == layouts(call(torch.arange(42.0).view(6, 7)))
    assert "It assumed" in assumptions()[0].message


def test_large_work_commits_no_memory():
    weights = torch.empty(4 * GIB // 2, dtype=torch.bfloat16)
    torch.ones(1).npu().lgamma().cpu()
    before = resident_bytes()
    on_device = weights.npu().view(2**16, -1)
    product = (on_device @ on_device.T).lgamma().float()
    fetched = product.cpu(), product.to("cpu", torch.half), weights.to("npu", torch.float32)
    pinned = on_device.to("cpu", non_blocking=True)
    torch.npu.synchronize()
    assert torch.npu.max_memory_allocated() > 28 * GIB
    assert resident_bytes() - before < GIB / 10
    assert fetched[0][-1, -1] == pinned[0, 0] == 0


def test_races_and_refusals_are_found_in_skipped_work():
    values = unknown(1024, 1024)
    with torch.npu.stream(torch.npu.Stream()), pytest.warns(UserWarning, match="race"):
        values.mul_(2)
    assert len(races()) == 1
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        values @ values[:5]


def test_a_replay_is_skipped_too():
    values, graph = unknown(2**14, 2**14), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        result = (values @ values).cumprod(0)
    graph.replay()
    assert result[0, :2].tolist() == [0, 0] and len(assumptions()) == 1


def test_an_operator_without_a_meta_kernel_is_refused_only_if_large():
    library = torch.library.Library("dry_tests", "DEF")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: torch.cat([x, x]), "CPU")
    twice = operator.attrgetter("ops.dry_tests.twice")(torch)  # torch.ops does not pickle.
    assert twice(unknown(9)).shape == (18,)
    with pytest.raises(NotImplementedError, match=r"dry_tests::twice.*register_fake"):
        twice(unknown(2**27))


def test_the_capacity_is_the_cards_and_a_job_may_go_beyond_it():
    assert torch.npu.mem_get_info() == (61 * GIB, 61 * GIB)
    with pytest.warns(UserWarning, match="would run out of memory"):
        held = [torch.zeros(10 * GIB, dtype=torch.uint8, device="npu") for _ in range(20)]
    assert torch.npu.memory_allocated() > len(held) * 10 * GIB
    assert torch.npu.mem_get_info()[0] == 0


@pytest.mark.fresh(dry=1, strict=1)
def test_strict_mode_runs_out_of_memory():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(62 * GIB, dtype=torch.uint8, device="npu")
