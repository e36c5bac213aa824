"""Quantisation, and products of codes. The vendor's adapter runs these tests too."""

import pytest
import torch
import torch_npu

from support.fused import assert_rounds_to
from support.inference import (
    assert_codes,
    assert_quantized_rows,
    codes,
    halves,
    int32,
    on_npu,
    packed_int4,
)

SIZES = [(1, 2100, 70), (3, 64, 300), (50, 1100, 130), (400, 40, 8)]


def transposed_in_memory(operator):
    return lambda x, weight, *rest, **options: operator(
        x, weight.mT.contiguous().mT, *rest, **options
    )


@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize(("m", "k", "n"), SIZES)
def test_the_integer_product_is_exact(m, k, n, transposes):
    x, weight, bias = codes(m, k), codes(k, n), codes(n).int()
    x[0], weight[:, 0] = -127, -127  # A sum that a float32 cannot hold.
    operator = (
        transposed_in_memory(torch_npu.npu_quant_matmul)
        if transposes
        else torch_npu.npu_quant_matmul
    )
    out = on_npu(operator, x, weight, torch.ones(1), bias=bias, output_dtype=torch.int32)
    assert torch.equal(out, x.int() @ weight.int() + bias)


def test_scales_and_a_floating_bias():
    x, weight, scale, rows, bias = (
        codes(2, 5, 64),
        codes(64, 24),
        torch.rand(24),
        torch.rand(5),
        torch.randn(24) * 1e4,
    )
    out = on_npu(
        torch_npu.npu_quant_matmul,
        x,
        weight,
        scale,
        pertoken_scale=rows,
        bias=bias,
        output_dtype=torch.bfloat16,
    )
    assert_rounds_to(
        out, x.double() @ weight.double() * scale * rows[:, None] + bias, torch.bfloat16
    )


@pytest.mark.parametrize("is_packed", [False, True])
def test_an_int8_result_with_an_offset(is_packed):
    x, weight, scale, offset = (
        codes(5, 64),
        codes(64, 24),
        torch.full([24], 2.0**-9),
        codes(24, bits=5).float(),
    )
    parameters = (
        {"scale": on_npu(torch_npu.npu_trans_quant_param, scale, offset)}
        if is_packed
        else {"scale": scale, "offset": offset}
    )
    out = on_npu(torch_npu.npu_quant_matmul, x, weight, **parameters)
    assert_codes(out, (x.double() @ weight.double() * scale + offset).clamp(-128, 127))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pertoken_scale": torch.ones(2)}, "scale for each token"),
        ({"bias": torch.ones(8), "output_dtype": torch.float16}, "bias is int32"),
        ({"bias": int32([1] * 3)}, "bias"),
    ],
)
def test_combinations_that_a_card_refuses(options, message):
    with pytest.raises(RuntimeError, match=message):
        on_npu(torch_npu.npu_quant_matmul, codes(2, 4), codes(4, 8), torch.ones(8), **options)


@pytest.mark.parametrize("has_offset", [False, True])
@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize(
    ("m", "k", "n", "group"),
    [(1, 2112, 72, 96), (3, 64, 304, 32), (50, 1104, 136, 0), (9, 600, 8, 128)],
)
def test_quantised_weights(m, k, n, group, bits, transposes, has_offset):
    x, weight, bias = halves(m, k), codes(k, n, bits=bits), halves(n)
    scale, offset = halves(2, -(-k // (group or k)), n) / 8
    pack = packed_int4 if bits == 4 else torch.clone
    given = pack(weight.T).contiguous().npu().T if transposes else pack(weight)
    out = on_npu(
        torch_npu.npu_weight_quant_batchmatmul,
        x,
        given,
        scale,
        offset if has_offset else None,
        bias=bias,
        antiquant_group_size=group,
    )
    scale, offset = (each.double().repeat_interleave(group or k, 0)[:k] for each in (scale, offset))
    assert_rounds_to(
        out, x.double() @ ((weight + offset * has_offset) * scale) + bias, torch.float16
    )


def test_given_scales():
    x, scales, zeros = torch.randn(3, 16, 8) * 50, torch.rand(16) + 0.5, codes(16, bits=4)
    divided = on_npu(torch_npu.npu_quantize, x, scales, zeros.int(), torch.qint8)
    assert_codes(divided, (x.double() / scales[:, None] + zeros[:, None]).clamp(-128, 127))
    multiplied = on_npu(
        torch_npu.npu_quantize, x, scales[:8], zeros[:8].float(), torch.qint8, -1, False
    )
    assert_codes(multiplied, (x.double() * scales[:8] + zeros[:8]).clamp(-128, 127))


def test_int4_there_and_back():
    values, scale, offset = codes(3, 16, bits=4), torch.rand(16), torch.randn(16)
    packed = on_npu(
        torch_npu.npu_quantize, values.float(), torch.ones(1), None, torch.quint4x2, -1, False
    )
    assert torch.equal(packed, packed_int4(values))
    assert torch.equal(on_npu(torch_npu.npu_convert_weight_to_int4pack, values.int()), packed)
    for x, options in (values, {}), (packed, {"src_dtype": torch.quint4x2}):
        out = on_npu(torch_npu.npu_anti_quant, x, scale, offset=offset, **options)
        assert_rounds_to(out, (values.double() + offset) * scale, torch.float16)


def test_rows_in_groups():
    x, smooth = halves(6, 32), halves(3, 32)
    y, scale = on_npu(
        torch_npu.npu_dynamic_quant, x, smooth_scales=smooth, group_index=int32([2, 2, 6])
    )
    assert_quantized_rows(y, scale, x.double() * smooth[[0, 0, 2, 2, 2, 2]])


def test_blocks_of_a_row():
    x = halves(3, 300)
    y, scale = on_npu(torch_npu.npu_dynamic_block_quant, x)
    for block, (part, exact) in enumerate(
        zip(y.split(128, 1), x.double().split(128, 1), strict=True)
    ):
        assert_quantized_rows(part, scale[:, block], exact)


def test_norms_with_quantisation():
    x1, x2, gamma, beta, smooth = halves(5, 64), halves(5, 64), halves(64), halves(64), halves(64)
    norm = torch.rms_norm((x1 + x2).double(), [64], gamma.double(), 1e-6) + beta
    scales, zeros = torch.rand(64) / 20 + 0.02, codes(64, bits=4).int()
    y, _, total = on_npu(torch_npu.npu_add_rms_norm_quant, x1, x2, gamma, scales, zeros, beta)
    assert_codes(y, (norm / scales + zeros).clamp(-128, 127))
    assert torch.equal(total, x1 + x2)
    y1, y2, total, scale1, scale2 = on_npu(
        torch_npu.npu_add_rms_norm_dynamic_quant,
        x1,
        x2,
        gamma,
        beta=beta,
        smooth_scale1=gamma,
        smooth_scale2=smooth,
    )
    assert_quantized_rows(y1, scale1, norm * gamma)
    assert_quantized_rows(y2, scale2, norm * smooth)


def test_quantised_experts():
    x, weight, scale, rows = (
        codes(7, 64),
        codes(3, 64, 32),
        torch.rand(3, 32) / 100,
        torch.rand(7) / 100,
    )
    ends, owners = torch.tensor([2, 2, 7]), [0, 0, 2, 2, 2, 2, 2]
    exact = (
        torch.einsum("mk,mkn->mn", x.double(), weight[owners].double())
        * scale[owners]
        * rows[:, None]
    )
    grouping = {"group_list": ends, "split_item": 2, "group_type": 0}
    (out,) = on_npu(
        torch_npu.npu_grouped_matmul,
        [x],
        [weight],
        scale=[scale],
        per_token_scale=[rows],
        output_dtype=torch.float16,
        **grouping,
    )
    assert_rounds_to(out, exact, torch.float16)
    gate, up = exact.chunk(2, -1)
    y, y_scale = on_npu(
        torch_npu.npu_grouped_matmul_swiglu_quant_v2, x, [weight], [scale], rows, ends
    )
    assert_quantized_rows(y, y_scale, torch.nn.functional.silu(gate) * up)

    x, offset, scale = halves(7, 64), halves(3, 32), scale.half()
    (out,) = on_npu(
        torch_npu.npu_grouped_matmul,
        [x],
        [weight],
        antiquant_scale=[scale],
        antiquant_offset=[offset],
        **grouping,
    )
    widened = (weight.double() + offset[:, None]) * scale[:, None]
    assert_rounds_to(out, torch.einsum("mk,mkn->mn", x.double(), widened[owners]), torch.float16)


@pytest.mark.parametrize("is_paged", [False, True])
def test_the_indexer_finds_the_best_keys(is_paged):
    query, key, weights = codes(2, 3, 4, 128), codes(2, 32, 1, 128), halves(2, 3, 4).abs()
    query_scale, key_scale, lengths = halves(2, 3, 4).abs(), halves(2, 32, 1).abs(), [30, 5]
    scores = torch.einsum(
        "bqhd,bkd->bqhk",
        query.double() * query_scale[..., None],
        (key.double() * key_scale[..., None])[:, :, 0],
    )
    scores = (scores.relu() * weights[..., None]).sum(2)
    options = {"actual_seq_lengths_key": int32(lengths), "sparse_count": 6}
    if is_paged:
        key, key_scale = (x.unflatten(1, (2, 16)).flatten(0, 1).flip(0) for x in (key, key_scale))
        options |= {"block_table": int32([[3, 2], [1, 0]]), "layout_key": "PA_BSND"}
    out = on_npu(
        torch_npu.npu_quant_lightning_indexer,
        query,
        key,
        weights,
        query_scale,
        key_scale,
        0,
        0,
        **options,
    )
    for b, length in enumerate(lengths):
        for i in range(3):
            best = (
                scores[b, i, : length - 2 + i]
                .sort(descending=True, stable=True)
                .indices[:6]
                .tolist()
            )
            assert out[b, i, 0].tolist() == best + [-1] * (6 - len(best))
