"""What the vendor's adapter cannot run here (ATB, the older interface), faults, and findings."""

import ml_dtypes
import pytest
import torch
import torch_npu
from test_infer_attention import latent_problem, packed_call, paged, reference
from test_infer_caches import rotated

import hostnpu
from support import run_fresh
from support.fused import assert_rounds_to
from support.inference import codes, halves, int32, on_npu

pytestmark = pytest.mark.usefixtures("no_earlier_work")


def test_paged_attention_on_what_was_cached():
    query, keys, values = halves(2, 6, 64), *([halves(n, 2, 64) for n in (40, 3)] for _ in "kv")
    like, table = paged(keys)
    slots = torch.cat(
        [
            (16 * row[:, None] + torch.arange(16)).flatten()[: len(k)]
            for row, k in zip(table, keys, strict=True)
        ]
    )
    caches, out = [torch.empty_like(like).npu() for _ in "kv"], torch.empty_like(query).npu()
    on_npu(
        torch_npu._npu_reshape_and_cache, torch.cat(keys), torch.cat(values), *caches, slots.int()
    )
    torch_npu._npu_paged_attention(
        query.npu(), *caches, 2, 6, 0.1, table.npu(), int32([40, 3]), out
    )
    expected = [reference(q[None], k, v)[0] for q, k, v in zip(query, keys, values, strict=True)]
    assert_rounds_to(out, torch.cat(expected), torch.float16)
    loaded = on_npu(torch_npu.atb.npu_paged_cache_load, *caches, table, int32([40, 3]))
    assert torch.equal(loaded[1], torch.cat(values))
    with pytest.raises(RuntimeError, match="context_lens.*CPU"):
        on_npu(
            torch_npu._npu_paged_attention, query, *caches, 2, 6, 0.1, table, int32([40, 3]), out
        )
    with pytest.raises(RuntimeError, match="DT_INT64"):
        on_npu(torch_npu._npu_reshape_and_cache, torch.cat(keys), torch.cat(values), *caches, slots)


def test_latent_attention():
    query, cache, table, expected = latent_problem()
    out = on_npu(
        torch_npu.atb.npu_multi_head_latent_attention,
        *query.split(512, -1),
        *cache.split(512, -1),
        table,
        [40, 3],
        4,
        0.1,
        1,
    )
    assert_rounds_to(out, expected, torch.float16)


@pytest.mark.parametrize("has_mask", [False, True])
def test_unpadded_attention(has_mask):
    operands, mask, out = halves(3, 9, 2, 32), halves(8, 8), torch.empty(9, 2, 32).half().npu()
    operator = torch_npu._npu_flash_attention if has_mask else torch_npu._npu_flash_attention_unpad
    operator(*operands.npu(), *[mask.npu()] * has_mask, int32([6, 3]), 0.1, 2, 2, out)
    parts = [
        reference(*x, bias=mask[: x.shape[1], : x.shape[1]] * has_mask)[0]
        for x in operands.split(6, 1)
    ]
    assert_rounds_to(out, torch.cat(parts), torch.float16)


@pytest.mark.parametrize("strict", [0, 1])
def test_the_first_rotary_cache_stays_in_force_on_a_card(strict):
    def body():
        x, caches, positions = halves(3, 64), halves(2, 5, 32), torch.tensor([4, 0, 2])
        for cache in caches.npu():
            query, key = x.npu(), x.npu()
            torch_npu._npu_rotary_embedding(positions.npu(), query, key, 32, cache, False)
        angles = caches[0 if strict else 1][positions, None].chunk(2, -1)
        assert_rounds_to(key, rotated(x.view(3, 2, 32), *angles, neox=False).flatten(1), x.dtype)
        return [finding.kind for finding in hostnpu.findings()]

    assert run_fresh(body, strict=strict) == ([] if strict else ["chip"])


def test_a_product_is_added_in_float32():
    x, weight, total = halves(5, 3), halves(5, 4), torch.ones(3, 4).npu()
    on_npu(torch_npu._npu_matmul_add_fp32, x, weight, total)
    torch.testing.assert_close(total.cpu(), 1 + x.float().T @ weight.float())


def test_what_pytorch_has_too():
    x = torch.randn(40, 30)
    torch.testing.assert_close(on_npu(torch_npu.npu_silu, x), torch.nn.functional.silu(x))
    torch.testing.assert_close(
        on_npu(torch_npu.npu_layer_norm_eval, x, [30]), torch.layer_norm(x, [30])
    )
    leaf = x.npu().requires_grad_()
    y, _ = torch_npu._npu_dropout(leaf, 0.25)
    y.sum().backward()
    kept = y.cpu() != 0
    assert 0.7 < kept.float().mean() < 0.8
    torch.testing.assert_close((y.cpu(), leaf.grad.cpu()), (x * kept / 0.75, kept / 0.75))


def test_adam():
    weight, grad = torch.randn(50, requires_grad=True), torch.randn(50)
    state = [x.npu() for x in (weight.detach(), torch.zeros(50), torch.zeros(50))]
    optimizer, weight.grad = torch.optim.Adam([weight], lr=0.1, betas=(0.9, 0.99), eps=0), grad
    for step in (1, 2):
        optimizer.step()
        torch_npu.npu_apply_adam(
            0.9**step, 0.99**step, 0.1, 0.9, 0.99, 0, grad.npu(), False, False, out=state
        )
    torch.testing.assert_close(state[0].cpu(), weight.detach())


@pytest.mark.fresh(chip="950")
@pytest.mark.parametrize("axis", [0, 1])
def test_microscaling(axis):
    x = (torch.randn(96, 96) * torch.logspace(-3, 3, 96)).bfloat16()
    blocks = x.float().movedim(axis, -1).unflatten(-1, (3, 32))
    for dtype, top, largest in (torch.float8_e4m3fn, 8, 448), (torch_npu.float4_e2m1fn_x2, 2, 6):
        y, scales = on_npu(torch_npu.npu_dynamic_mx_quant, x, axis=axis, dst_type=dtype)
        exponents = blocks.abs().amax(-1).log2().floor() - top
        assert torch.equal(scales.movedim(axis, 1).flatten(1)[:, :3], (exponents + 127).byte())
        scaled = (
            (blocks / 2 ** exponents[..., None])
            .clamp(-largest, largest)
            .flatten(1)
            .movedim(-1, axis)
        )
        if largest == 6:
            nibbles = torch.from_numpy(scaled.numpy().astype(ml_dtypes.float4_e2m1fn).view("uint8"))
            assert torch.equal(y, nibbles[:, ::2] | nibbles[:, 1::2] << 4)
        else:
            assert torch.equal(y.float(), scaled.to(dtype).float())


def test_microscaling_needs_a_950():
    with pytest.raises(RuntimeError, match="does not have aclnnDynamicMxQuant"):
        on_npu(torch_npu.npu_dynamic_mx_quant, halves(2, 64))


@pytest.mark.fresh
def test_an_index_outside_the_cache_is_named_and_nothing_is_written():
    with pytest.raises(RuntimeError, match=r"blockTable\[1, 0\] is 3, but the cache has 3 blocks"):
        packed_call(block_table=int32([[0], [3]]))
    caches = torch.zeros(2, 2, 4, 1, 8).half().npu()
    with pytest.raises(RuntimeError, match=r"slotMapping\[1\] is 8, but keyCache has 8 slots"):
        on_npu(torch_npu._npu_reshape_and_cache, *halves(2, 2, 1, 8), *caches, int32([0, 8]))
        torch.npu.synchronize()
    assert not caches.any()


DOUBTFUL = {
    "heads of 256": lambda: packed_call(size=256),
    "DT_FLOAT16": lambda: on_npu(
        torch_npu.npu_quant_matmul,
        codes(2, 4),
        codes(4, 8),
        halves(8),
        pertoken_scale=torch.ones(2),
        output_dtype=torch.float16,
    ),
    "past 512 keys": lambda: on_npu(
        torch_npu.npu_fused_infer_attention_score,
        *(halves(1, 1, 64), *halves(2, 5, 128, 64)),
        atten_mask=torch.zeros(1, 1, 1, 640, dtype=torch.bool),
        block_table=int32([range(5)]),
        block_size=128,
        actual_seq_lengths_kv=[513],
    ),
}


@pytest.mark.parametrize("message", DOUBTFUL)
def test_a_doubtful_call_is_a_finding_and_in_strict_mode_an_error(message):
    with pytest.warns(UserWarning, match=message):
        DOUBTFUL[message]()
    assert [finding.kind for finding in hostnpu.findings()] == ["chip"]
    with pytest.raises(RuntimeError, match=message):
        run_fresh(lambda: len(DOUBTFUL[message]()), strict=1)


def test_an_absent_operator_says_why():
    with pytest.raises(NotImplementedError, match="npu_mm_all_reduce_base: it has a collective"):
        torch_npu.npu_mm_all_reduce_base()
