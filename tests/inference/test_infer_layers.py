"""Experts, sampling and the simple operators. The vendor's adapter runs these tests too."""

import math

import pytest
import torch
import torch.nn.functional as F
import torch_npu

from support.fused import assert_matches, assert_rounds_to
from support.inference import assert_quantized_rows, halves, int32, on_npu


@pytest.mark.parametrize(("norm_type", "renorm", "mode"), [(0, 0, 0), (0, 1, 0), (1, 0, 1)])
def test_gating_within_the_best_groups(norm_type, renorm, mode):
    x, bias = torch.randn(50, 24), torch.randn(24) / 10
    options = {
        "norm_type": norm_type,
        "renorm": renorm,
        "group_select_mode": mode,
        "out_flag": True,
    }
    y, experts, scores = on_npu(
        torch_npu.npu_moe_gating_top_k,
        x,
        5,
        bias=bias,
        k_group=2,
        group_count=4,
        routed_scaling_factor=2.5,
        **options,
    )
    expected = x.sigmoid() if norm_type else x.softmax(-1)
    ranked = (expected + bias).view(50, 4, 6)
    worst = ranked.topk(mode + 1).values.sum(-1).topk(2, largest=False).indices
    best = (
        ranked.scatter(1, worst[..., None].expand(-1, -1, 6), -math.inf).flatten(1).topk(5).indices
    )
    weights = expected.gather(1, best)
    weights = weights / weights.sum(-1, keepdim=True) if norm_type or renorm else weights
    torch.testing.assert_close((y, experts, scores), (weights * 2.5, best.int(), expected))


def test_ties_go_to_the_lower_expert():
    assert on_npu(torch_npu.npu_moe_gating_top_k, torch.zeros(1, 64), 3)[1].tolist() == [[0, 1, 2]]


def test_a_layer_of_experts_the_older_way():
    x, logits, skip, bias = (
        torch.randn(6, 16),
        torch.randn(6, 4),
        torch.randn(6, 16),
        torch.randn(4, 16),
    )
    weights, experts, rows = on_npu(torch_npu.npu_moe_gating_top_k_softmax, logits, None, 2)
    best = logits.softmax(-1).topk(2)
    torch.testing.assert_close((weights, experts), (best.values, best.indices.int()))
    expanded, places, owners = on_npu(torch_npu.npu_moe_init_routing, x, rows, experts, 6)
    assert torch.equal(owners, experts.flatten().sort().values)
    ends = on_npu(torch_npu.npu_moe_compute_expert_tokens, owners, 4)
    assert torch.equal(ends, owners.bincount(minlength=4).cumsum(0).int())
    out = on_npu(
        torch_npu.npu_moe_finalize_routing,
        expanded * owners[:, None],
        skip,
        skip,
        bias,
        weights,
        places,
        experts,
    )
    expected = 2 * skip + (
        (x[:, None] * experts[..., None] + bias[experts]) * weights[..., None]
    ).sum(1)
    torch.testing.assert_close(out, expected)


@pytest.mark.parametrize("quantizes", [False, True])
@pytest.mark.parametrize("counting", [0, 1])
def test_routing_to_a_range_of_experts(counting, quantizes):
    x, experts, smooth = (
        halves(9, 16),
        torch.randint(8, (9, 3), dtype=torch.int32),
        torch.rand(4, 16) + 1,
    )
    options = {
        "expert_num": 8,
        "active_expert_range": [2, 6],
        "expert_tokens_num_flag": True,
        "expert_tokens_num_type": counting,
    }
    options |= {"quant_mode": 1, "scale": smooth} if quantizes else {"quant_mode": -1}
    rows, places, counts, scales = on_npu(torch_npu.npu_moe_init_routing_v2, x, experts, **options)
    flat = experts.flatten().long()
    order = [i for i in flat.argsort(stable=True).tolist() if 2 <= flat[i] < 6]
    assert places.tolist() == [order.index(i) if i in order else -1 for i in range(27)]
    expected = flat.bincount(minlength=8)[2:6]
    assert torch.equal(counts, expected if counting else expected.cumsum(0))
    tokens = x[torch.tensor(order) // 3]
    if quantizes:
        assert_quantized_rows(
            rows[: len(order)], scales[: len(order)], tokens.double() * smooth[flat[order] - 2]
        )
    else:
        assert torch.equal(rows[: len(order)], tokens)


@pytest.mark.parametrize(("has_p", "has_k"), [(True, True), (True, False), (False, True)])
def test_top_k_and_top_p(has_p, has_k):
    logits = (torch.randn(5, 300) * 4).round() / 2  # With ties.
    p, k = torch.tensor([0, 0.3, 0.8, 0.99, 1]), int32([300, 1, 20, 7, 100])
    values, order = logits.double().sort(stable=True)
    if has_k:
        values = values.masked_fill(values < values.gather(1, 300 - k[:, None].long()), -math.inf)
    if has_p:
        dropped = values.softmax(-1).cumsum(-1) <= 1 - p[:, None].double()
        dropped[:, -1] = False
        values = values.masked_fill(dropped, -math.inf)
    out = on_npu(torch_npu.npu_top_k_top_p, logits, p if has_p else None, k if has_k else None)
    assert torch.equal(out, values.scatter(1, order, values).float())


def test_activations_and_their_gradients():
    x = torch.randn(5, 40) * 3
    assert_matches(torch_npu.npu_fast_gelu, lambda x: x * torch.sigmoid(1.702 * x), x)
    assert_matches(torch_npu.npu_gelu, F.gelu, x)
    assert_matches(
        lambda x: torch_npu.npu_gelu(x, approximate="tanh"),
        lambda x: F.gelu(x, approximate="tanh"),
        x,
    )


@pytest.mark.parametrize("interleaved", [False, True])
def test_clipped_swiglu(interleaved):
    x = torch.randn(5, 40).double() * 6
    a, b = (x[:, ::2], x[:, 1::2]) if interleaved else x.chunk(2, -1)
    expected = a.clamp(max=7) * torch.sigmoid(1.702 * a.clamp(max=7)) * (b.clamp(-7, 7) + 1)
    assert_rounds_to(
        on_npu(torch_npu.npu_clipped_swiglu, x.float(), interleaved=interleaved),
        expected,
        torch.float32,
    )


def test_gemmas_norm():
    x, gamma = halves(5, 40), halves(40)
    y, _ = on_npu(torch_npu.npu_gemma_rms_norm, x, gamma)
    assert_rounds_to(y, torch.rms_norm(x.double(), [40], 1 + gamma.double(), 1e-6), torch.float16)


def test_masked_softmax_and_its_gradient():
    assert_matches(
        lambda x, mask: torch_npu.npu_scaled_masked_softmax(x, mask, 0.5),
        lambda x, mask: (x * 0.5).masked_fill(mask, -10000).softmax(-1),
        *(torch.randn(2, 3, 32, 64), torch.rand(2, 1, 32, 64) < 0.5),
    )


def test_a_product_between_transposes():
    x, weight, orders = (
        halves(5, 3, 32),
        halves(3, 32, 16),
        {"perm_x1": [1, 0, 2], "perm_y": [1, 0, 2]},
    )
    out = on_npu(torch_npu.npu_transpose_batchmatmul, x, weight, **orders)
    assert_rounds_to(out, torch.einsum("mbk,bkn->mbn", x.double(), weight.double()), torch.float16)
    with pytest.raises(RuntimeError, match="multiples of 16"):
        on_npu(torch_npu.npu_transpose_batchmatmul, x, weight[..., :8], **orders)
