"""Caches and rotary embeddings. The vendor's adapter runs these tests too."""

import pytest
import torch
import torch_npu

from support.fused import assert_rounds_to
from support.inference import halves, int32, on_npu


@pytest.mark.parametrize("mode", ["Norm", "PA_NZ"])
def test_tokens_go_to_their_slots(mode):
    rows, slots = halves(2, 3, 2, 16), torch.tensor([9, -1, 2])
    expected = torch.zeros(2, 3, 4, 2, 16).half()
    expected.flatten(1, 2)[:, [9, 2]] = rows[:, [0, 2]]
    if mode == "PA_NZ":
        expected = expected.transpose(2, 3).contiguous()
    caches = [torch.zeros_like(each).npu() for each in expected]
    torch_npu.npu_scatter_pa_kv_cache(*rows.npu(), *caches, slots.npu(), cache_mode=mode)
    assert torch.equal(torch.stack(caches).cpu(), expected)


def test_rows_are_gathered_from_their_pages():
    caches, table = halves(2, 4, 4, 2, 8), int32([[3, 1], [0, 2]])
    out = [torch.empty(7, 2, 8).half().npu() for _ in "kv"]
    lengths, starts = int32([5, 2]).npu(), int32([1, 3]).npu()
    torch_npu.npu_gather_pa_kv_cache(*caches.npu(), table.npu(), lengths, *out, seq_offset=starts)
    first, second = caches[:, table].flatten(2, 3).unbind(1)
    assert torch.equal(torch.stack(out).cpu(), torch.cat([first[:, 1:6], second[:, 3:5]], 1))


def test_scatter_nd():
    x, indices, updates = (
        torch.randn(4, 5, 3),
        torch.tensor([[[3, 0]], [[1, 4]]]),
        torch.randn(2, 1, 3),
    )
    expected = x.index_put(tuple(indices.unbind(-1)), updates)
    for operator in torch_npu.npu_scatter_nd_update, torch_npu.npu_scatter_nd_update_:
        assert torch.equal(on_npu(operator, x, indices, updates), expected)


def interleaved(x, cos, sin):
    a, b = x.double()[..., ::2], x.double()[..., 1::2]
    return torch.cat([a, b], -1) * cos + torch.cat([-b, a], -1) * sin


def test_interleave_rope():
    x, cos, sin = halves(2, 3, 5, 64), halves(2, 1, 5, 64), halves(2, 1, 5, 64)
    assert_rounds_to(
        on_npu(torch_npu.npu_interleave_rope, x, cos, sin), interleaved(x, cos, sin), x.dtype
    )
    with pytest.raises(RuntimeError, match="last axis is 64"):
        on_npu(torch_npu.npu_interleave_rope, *(each[..., :32] for each in (x, cos, sin)))


@pytest.mark.parametrize("mode", ["PA", "Norm"])
def test_latents_are_normalised_rotated_and_cached(mode):
    kv, gamma, cos, sin = (
        halves(2, 1, 2, 576),
        halves(512),
        halves(2, 1, 2, 64),
        halves(2, 1, 2, 64),
    )
    shape, index = ((2, 4, 1), [1, 3, -1, 4]) if mode == "PA" else ((2, 1, 4), [[1, 3], [-1, 0]])
    caches = [torch.zeros(*shape, width).half().npu() for width in (64, 512)]
    *_, k, c = on_npu(
        torch_npu.npu_kv_rmsnorm_rope_cache,
        kv,
        gamma,
        cos,
        sin,
        torch.tensor(index),
        *caches,
        cache_mode=mode,
        is_output_kv=True,
    )
    assert_rounds_to(k, interleaved(kv[..., 512:], cos, sin), kv.dtype)
    assert_rounds_to(
        c, torch.rms_norm(kv[..., :512].double(), [512], gamma.double(), 1e-5), kv.dtype
    )
    for cache, rows in zip(caches, (k, c), strict=True):
        expected = torch.zeros(8, rows.shape[-1]).half()
        expected[[1, 3, 4]] = rows.flatten(0, 2)[[0, 1, 3]]
        assert torch.equal(cache.cpu().view(8, -1), expected)


def rotated(x, cos, sin, neox=True):
    """cos and sin have an entry for each pair. What lies past the pairs is kept."""
    x, rest = x.double().tensor_split([2 * cos.shape[-1]], -1)
    a, b = x.chunk(2, -1) if neox else (x[..., ::2], x[..., 1::2])
    parts = a * cos - b * sin, b * cos + a * sin
    return torch.cat([torch.stack(parts, -2 if neox else -1).flatten(-2), rest], -1)


def test_queries_and_keys_are_rotated_in_place():
    query, key, (cos, sin) = halves(2, 3, 4, 64), halves(2, 3, 2, 64), halves(2, 2, 3, 1, 32)
    both = query.npu(), key.npu()
    torch_npu.npu_apply_rotary_pos_emb(*both, *(x.repeat(1, 1, 1, 2).npu() for x in (cos, sin)))
    for actual, before in zip(both, (query, key), strict=True):
        assert_rounds_to(actual, rotated(before, cos, sin), torch.float16)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, None),
        ({"rotary_mode": "interleave"}, None),
        ({"mrope_section": [8, 4, 4]}, [0] * 8 + [1] * 4 + [2] * 4),
        ({"mrope_section": [8, 4, 4], "cache_mode": "interleave"}, [0, 1, 2] * 4 + [0] * 4),
    ],
)
def test_rotation_by_positions(options, rows):
    query, key, cache = halves(5, 3 * 64), halves(5, 64), halves(20, 32)
    positions = torch.randint(20, (3, 5) if rows else (5,))
    angles = cache.gather(0, positions[rows * 2].T) if rows else cache[positions]
    results = on_npu(torch_npu.npu_mrope, positions, query, key, cache, 64, **options)
    for actual, x in zip(results, (query, key), strict=True):
        expected = rotated(
            x.view(5, -1, 64), *angles[:, None].chunk(2, -1), "rotary_mode" not in options
        )
        assert_rounds_to(actual, expected.flatten(1), torch.float16)
