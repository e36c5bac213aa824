"""A fused operator is one launch, never waits, and allocates its results and a small workspace."""

import pytest
import torch
import torch_npu
from torch.utils._pytree import tree_leaves

import hostnpu
from support.blocked_stream import blocked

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
}


def prepared(name):
    torch.manual_seed(0)
    given = CALLS[name]()
    arguments, options = (given, {}) if isinstance(given, list) else given

    def call():
        results = getattr(ops, name.split()[0])(*arguments, **options)
        return [x for x in tree_leaves(results) if torch.is_tensor(x)], options.get("var")

    return call


def test_every_fused_operator_is_here():
    others = {"npu_format_cast", "npu_format_cast_", "npu_dtype_cast"}
    others |= {"npu_sign_bits_pack", "npu_sign_bits_unpack"}
    exported = {name for name in vars(torch_npu) if name.startswith("npu_")}
    assert exported - others == {name.split()[0] for name in CALLS}


@pytest.mark.parametrize("name", CALLS)
def test_one_launch_and_little_memory(name):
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


@pytest.mark.fresh
def test_the_group_list_is_read_on_the_stream():
    (x, weight), options = grouped(torch.tensor([100, 2000]).npu())
    torch.npu.synchronize()
    with torch.npu.stream(torch.npu.Stream()):
        options["group_list"].add_(1)
    with pytest.warns(UserWarning, match="aclnnGroupedMatmulV5"):
        torch_npu.npu_grouped_matmul(x, weight, **options)
