"""A fused operator is one launch, never waits, and allocates its results and a small workspace."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch_npu
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_leaves

import hostnpu
from support.blocked_stream import blocked
from support.graphs import captured
from support.memory import release_leftovers

ops = torch.ops.npu
ROWS, WIDTH = 2048, 512
SMALL = 1 << 20


def values(*shape):
    return torch.randn(shape or (ROWS, WIDTH)).bfloat16().npu()


def integers(bound, *shape):
    return torch.randint(bound, shape).npu()


def permutation():
    return torch.randperm(ROWS).int().npu()


def packed_attention():
    q, ends = values(ROWS, 8, 64), list(range(128, ROWS + 1, 128))
    mask = torch.ones(128, 128, dtype=torch.bool).triu(1).npu()
    options = {"actual_seq_qlen": ends, "actual_seq_kvlen": ends, "atten_mask": mask}
    return (q, q, q, 8, "TND"), options | {"next_tockens": 0}


def packed_attention_grad():
    (q, *_), options = packed_attention()
    out, maxima, sums, *_ = ops.npu_fusion_attention(q, q, q, 8, "TND", **options)
    results = {"attention_in": out, "softmax_max": maxima, "softmax_sum": sums}
    return (q, q, q, out, 8, "TND"), options | results


def grouped(group_list):
    options = {"bias": [values(2, WIDTH)], "group_list": group_list, "split_item": 2}
    return ([values()], [values(2, WIDTH, WIDTH)]), options


def rotary():
    return values(8, 256, WIDTH), values(1, 256, WIDTH), values(1, 256, WIDTH)


def adam_w():
    state = {"var": values().float(), "m": values().mT.contiguous().mT, "v": values().abs()}
    return (0.9, 0.99, 0.1, 0.1, 0.9, 0.99, 1e-8, values(), None, False, False), state


def codes(*shape):
    return integers(100, *(shape or (ROWS, WIDTH))).to(torch.int8)


def caches():
    return values(16, 128, 4, 128), values(16, 128, 4, 128)


def block_table():
    return torch.arange(16).view(4, 4).int().npu()


def infer_attention(lengths, heads):
    cache = values(16, 128, 256)
    options = {"input_layout": "BSND", "block_table": block_table(), "block_size": 128}
    return (values(4, 64, 2, 128), cache, cache), options | {lengths: [500], heads: 2}


def latent_cache():
    angles, pages = values(ROWS, 1, 1, 64), (values(16, 128, 1, 64), values(16, 128, 1, 512))
    operands = values(ROWS, 1, 1, 576), values(512), angles, angles, permutation().long(), *pages
    return operands, {"cache_mode": "PA"}


def indexer():
    per_head, per_key = values(1, 8, 4).half(), values(1, ROWS, 1).half()
    return [codes(1, 8, 4, 128), codes(1, ROWS, 1, 128), per_head, per_head, per_key, 0, 0]


def scores():
    return values(2, 2, WIDTH, WIDTH)


def adam():
    (*settings, grad, _, _, _), state = adam_w()
    return (*settings[:3], *settings[4:], grad, False, False), state


# By operator, and after a space a variant. Each gives the arguments, or those and the keywords.
CALLS = {
    "npu_swiglu": lambda: [values()],
    "npu_swiglu_backward": lambda: [values(ROWS, WIDTH // 2), values()],
    "npu_geglu": lambda: [values()],
    "npu_geglu_grad": lambda: [values(ROWS, WIDTH // 2), values(), values(ROWS, WIDTH // 2)],
    "npu_rms_norm": lambda: [values(), values(WIDTH)],
    "npu_rms_norm_backward": lambda: [values(), values(), values(WIDTH), values(ROWS, 1).float()],
    "npu_add_rms_norm": lambda: [values(), values(), values(WIDTH)],
    "npu_rotary_mul": lambda: list(rotary()),
    "npu_rotary_mul matrix": lambda: (rotary(), {"rotate": values(WIDTH, WIDTH)}),
    "npu_rotary_mul_backward": lambda: [values(8, 256, WIDTH), *rotary()],
    "npu_dynamic_quant": lambda: ((values(),), {"smooth_scales": values(WIDTH)}),
    "npu_cross_entropy_loss": lambda: ((values(), integers(WIDTH, ROWS)), {"label_smoothing": 0.1}),
    "npu_cross_entropy_loss_backward": lambda: [values(1), values(), integers(WIDTH, ROWS)],
    "npu_moe_token_permute": lambda: [values(), integers(8, ROWS, 2)],
    "npu_moe_token_permute_grad": lambda: [
        *(values(ROWS // 2, WIDTH), values(), integers(8, ROWS // 2, 2), permutation())
    ],
    "npu_moe_token_unpermute": lambda: [values(), permutation(), values(ROWS // 2, 2)],
    "npu_moe_token_unpermute_grad": lambda: [
        *(values(), values(ROWS // 2, WIDTH), permutation(), values(ROWS // 2, 2))
    ],
    "npu_grouped_matmul": lambda: grouped(torch.tensor([100, 2000]).npu()),
    "npu_grouped_matmul list": lambda: grouped([100, 2000]),
    "npu_fusion_attention": packed_attention,
    "npu_fusion_attention_grad": packed_attention_grad,
    "npu_apply_adam_w": adam_w,
    "npu_apply_adam": adam,
    **dict.fromkeys(
        ("npu_gelu", "npu_fast_gelu", "npu_silu", "npu_clipped_swiglu"), lambda: [values()]
    ),
    **dict.fromkeys(("npu_gelu_backward", "npu_fast_gelu_backward"), lambda: [values(), values()]),
    "npu_gemma_rms_norm": lambda: [values(), values(WIDTH)],
    "npu_layer_norm_eval": lambda: [values(), [WIDTH]],
    "npu_dropout_backward": lambda: [values(), codes(ROWS * WIDTH // 8).byte(), 0.5],
    "npu_scaled_masked_softmax": lambda: [scores(), scores() > 0],
    "npu_scaled_masked_softmax_backward": lambda: [scores(), scores(), scores() > 0, 1, False],
    "npu_transpose_batchmatmul": lambda: [values(4, WIDTH, WIDTH), values(4, WIDTH, 16)],
    "npu_fused_infer_attention_score": lambda: infer_attention(
        "actual_seq_lengths_kv", "num_heads"
    ),
    "npu_fused_infer_attention_score_v2": lambda: infer_attention(
        "actual_seq_kvlen", "num_query_heads"
    ),
    "npu_prompt_flash_attention": lambda: [values(1, WIDTH, 128)] * 3,
    "npu_attention_update": lambda: [[values(ROWS).float()] * 2, [values()] * 2, 1],
    "npu_scatter_pa_kv_cache": lambda: (
        (*values(2, ROWS, 4, 128), *caches(), permutation()),
        {"cache_mode": "Norm"},
    ),
    "npu_gather_pa_kv_cache": lambda: [
        *caches(),
        block_table(),
        integers(WIDTH, 4).int(),
        *values(2, ROWS, 4, 128),
    ],
    "npu_kv_rmsnorm_rope_cache": latent_cache,
    "npu_scatter_nd_update_": lambda: [values(), permutation()[:, None], values()],
    "npu_interleave_rope": lambda: [values(8, 8, 256, 64), *values(2, 8, 1, 256, 64)],
    "npu_apply_rotary_pos_emb": lambda: [*values(2, 8, 256, 4, 128), *values(2, 8, 256, 1, 128)],
    "npu_mrope": lambda: [integers(9, ROWS), values(), values(), values(9, 128), 128],
    "npu_quantize": lambda: [values(), values(WIDTH), None, torch.qint8],
    "npu_anti_quant": lambda: [codes(), values(WIDTH)],
    "npu_dynamic_block_quant": lambda: [values()],
    "npu_add_rms_norm_quant": lambda: [values(), values(), values(WIDTH), values(WIDTH), None],
    "npu_add_rms_norm_dynamic_quant": lambda: [values(), values(), values(WIDTH)],
    "npu_trans_quant_param": lambda: [values(WIDTH).float()],
    "npu_quant_matmul": lambda: [codes(), codes(WIDTH, WIDTH), values(WIDTH).float()],
    "npu_weight_quant_batchmatmul": lambda: [values(), codes(WIDTH, WIDTH), values(WIDTH)],
    "npu_grouped_matmul_swiglu_quant_v2": lambda: [
        *(codes(), [codes(2, WIDTH, 64)], [values(2, 64).float()], values(ROWS).float()),
        torch.tensor([100, 2000]).npu(),
    ],
    "npu_quant_lightning_indexer": indexer,
    "npu_top_k_top_p": lambda: [values(), values(ROWS).abs()],
    "npu_moe_gating_top_k": lambda: [values(), 4],
    "npu_moe_gating_top_k_softmax": lambda: [values(), None, 4],
    "npu_moe_init_routing": lambda: [
        values(),
        permutation()[:, None],
        integers(8, ROWS, 1).int(),
        ROWS,
    ],
    "npu_moe_init_routing_v2": lambda: (
        (values(), integers(8, ROWS, 2).int()),
        {"expert_num": 8, "quant_mode": 1},
    ),
    "npu_moe_finalize_routing": lambda: [
        values(),
        None,
        None,
        None,
        values(ROWS // 2, 2),
        permutation(),
        None,
    ],
    "npu_moe_compute_expert_tokens": lambda: [integers(8, ROWS).int().sort().values, 8],
}


def prepared(name, seed=0):
    torch.manual_seed(seed)
    given = CALLS[name]()
    arguments, options = (given, {}) if isinstance(given, list) else given

    def call():
        results = getattr(ops, name.split()[0])(*arguments, **options)
        return [x for x in tree_leaves(results) if torch.is_tensor(x)], options.get("var")

    return call


def test_every_fused_operator_is_here():
    others = {"npu_format_cast", "npu_format_cast_", "npu_dtype_cast"}
    others |= {"npu_sign_bits_pack", "npu_sign_bits_unpack"}
    others |= {"npu_prefetch", "npu_scatter_nd_update", "npu_convert_weight_to_int4pack"}
    others |= {"npu_dynamic_mx_quant"}  # Of the 950 alone.
    exported = {name for name in vars(torch_npu) if name.startswith("npu_") and hasattr(ops, name)}
    assert exported - others == {name.split()[0] for name in CALLS}


@pytest.mark.parametrize("name", CALLS)
def test_one_launch_and_little_memory(name):
    release_leftovers()
    call = prepared(name)
    torch.npu.reset_peak_memory_stats()
    with hostnpu.trace() as trace:
        _results = call()
    assert [launch.route for launch in trace.launches] == ["aclnn"]
    assert torch.npu.max_memory_allocated() - torch.npu.memory_allocated() <= SMALL


@pytest.mark.parametrize("name", CALLS)
def test_the_same_results_on_a_blocked_stream(name):
    expected, call = prepared(name)(), prepared(name)
    with blocked(torch.npu.current_stream()):
        actual = call()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", CALLS)
def test_a_repeated_call_gives_what_a_first_one_does(name):
    prepared(name)()
    with ThreadPoolExecutor(1) as new_thread:  # It has made no call yet.
        expected = new_thread.submit(prepared(name, seed=1)).result()
    torch.testing.assert_close(prepared(name, seed=1)(), expected, rtol=0, atol=0)


def test_each_step_of_an_optimiser_tells_autograd():
    call = prepared("npu_apply_adam_w")
    versions = [call()[1]._version for _ in range(3)]
    assert versions[0] < versions[1] < versions[2]


@pytest.mark.parametrize("name", CALLS)
def test_the_same_results_by_replay(name):
    expected, call = prepared(name)(), prepared(name)
    graph, actual = captured(call)
    graph.replay()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", CALLS)
def test_fake_results_have_the_real_shapes(name):
    expected, call = prepared(name)(), prepared(name)
    with FakeTensorMode(allow_non_fake_inputs=True), hostnpu.trace() as trace:
        fakes = call()[0]
    assert not trace.launches
    assert [(x.shape, x.dtype, x.device) for x in fakes] == [
        (x.shape, x.dtype, x.device) for x in expected[0]
    ]


@pytest.mark.fresh
def test_the_group_list_is_read_on_the_stream():
    (x, weight), options = grouped(torch.tensor([100, 2000]).npu())
    torch.npu.synchronize()
    with torch.npu.stream(torch.npu.Stream()):
        options["group_list"].add_(1)
    with pytest.warns(UserWarning, match="aclnnGroupedMatmulV5"):
        torch_npu.npu_grouped_matmul(x, weight, **options)
