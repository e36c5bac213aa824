import pytest
import torch
import torch_npu

import hostnpu
from support.fused import FLOATS, assert_matches, assert_rounds_to, ones
from support.memory import release_leftovers

B, N, SQ, SK, D = 2, 4, 5, 7, 8

FROM_BNSD = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
}


def operands(dtype=torch.float32, key_heads=N, value_width=D):
    shapes = (B, N, SQ, D), (B, key_heads, SK, D), (B, key_heads, SK, value_width)
    return [torch.randn(shape).to(dtype) for shape in shapes]


def formula(q, k, v, pse=0, excluded=None, scale=1.0):
    k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = (q @ k.mT + pse) * scale
    if excluded is not None:
        scores = scores.masked_fill(excluded, -torch.inf)
    return scores.softmax(-1) @ v


def fused(q, k, v, **options):
    return torch_npu.npu_fusion_attention(q, k, v, N, "BNSD", **options)[0]


def exclude(attends, rows=SQ, columns=SK):
    return torch.tensor([[not attends(i, j) for j in range(columns)] for i in range(rows)])


def compressed(rows=2048):
    return torch.ones(rows, 2048, dtype=torch.bool).triu(1).to("npu")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("key_heads", [N, 2, 1])
@pytest.mark.parametrize("layout", FROM_BNSD)
def test_layouts(layout, key_heads, dtype):
    arrange = FROM_BNSD[layout]
    assert_matches(
        lambda *qkv: torch_npu.npu_fusion_attention(
            *map(arrange, qkv), N, layout.lower(), scale=0.3
        )[0],
        lambda *qkv: arrange(formula(*qkv, scale=0.3)),
        *operands(dtype, key_heads, value_width=6),
    )


@pytest.mark.parametrize("shape", [(B, N, SQ, SK), (1, N, SQ, SK), (B, N, 1, SK)])
def test_pse_is_added_before_scaling(shape):
    assert_matches(
        lambda q, k, v, pse: fused(q, k, v, pse=pse, scale=0.5),
        lambda *inputs: formula(*inputs, scale=0.5),
        *operands(),
        torch.randn(shape),
    )


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8])
@pytest.mark.parametrize("mode", [0, 1])
@pytest.mark.parametrize("leading", [(), (1, 1), (B, 1), (B, N)])
def test_a_true_mask_entry_is_excluded(leading, mode, dtype):
    mask = torch.rand(*leading, SQ, SK) < 0.5
    mask[..., 0] = False
    assert_matches(
        lambda *qkv: fused(*qkv, atten_mask=mask.to(dtype).to("npu"), sparse_mode=mode),
        lambda *qkv: formula(*qkv, excluded=mask),
        *operands(),
    )


@pytest.mark.parametrize(
    ("options", "attends"),
    [
        ({"sparse_mode": 2}, lambda i, j: j <= i),
        ({"sparse_mode": 3}, lambda i, j: j <= i + SK - SQ),
        ({"sparse_mode": 4, "pre_tockens": 2, "next_tockens": 1}, lambda i, j: i <= j <= i + 3),
        ({"sparse_mode": 4, "next_tockens": 0}, lambda i, j: j <= i + 2),
    ],
)
def test_compressed_masks(options, attends):
    assert_matches(
        lambda *qkv: fused(*qkv, atten_mask=compressed(), **options),
        lambda *qkv: formula(*qkv, excluded=exclude(attends)),
        *operands(),
    )


@pytest.mark.parametrize("mode", [5, 6])
def test_prefix_modes(mode):
    prefix = [4, 0]
    mask = torch.stack([exclude(lambda i, j, n=n: j < n or j <= i + 2)[None] for n in prefix])
    given = mask.to("npu") if mode == 5 else compressed(3072)
    assert_matches(
        lambda *qkv: fused(*qkv, atten_mask=given, sparse_mode=mode, prefix=prefix),
        lambda *qkv: formula(*qkv, excluded=mask),
        *operands(),
    )


def test_without_a_mask_everything_attends():
    assert_matches(lambda *qkv: fused(*qkv, sparse_mode=3), formula, *operands())


def test_a_row_with_nothing_to_attend_gives_zeros():
    mask = exclude(lambda i, j: i > 0).to("npu")
    q, k, v = (x.to("npu").requires_grad_() for x in operands())
    out = fused(q, k, v, atten_mask=mask)
    out.sum().backward()
    assert not out[:, :, 0].any()
    assert all(x.grad.isfinite().all() for x in (q, k, v))


@pytest.mark.parametrize("mode", [None, 0, 2, 3])
def test_packed_sequences_attend_within_themselves(mode):
    rows, columns = [3, 1, 0, 4], [5, 2, 0, 4]
    mask = {None: None, 0: exclude(lambda i, j: j <= i, 4, 5).to("npu")}.get(mode, compressed())

    def one(q, k, v):
        shift = {None: len(k), 3: len(k) - len(q)}.get(mode, 0)
        excluded = exclude(lambda i, j: j <= i + shift, len(q), len(k))
        return formula(*(x.transpose(0, 1) for x in (q, k, v)), excluded=excluded).transpose(0, 1)

    def each(q, k, v):
        runs = zip(q.split(rows), k.split(columns), v.split(columns), strict=True)
        return torch.cat([one(*run) for run in runs if len(run[0])])

    ends = {"actual_seq_qlen": (3, 4, 4, 8), "actual_seq_kvlen": (5, 7, 7, 11)}
    assert_matches(
        lambda *qkv: torch_npu.npu_fusion_attention(
            *qkv, N, "TND", atten_mask=mask, sparse_mode=mode or 0, **ends
        )[0],
        each,
        *(torch.randn(8, N, D), torch.randn(11, 2, D), torch.randn(11, 2, D)),
    )


@pytest.mark.parametrize(("rows", "columns"), [(3, 0), (0, 3)])
def test_a_sequence_that_is_empty_on_one_side_gives_zeros(rows, columns):
    q, k, v = (torch.randn(2 + n, N, D).npu().requires_grad_() for n in (rows, columns, columns))
    ends = {"actual_seq_qlen": (2, len(q)), "actual_seq_kvlen": (2, len(k))}
    out = torch_npu.npu_fusion_attention(q, k, v, N, "TND", keep_prob=0.9, **ends)[0]
    out.square().sum().backward()
    for result in (out, q.grad, k.grad, v.grad):
        assert result[:2].any() and not result[2:].any()


def test_each_direction_is_one_launch_with_memory_linear_in_the_length():
    release_leftovers()
    length, mask = 1500, compressed()
    q, k, v, dy = (torch.randn(1, length, N, D).npu().requires_grad_() for _ in range(4))
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    with hostnpu.trace() as trace:
        out = torch_npu.npu_fusion_attention(q, k, v, N, "BSND", atten_mask=mask, sparse_mode=3)[0]
        torch.autograd.grad(out, (q, k, v), dy)
    names = [launch.name for launch in trace.launches if "Zero" not in launch.name]
    assert names == ["aclnnFlashAttentionScore", "aclnnFlashAttentionScoreGrad"]
    assert torch.npu.max_memory_allocated() - before < length * length


def test_the_gradient_of_pse_is_zero_outside_the_window():
    length = 300  # Several tiles, some of them skipped.
    future = torch.ones(length, length, dtype=torch.bool).triu(1)
    assert_matches(
        lambda q, k, v, pse: fused(q, k, v, pse=pse, atten_mask=compressed(), sparse_mode=2),
        lambda *inputs: formula(*inputs, excluded=future),
        *(torch.randn(1, N, length, width) for width in (D, D, D, length)),
    )


def test_statistics():
    q, k, v = operands(torch.bfloat16)
    _, peak, total, empty, *numbers = torch_npu.npu_fusion_attention(
        q.npu(), k.npu(), v.npu(), N, "BNSD", scale=0.5
    )
    scores = q.double() @ k.double().mT * 0.5
    expected = scores.amax(-1, keepdim=True).expand(B, N, SQ, 8)
    assert peak.dtype == total.dtype == torch.float32
    assert_rounds_to(peak, expected, torch.float32)
    assert_rounds_to(total, (scores.logsumexp(-1, True) - expected).exp(), torch.float32)
    assert empty.numel() == 0
    assert [type(number) for number in numbers] == [int] * 3


def test_dropout_repeats_from_the_seed_and_in_the_backward():
    def dropped(*qkv):
        torch.npu.manual_seed(2**64 - 5)
        return fused(*qkv, keep_prob=0.75)

    # With equal scores and the identity for values, the output is the mask.
    q, k, _ = (torch.zeros_like(x).npu() for x in operands())
    identity = torch.eye(SK).expand(B, N, SK, SK).npu()
    kept = dropped(q, k, identity).cpu() != 0
    assert 0.6 < kept.float().mean() < 0.9
    assert not torch.equal(fused(q, k, identity, keep_prob=0.75).cpu() != 0, kept)
    assert_matches(dropped, lambda q, k, v: (q @ k.mT).softmax(-1) * kept / 0.75 @ v, *operands())


def test_autocast_does_not_reach_inside():
    qkv = [x.npu() for x in operands()]
    with torch.autocast("npu", torch.bfloat16):
        inside = fused(*qkv)
    assert torch.equal(inside, fused(*qkv))


def call(q=(B, N, SQ, D), kv=(B, N, SK, D), heads=N, layout="BNSD", dtype=torch.float32, **options):
    if "mask" in options:
        options["atten_mask"] = ones(*options.pop("mask"), dtype=torch.bool)
    query, key = ones(*q, dtype=dtype), ones(*kv, dtype=dtype)
    return torch_npu.npu_fusion_attention(query, key, key, heads, layout, **options)


def packed(**options):
    return call((6, N, D), (6, N, D), layout="TND", **options)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: call(layout="BHSD"), "inputLayout is 'BHSD'"),
        (lambda: call(layout="BSH"), "does not fit inputLayout BSH"),
        (lambda: call(heads=3), "headNum is 3, but query has 4"),
        (lambda: call((B, SQ, 32), (B, SK, 32), 0, "BSH"), "must hold 0 heads"),
        (lambda: call(kv=(B, 3, SK, D)), "key has 3 heads, but they must divide"),
        (lambda: call(kv=(1, N, SK, D)), "key has the batch"),
        (lambda: call((1, N, 1, 769), (1, N, 1, 769)), "at most 768"),
        (lambda: call(dtype=torch.float64), "query not implemented for DT_DOUBLE"),
        (lambda: call(pse=ones(SQ, SK, dtype=torch.float16)), "pse has dtype DT_FLOAT16"),
        (lambda: call(pse=ones(SQ, SQ)), "must broadcast to the scores"),
        (lambda: call(keep_prob=0.0), "keepProb is 0"),
        (lambda: call(padding_mask=ones(1)), "paddingMask is given"),
        (lambda: call(atten_mask=ones(SQ, SK)), "attenMask not implemented for DT_FLOAT"),
        (lambda: call(mask=(B, 1, 1, SK)), "attenMask has shape"),
        (lambda: call(mask=(SQ, SK), sparse_mode=3), "2048, 2048"),
        (lambda: call(mask=(SQ, SK), sparse_mode=5), "needs 2 lengths"),
        (lambda: call(sparse_mode=7), "sparseMode is 7"),
        (lambda: call(atten_mask=ones(SQ, SK) == 0, next_tockens=0), "outside the window"),
        (lambda: call(sink=ones(N)), "does not implement the argument sink"),
        (lambda: packed(), "must hold cumulative ends"),
        (lambda: packed(actual_seq_qlen=[0, 6], actual_seq_kvlen=[0, 6]), "no leading 0"),
        (lambda: packed(actual_seq_qlen=[2, 4], actual_seq_kvlen=[2, 6]), "up to 6"),
        (lambda: packed(actual_seq_qlen=[6], actual_seq_kvlen=[6], sparse_mode=5), "is 5"),
    ],
)
def test_limits(attempt, message):
    with pytest.raises(RuntimeError, match=message):
        attempt()


@pytest.mark.fresh(chip="310P")
def test_older_chips_lack_it():
    with pytest.raises(RuntimeError, match="The families that do are A2"):
        call()
