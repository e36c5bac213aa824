"""Attention for inference. The vendor's adapter runs these tests too."""

import itertools
import math

import pytest
import torch
import torch_npu

from support.fused import assert_rounds_to
from support.inference import halves, int32, on_npu

attention = torch_npu.npu_fused_infer_attention_score
TRIANGLE = torch.ones(2048, 2048, dtype=torch.int8).triu(1)
HEADS = {"num_heads": 6, "num_key_value_heads": 2, "scale": 0.1}


def reference(query, key, value, allowed=None, bias=0):
    """For one sequence, with the axes [position, head, size]. Gives the result and its lse."""
    query, key, value = (x.double().transpose(0, 1) for x in (query, key, value))
    key, value = (x.repeat_interleave(len(query) // len(x), 0) for x in (key, value))
    scores = 0.1 * query @ key.mT + bias
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -math.inf)
    out = scores.softmax(-1).nan_to_num() @ value
    return out.transpose(0, 1), scores.logsumexp(-1, keepdim=True).transpose(0, 1)


def window(mode, queries, keys):
    distance = (
        torch.arange(keys) - torch.arange(queries)[:, None] - (0 if mode == 2 else keys - queries)
    )
    return None if mode == 0 else (distance <= 0) & (distance >= (-20 if mode == 4 else -keys))


def masking(mode):
    band = {"pre_tokens": 20, "next_tokens": 0} if mode == 4 else {}
    return {"sparse_mode": mode, "atten_mask": TRIANGLE if mode else None, **band}


def paged(sequences, rows=16):
    """A shuffled cache of [blocks, rows, ...] for these sequences, and its table."""
    width = max(-(-len(each) // rows) for each in sequences)
    table = torch.randperm(len(sequences) * width, generator=torch.Generator().manual_seed(0))
    cache = torch.full((len(table), rows, *sequences[0].shape[1:]), math.nan).half()
    for pages, sequence in zip(table.view(-1, width), sequences, strict=True):
        places = torch.arange(len(sequence))
        cache[pages[places // rows], places % rows] = sequence
    return cache, table.view(-1, width).int()


@pytest.mark.parametrize("mode", [0, 2, 3, 4])
@pytest.mark.parametrize("cache", ["none", "joined heads", "heads first"])
def test_packed_sequences(cache, mode):
    queries = [halves(n, 6, 64) for n in (1, 150, 7, 2)]
    keys, values = ([halves(n, 2, 64) for n in (300, 170, 7, 0)] for _ in "kv")
    options = {"actual_seq_lengths": list(itertools.accumulate(map(len, queries)))}
    if cache == "none":
        key, value = torch.cat(keys), torch.cat(values)
        options["actual_seq_lengths_kv"] = list(itertools.accumulate(map(len, keys)))
    else:
        (key, table), (value, _) = paged(keys), paged(values)
        key, value = (
            x.flatten(2) if cache == "joined heads" else x.transpose(1, 2).contiguous()
            for x in (key, value)
        )
        options |= {
            "block_table": table,
            "block_size": 16,
            "actual_seq_lengths_kv": list(map(len, keys)),
        }
    out, lse = on_npu(
        attention,
        torch.cat(queries),
        key,
        value,
        input_layout="TND",
        softmax_lse_flag=True,
        **HEADS,
        **options,
        **masking(mode),
    )
    parts = [
        reference(q, k, v, window(mode, len(q), len(k)))
        for q, k, v in zip(queries, keys, values, strict=True)
    ]
    expected, expected_lse = map(torch.cat, zip(*parts, strict=True))
    assert_rounds_to(out, expected, torch.float16)
    torch.testing.assert_close(lse, expected_lse.float())


LAYOUTS = {
    "BSND": lambda x: x,
    "BNSD": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.flatten(2),
    "NBSD": lambda x: x.permute(2, 0, 1, 3),
}


@pytest.mark.parametrize("layout", ["BSND", "BNSD", "BSH", "BNSD_BSND", "BNSD_NBSD"])
def test_batches_with_lengths_a_mask_and_a_bias(layout):
    query, key, value = halves(2, 5, 6, 32), halves(2, 9, 2, 32), halves(2, 9, 2, 32)
    mask, bias, lengths = torch.rand(2, 1, 5, 9) < 0.3, halves(1, 6, 5, 9), [(5, 9), (3, 4)]
    given, wanted = LAYOUTS[layout.split("_")[0]], LAYOUTS[layout.split("_")[-1]]
    options = {"actual_seq_lengths": [5, 3], "actual_seq_lengths_kv": [9, 4], "atten_mask": mask}
    out, lse = on_npu(
        attention,
        *map(given, (query, key, value)),
        input_layout=layout,
        pse_shift=bias,
        **HEADS,
        **options,
    )
    expected = torch.zeros(query.shape, dtype=torch.float64)
    for b, (n, m) in enumerate(lengths):
        operands = query[b, :n], key[b, :m], value[b, :m]
        expected[b, :n], _ = reference(*operands, ~mask[b, :, :n, :m], bias[0, :, :n, :m])
    assert_rounds_to(out, wanted(expected), torch.float16)
    assert lse.shape == (0,)


def latent_problem():
    query, latents = halves(2, 4, 576), [halves(n, 1, 576) for n in (40, 3)]
    expected = torch.cat(
        [reference(q[None], c, c[..., :512])[0] for q, c in zip(query, latents, strict=True)]
    )
    return query, *paged(latents), expected


def test_latent_decoding():
    query, cache, table, expected = latent_problem()
    query, cache = query[:, :, None], cache.transpose(1, 2)
    (query, query_rope), (key, key_rope) = (
        [part.contiguous() for part in x.split(512, -1)] for x in (query, cache)
    )
    out, _ = on_npu(
        torch_npu.npu_fused_infer_attention_score_v2,
        *(query, key, key),
        query_rope=query_rope,
        key_rope=key_rope,
        input_layout="BNSD_NBSD",
        num_query_heads=4,
        num_key_value_heads=1,
        softmax_scale=0.1,
        block_table=table,
        block_size=16,
        actual_seq_kvlen=[40, 3],
    )
    assert_rounds_to(out, expected.transpose(0, 1)[:, :, None], torch.float16)


def test_a_prompt():
    query, key, value = halves(1, 9, 6, 32), halves(1, 9, 2, 32), halves(1, 9, 2, 32)
    mask = torch.ones(9, 9, dtype=torch.bool).triu(1)
    options = {"num_heads": 6, "num_key_value_heads": 2, "scale_value": 0.1, "input_layout": "BSND"}
    out = on_npu(
        torch_npu.npu_prompt_flash_attention, query, key, value, atten_mask=mask, **options
    )
    assert_rounds_to(out[0], reference(query[0], key[0], value[0], ~mask)[0], torch.float16)


def test_parts_join_to_the_whole():
    query, key, value = halves(3, 2, 16), halves(9, 2, 16), halves(9, 2, 16)
    parts = [reference(query, key[cut], value[cut]) for cut in (slice(4), slice(0), slice(4, 9))]
    outs, lses = (
        [x.flatten(0, 1).float() for x, _ in parts],
        [x.flatten().float() for _, x in parts],
    )
    out, lse = on_npu(torch_npu.npu_attention_update, lses, outs, 1)
    expected, expected_lse = reference(query, key, value)
    torch.testing.assert_close(
        (out, lse), (expected.flatten(0, 1).float(), expected_lse.flatten().float())
    )


def packed_call(size=64, dtype=torch.float16, **changes):
    query, cache = halves(4, 6, size).to(dtype), halves(3, 16, 2 * size).to(dtype)
    options = {"input_layout": "TND", "block_table": int32([[0], [2]]), "block_size": 16, **HEADS}
    options |= {"actual_seq_lengths": [1, 4], "actual_seq_lengths_kv": [5, 9]}
    return on_npu(attention, query, cache, cache, **options | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dtype": torch.float32}, "DT_FLOAT"),
        ({"size": 16}, "561002.*64, 128 or 192"),
        ({"actual_seq_lengths": [1, 3]}, "561002.*the last is 4"),
        ({"actual_seq_lengths": [1, 2, 4]}, "561002.*actualSeqLengthsKv has 2 entries"),
        ({"actual_seq_lengths_kv": [5, 17]}, "17.*blockTable"),
        ({"num_key_value_heads": 4}, "multiple"),
        ({"sparse_mode": 3}, "2048"),
        ({"sparse_mode": 5}, "sparseMode is 5"),
        ({"block_table": int32([[0], [2]]).long()}, "blockTable.*DT_INT64"),
    ],
)
def test_the_cards_limits(changes, message):
    with pytest.raises(RuntimeError, match=f"(?s){message}"):
        packed_call(**changes)
